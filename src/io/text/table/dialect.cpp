#include "io/text/table/dialect.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The separators stand in the order of the Separator enumeration, which is also the order of preference.
constexpr std::string_view separators = "\t;,| ";

/// The first lines that are neither blank nor comments, within a bound on their size.
std::vector<std::string_view> telling_lines(LineReader& reader) {
  constexpr Index enough_bytes = Index{1} << 17;
  std::vector<std::string_view> lines;
  Index bytes = 0;
  for (const Line& line : reader.peek(LineReader::ignore_quotes, 2000)) {
    const bool comment = line.text.starts_with('#') && lines.empty();
    if (comment || line.text.find_first_not_of(separators) == std::string_view::npos) continue;
    lines.push_back(line.text);
    bytes += std::ssize(line.text);
    if (lines.size() >= 200 || (lines.size() >= 6 && bytes > enough_bytes)) break;
  }
  return lines;
}

/// The most lines that have one number of cells; 0 unless most of the later lines have several.
Index agreement(std::span<const std::string_view> lines, char separator) {
  std::vector<Index> widths;
  std::map<Index, Index> lines_by_width;
  for (const std::string_view line : lines) {
    const bool occurs = line.find(separator) != std::string_view::npos;
    widths.push_back(occurs ? std::ssize(split_fields(line, separator)) : 1);
    if (widths.back() > 1) ++lines_by_width[widths.back()];
  }
  const auto later = std::span(widths).subspan(widths.size() / 2);
  if (2 * std::ranges::count(later, 1) > std::ssize(later)) return 0;
  Index best = 0;
  for (const auto& [width, count] : lines_by_width) {
    const bool short_header = width > 2 && widths.front() == width - 1;
    best = std::max(best, count + (short_header ? 1 : 0));
  }
  return best;
}

/// True for a header of one cell over lines like 1,5.
bool is_one_column_with_decimal_commas(std::span<const std::string_view> lines) {
  const CellFormat commas{.decimal_mark = ','};
  const auto fits = [&](std::string_view line) {
    return commas.number(trim(line)) || commas.is_missing(trim(line));
  };
  return lines.front().find(',') == std::string_view::npos && !fits(lines.front()) &&
         std::ranges::all_of(lines.subspan(1), fits);
}

/// Words hold spaces too, so under a header of one cell they separate only numbers or quoted cells.
bool is_one_column_with_spaces(std::span<const std::string_view> lines) {
  const std::vector<Field> last = split_fields(lines.back(), ' ');
  return split_fields(lines.front(), ' ').size() == 1 && !last.front().quoted &&
         std::ranges::count_if(last, looks_like_number, &Field::raw) < 2;
}

}  // namespace

char detect_separator(LineReader& reader, Separator asked) {
  char named = 0;
  for (const Line& line : reader.peek(LineReader::ignore_quotes, 1)) {
    if (line.text.size() > 4 && lower_case(line.text.substr(0, 4)) == "sep=") named = line.text[4];
  }
  if (named != 0) reader.skip(1);
  if (asked != Separator::automatic) return separators[static_cast<std::size_t>(asked) - 1];
  if (named != 0) return named;

  const std::vector<std::string_view> lines = telling_lines(reader);
  if (lines.empty()) return ',';
  if (is_one_column_with_decimal_commas(lines)) return no_separator;
  char best = no_separator;
  Index best_agreement = 0;
  for (const char candidate : separators) {
    const Index count = agreement(lines, candidate);
    if (count > best_agreement) best = candidate;
    best_agreement = std::max(best_agreement, count);
  }
  return best == ' ' && is_one_column_with_spaces(lines) ? no_separator : best;
}

std::string separator_text(char separator) {
  const std::size_t position = separators.find(separator);
  if (position == std::string_view::npos) return quoted_cell({&separator, 1});
  return std::string(separator_names.words[position + 1]) + "s";
}

bool looks_like_number(std::string_view cell) {
  return CellFormat{'.', true}.number(cell) || CellFormat{',', true}.number(cell);
}

void DecimalVote::add(std::string_view cell, Index line) {
  const bool has_comma = cell.find(',') != std::string_view::npos;
  // Points are the rule, so a few of them are evidence enough until a comma turns up.
  if (!has_comma && (for_point_ > for_comma_ + 100 || cell.find('.') == std::string_view::npos)) return;
  const bool with_point = CellFormat{'.', true}.number(cell).has_value();
  const bool with_comma = CellFormat{',', true}.number(cell).has_value();
  if (with_point != with_comma) {
    ++(with_point ? for_point_ : for_comma_);
    digit_groups_ = digit_groups_ || !CellFormat{with_point ? '.' : ','}.number(cell);
  } else if (with_point && has_comma && doubtful_cell_.empty()) {
    doubtful_cell_ = cell;
    doubtful_line_ = line;
  }
}

CellFormat DecimalVote::format(const std::string& file, char separator, const ReadOptions& options) const {
  if (options.decimal_mark != DecimalMark::automatic) {
    return {options.decimal_mark == DecimalMark::comma ? ',' : '.', true, options.missing_words};
  }
  const bool undecided = for_point_ + for_comma_ == 0 && !doubtful_cell_.empty();
  // Semicolons are what spreadsheets write where the comma is the decimal mark.
  if (undecided && separator != ';') {
    throw input_error(
        "{}:{}: the comma in {} may mark decimals or thousands; give --decimal comma or --decimal point",
        file, doubtful_line_, quoted_cell(doubtful_cell_));
  }
  return {undecided || for_comma_ > for_point_ ? ',' : '.', digit_groups_, options.missing_words};
}

CellFormat detect_cell_format(LineReader& reader, char separator, Index first_column,
                              const ReadOptions& options) {
  DecimalVote vote;
  Index cells_left = 50'000;
  for (const Line& line : reader.peek(separator, 1000)) {
    const std::vector<Field> cells = split_fields(line.text, separator);
    for (Index j = first_column; j < std::ssize(cells); ++j) vote.add(cells[j].raw, line.number);
    cells_left -= std::ssize(cells);
    if (cells_left < 0) break;
  }
  return vote.format(reader.name(), separator, options);
}

}  // namespace mmdkit
