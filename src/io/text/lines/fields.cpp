#include "io/text/lines/fields.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "io/limits.hpp"

namespace mmdkit {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool ends_cell(std::string_view text, std::size_t position, char separator) {
  while (position < text.size() && text[position] == ' ' && separator != ' ') ++position;
  return position == text.size() || text[position] == separator || text[position] == '\n' ||
         text[position] == '\r';
}

}  // namespace

QuoteEnd find_closing_quote(std::string_view text, std::size_t opening, char separator) {
  for (std::size_t at = text.find('"', opening + 1); at != none; at = text.find('"', at + 1)) {
    const bool last = ends_cell(text, at + 1, separator);
    if (text[at - 1] == '\\' && (!last || separator == ' ')) continue;
    if (last) return {QuoteEnd::Kind::closed, at};
    if (text[++at] != '"') return {QuoteEnd::Kind::malformed};
  }
  return {};
}

std::string Field::text() const {
  if (!quoted || raw.find('"') == none) return normal_text(std::string(raw));
  std::string resolved;
  for (std::size_t i = 0; i < raw.size(); ++i) {
    const bool escapes = (raw[i] == '"' || raw[i] == '\\') && raw.substr(i + 1).starts_with('"');
    resolved += raw[escapes ? ++i : i];
  }
  return normal_text(std::move(resolved));
}

Fields::Fields(std::string_view line, char separator)
    : rest_(separator == ' ' ? trim(line) : line), separator_(separator) {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
}

Field Fields::next_of_any_kind() {
  const QuoteEnd quote = rest_.starts_with('"') ? find_closing_quote(rest_, 0, separator_) : QuoteEnd();
  const bool quoted = quote.kind == QuoteEnd::Kind::closed;
  const std::size_t length = std::min(rest_.find(separator_, quote.position), rest_.size());
  const std::string_view raw = trim(quoted ? rest_.substr(1, quote.position - 1) : rest_.substr(0, length));
  step_over(length);
  return {raw, quoted, is_ascii(raw) && (!quoted || raw.find('"') == none)};
}

std::vector<Field> split_fields(std::string_view line, char separator) {
  std::vector<Field> cells;
  for (Fields fields(line, separator); !fields.done() && std::ssize(cells) <= limits::columns;) {
    cells.push_back(fields.next());
  }
  return cells;
}

std::vector<std::string> filled_cells(std::string_view line, char separator) {
  std::vector<std::string> cells;
  for (const Field& field : split_fields(line, separator)) cells.push_back(field.text());
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_blank(std::string_view line, char separator) {
  // With one column, "" is how a missing cell is written.
  if (separator == no_separator) return trim(line).empty();
  for (Fields fields(line, separator); !fields.done();) {
    if (!fields.next().raw.empty()) return false;
  }
  return true;
}

}  // namespace mmdkit
