#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace mmdkit {

bool is_ascii(std::string_view bytes);

/// Turns bytes of one known encoding into UTF-8. It stops at bytes that are not valid, and never guesses.
class Decoder {
 public:
  /// Takes any name that ICU knows, and throws a usage error for others. An empty name means UTF-8.
  explicit Decoder(const std::string& encoding);
  ~Decoder();

  /// The text of the next bytes, valid while they are and until the next call. Unless they are the `last`,
  /// they may end within a character. After a fault it is the text before the bad bytes.
  std::string_view decode(std::string_view bytes, bool last = true);
  /// Empty until bad bytes are met, and then like "0xE9 is not valid UTF-8".
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Converters;

  std::string encoding_;
  std::unique_ptr<Converters> converters_;
  std::string text_;
  std::string fault_;
};

/// Text for output, with U+FFFD in place of bytes that are not UTF-8, as a file's name may hold.
std::string valid_utf8(std::string_view message);

/// Like valid_utf8, but characters that would steer a terminal are spelled out, like \x1b. Line feeds stay.
std::string terminal_text(std::string_view message);

/// A cell in composed form (NFC) and with plain spaces, so that names which look equal are equal.
std::string normal_text(std::string cell);

/// Text without the differences of letter case and width, in any script (NFKC_Casefold).
std::string folded_text(std::string_view text);

}  // namespace mmdkit
