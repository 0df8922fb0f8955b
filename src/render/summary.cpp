// Renders a document as text.
#include <algorithm>

#include "base/text.hpp"
#include "render/document.hpp"

namespace mmdkit {
namespace {

/// Formulas are spelt in ASCII, which every terminal and scheduler's log shows.
std::string in_ascii(std::string text) {
  for (const auto& [typeset, plain] : {std::pair{"MMD²", "MMD^2"}, {"Hotelling's T²", "Hotelling's T^2"}}) {
    for (std::size_t at = 0; (at = text.find(typeset, at)) != std::string::npos;)
      text.replace(at, std::string_view(typeset).size(), plain);
  }
  return text;
}

std::string lines_of(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += sentence.empty() ? "" : sentence + '\n';
  return text;
}

/// Appends one column to all lines of a table, padded to the width of its widest cell.
void append_column(std::vector<std::string>& lines, std::vector<std::string> cells, bool to_the_left) {
  std::size_t width = 0;
  for (std::string& cell : cells) width = std::max(width, (cell = in_ascii(cell)).size());
  for (std::size_t i = 0; i < lines.size(); ++i)
    lines[i] +=
        to_the_left ? fmt::format("  {:<{}}", cells[i], width) : fmt::format("  {:>{}}", cells[i], width);
}

std::string without_padding(std::string line) { return line.erase(line.find_last_not_of(' ') + 1); }

std::string numbers_text(std::vector<KeyNumber> numbers) {
  std::erase_if(numbers, [](const KeyNumber& number) { return number.not_in == NotIn::summary; });
  std::vector<std::string> lines(numbers.size());
  for (const auto part : {&KeyNumber::label, &KeyNumber::value, &KeyNumber::detail}) {
    std::vector<std::string> cells(numbers.size());
    std::ranges::transform(numbers, cells.begin(), part);
    append_column(lines, cells, /*to_the_left=*/true);
  }
  std::ranges::transform(lines, lines.begin(), without_padding);
  return lines_of(lines);
}

std::string listing_text(const Listing& listing) {
  const Index rows = std::min(listing.summary_rows, listing.table.rows());
  if (rows == 0) return "";
  std::vector<std::string> lines(rows + 1);
  std::vector<std::string> remarks(rows + 1);
  for (const TableColumn* column : listing.table.shown_in(NotIn::summary)) {
    std::vector<std::string> cells{column->heading()};
    for (Index row = 0; row < rows; ++row)
      cells.push_back(column->kind == Kind::remark ? column->text(row)
                                                   : html::shortened(column->text(row), 60.0));
    if (column->kind == Kind::remark) {
      remarks = cells;
    } else {
      append_column(lines, cells, column->is_text());
    }
  }
  std::string text = listing.title + ":\n";
  for (Index i = 0; i <= rows; ++i)
    text += lines_of({without_padding(lines[i]), without_padding("      " + remarks[i])});
  if (const Index hidden = listing.table.rows() - rows; hidden > 0) {
    text += fmt::format("  and {} more; the JSON result and {} give them all.\n", with_commas(hidden),
                        option_text("out"));
  }
  return text + lines_of({listing.caption});
}

}  // namespace

std::string to_text(const Document& document) {
  std::vector<std::string> paragraphs{
      document.opens_with_finding ? "" : lines_of({document.subject}),
      lines_of(document.finding) + numbers_text(document.numbers) + lines_of(document.notes)};
  for (const Listing& listing : document.listings) paragraphs.push_back(listing_text(listing));
  paragraphs.push_back(lines_of(document.settings));
  std::erase(paragraphs, "");
  return in_ascii(join(paragraphs, "\n"));
}

}  // namespace mmdkit
