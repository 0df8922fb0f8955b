#pragma once

#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "io/text/lines/text_file.hpp"

namespace mmdkit {

/// A line without its ending. A quoted cell may carry it over several lines of the file.
struct Line {
  std::string_view text;
  /// Where it starts, counting from 1.
  Index number = 0;
};

/// The lines of a text file, ended by LF, CRLF or CR, in a few megabytes of memory.
class LineReader {
 public:
  /// With this separator quotes mean nothing, and every line ending counts.
  static constexpr char ignore_quotes = 0;

  /// The arguments are those of TextFile. Reading throws an input error at bytes that are not valid.
  LineReader(std::string file, const std::optional<std::string>& encoding);

  [[nodiscard]] const std::string& name() const { return file_.name(); }

  /// The next lines, without consuming them: none at the end of the file, otherwise as many as are at hand,
  /// which is a few dozen or more. They stay valid until the next call of peek or next.
  std::span<const Line> peek(char separator, Index at_most);
  /// Consumes the first lines of the last peek.
  void skip(Index count);
  /// Consumes lines up to the next that holds something, and returns it.
  std::optional<Line> next(char separator);
  /// True if the last peek reached the end of the file.
  [[nodiscard]] bool peeked_all() const { return ended_ && after_.position == filled_; }

 private:
  struct Cursor {
    Index position = 0;
    Index line = 1;
  };

  /// Returns true if it stopped within quotes.
  bool split(char separator, Index at_most);
  void refill();

  TextFile file_;
  Buffer<char> buffer_;
  Index filled_ = 0;
  bool ended_ = false;
  Cursor unread_;
  std::vector<Line> lines_;
  /// Just past the lines of the last peek.
  Cursor after_;
};

}  // namespace mmdkit
