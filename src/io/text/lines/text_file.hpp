#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/unicode.hpp"
#include "io/text/lines/unzipped_file.hpp"

namespace mmdkit {

/// The text of a file or pipe as UTF-8, unzipped if need be. Its encoding is the one that its byte-order mark
/// names, else the given one, else UTF-8.
class TextFile {
 public:
  /// `encoding` is the value of --encoding, or nothing for a file to which that option does not apply. Throws
  /// for a file that cannot be read or is not text.
  TextFile(std::string name, const std::optional<std::string>& encoding);

  /// Fills `out`, or less of it at the end of the file or before bad bytes. Returns the number of bytes.
  Index read(std::span<char> out);
  /// Empty until `read` has stopped before bad bytes, and then what they are and what to do.
  [[nodiscard]] std::string fault() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string_view next_bytes();

  std::string name_;
  UnzippedFile file_;
  std::vector<char> bytes_;
  std::optional<Decoder> decoder_;
  bool follows_option_ = false;
  bool ended_ = false;
  /// Text that is decoded and not yet read.
  std::string_view pending_;
};

}  // namespace mmdkit
