#include "render/text_formats.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

bool looks_like_formula(std::string_view text) {
  text = trim(text);
  if (text.empty() || std::string_view("=+-@").find(text.front()) == std::string_view::npos) return false;
  // A level such as -1 is harmless, and should still join with the table that it came from.
  const bool is_signed = text.front() == '+' || text.front() == '-';
  return !is_signed || text.find_first_not_of("0123456789.", 1) != std::string_view::npos;
}

std::string text_cell(const std::string& text) {
  std::string cell = (looks_like_formula(text) ? "'" : "") + valid_utf8(text);
  // Spreadsheets may also be set to split at commas and semicolons.
  if (cell.find_first_of("\t\r\n\",;") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

struct PlainText {
  std::string operator()(std::monostate /*null*/) const { return "NA"; }

  std::string operator()(const Value::List& list) const {
    std::vector<std::string> items;
    for (const Value& item : list) items.push_back(std::visit(*this, item.content()));
    return join(items, "; ");
  }
  std::string operator()(const Record& record) const {
    std::vector<std::string> items;
    for (const auto& [key, item] : record.entries())
      items.push_back(key + "=" + std::visit(*this, item.content()));
    return join(items, "; ");
  }
  template <typename Scalar>
  std::string operator()(const Scalar& scalar) const {
    return fmt::format("{}", scalar);
  }
};

std::string cell_of(const Value& value) {
  const std::string text = std::visit(PlainText(), value.content());
  return std::holds_alternative<double>(value.content()) ? text : text_cell(text);
}

}  // namespace

void write_tsv(const LongTable& table, const TextSink& sink) {
  std::string text;
  for (Index row = -1; row < table.rows; ++row) {
    const Value::List cells =
        row < 0 ? Value::List(table.header.begin(), table.header.end()) : table.row(row);
    for (std::size_t j = 0; j < cells.size(); ++j) {
      text += cell_of(cells[j]);
      text += j + 1 < cells.size() ? '\t' : '\n';
    }
    if (text.size() < text_piece_bytes) continue;
    sink(text);
    text.clear();
  }
  sink(text);
}

}  // namespace mmdkit
