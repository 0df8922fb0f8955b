#include "io/text/lines/line_reader.hpp"

#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/limits.hpp"
#include "io/text/lines/fields.hpp"

namespace mmdkit {
namespace {

constexpr Index first_buffer_bytes = Index{1} << 21;
/// The buffer grows to hold this many lines, which is enough to tell a table's layout from.
constexpr Index wanted_lines = 32;
/// Past this size the buffer grows only for the first few.
constexpr Index large_buffer_bytes = Index{1} << 26;
constexpr Index needed_lines = 3;

/// The first CR or LF from `position` on, or the size of the text. The search goes window by window, or one
/// for a letter that the file never uses would run to the end of the buffer for every line.
Index next_break(std::string_view text, Index position) {
  constexpr Index window_bytes = 4096;
  for (; position < std::ssize(text); position += window_bytes) {
    const std::string_view window = text.substr(position, window_bytes);
    const std::size_t feed = window.find('\n');
    const std::size_t found = std::min(feed, window.substr(0, feed).find('\r'));
    if (found != std::string_view::npos) return position + static_cast<Index>(found);
  }
  return std::ssize(text);
}

Index count_breaks(std::string_view text) {
  Index count = 0;
  for (Index at = next_break(text, 0); at < std::ssize(text); at = next_break(text, at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) ++count;
  }
  return count;
}

bool starts_cell(std::string_view before, char separator) {
  while (separator != ' ' && before.ends_with(' ')) before.remove_suffix(1);
  return before.empty() || before.back() == separator;
}

/// The end of the line that starts at `begin`, or nothing if the text ends within quotes. The line breaks
/// that its quoted cells hold are added to `breaks_in_quotes`.
std::optional<Index> find_line_end(std::string_view text, Index begin, char separator,
                                   Index& breaks_in_quotes) {
  for (Index at = begin, end = -1;;) {
    if (end < at) end = next_break(text, at);
    if (separator == LineReader::ignore_quotes) return end;
    const auto quote = static_cast<Index>(text.substr(0, end).find('"', at));
    if (quote < 0) return end;
    at = quote + 1;
    if (!starts_cell(text.substr(begin, quote - begin), separator)) continue;
    const QuoteEnd closing = find_closing_quote(text, quote, separator);
    if (closing.kind == QuoteEnd::Kind::open) return {};
    if (closing.kind == QuoteEnd::Kind::malformed) continue;
    at = static_cast<Index>(closing.position) + 1;
    if (at > end) breaks_in_quotes += std::count(text.begin() + end, text.begin() + at, '\n');
  }
}

}  // namespace

LineReader::LineReader(std::string file, const std::optional<std::string>& encoding)
    : file_(std::move(file), encoding), buffer_(first_buffer_bytes) {
  refill();
}

bool LineReader::split(char separator, Index at_most) {
  const std::string_view text(buffer_.data(), filled_);
  lines_.clear();
  after_ = unread_;
  while (after_.position < filled_ && std::ssize(lines_) < at_most) {
    Index breaks_in_quotes = 0;
    const std::optional<Index> end = find_line_end(text, after_.position, separator, breaks_in_quotes);
    if (!end) return true;
    // The last byte at hand may be the first half of a CRLF.
    if (!ended_ && *end + 1 >= filled_) break;
    lines_.push_back({text.substr(after_.position, *end - after_.position), after_.line});
    after_.position = std::min(filled_, *end + (text.substr(*end).starts_with("\r\n") ? 2 : 1));
    after_.line += 1 + breaks_in_quotes;
  }
  return false;
}

void LineReader::refill() {
  const Index kept = filled_ - unread_.position;
  if (kept == buffer_.size()) {
    Buffer<char> larger(2 * kept);
    std::memcpy(larger.data(), buffer_.data(), kept);
    buffer_ = std::move(larger);
  } else {
    std::memmove(buffer_.data(), buffer_.data() + unread_.position, kept);
  }
  unread_.position = 0;
  filled_ = kept + file_.read(buffer_.span().subspan(kept));
  ended_ = filled_ < buffer_.size();
  if (const std::string fault = file_.fault(); !fault.empty())
    throw input_error("{}:{}: {}", name(),
                      unread_.line + count_breaks({buffer_.data(), buffer_.data() + filled_}), fault);
}

std::span<const Line> LineReader::peek(char separator, Index at_most) {
  for (;; refill()) {
    const bool within_quotes = split(separator, at_most);
    const Index enough = buffer_.size() < large_buffer_bytes ? wanted_lines : needed_lines;
    if (std::ssize(lines_) >= std::min(at_most, enough)) return lines_;
    const bool too_long = filled_ - after_.position >= limits::line_bytes;
    if (within_quotes && (ended_ || too_long)) {
      throw input_error("{}:{}: a quote opens a cell and is never closed; close it or delete it", name(),
                        after_.line);
    }
    if (too_long) {
      throw input_error("{}:{}: the line is longer than the limit of {}; store so wide a table as HDF5",
                        name(), after_.line, size_text(limits::line_bytes));
    }
    if (ended_) return lines_;
  }
}

void LineReader::skip(Index count) {
  unread_ = count == std::ssize(lines_)
                ? after_
                : Cursor{lines_[count].text.data() - buffer_.data(), lines_[count].number};
}

std::optional<Line> LineReader::next(char separator) {
  // Lines come in batches, since each peek searches the whole buffer for the line endings that it lacks.
  for (Index batch = 1; !peek(separator, batch).empty(); batch = 4096) {
    const char between = separator == ignore_quotes ? no_separator : separator;
    const auto found =
        std::ranges::find_if(lines_, [&](const Line& line) { return !is_blank(line.text, between); });
    skip(found - lines_.begin() + (found == lines_.end() ? 0 : 1));
    if (found != lines_.end()) return *found;
  }
  return {};
}

}  // namespace mmdkit
