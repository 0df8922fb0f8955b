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

std::string value_cell(const Value& value) {
  const Value::Content& content = value.content();
  if (const auto* number = std::get_if<double>(&content)) return fmt::format("{}", *number);
  if (const auto* count = std::get_if<Index>(&content)) return std::to_string(*count);
  if (const auto* text = std::get_if<std::string>(&content)) return text_cell(*text);
  return value.is_null() ? "NA" : text_cell(to_json(value));
}

}  // namespace

void write_tsv(const DataTable& table, const TextSink& sink, char separator) {
  std::string text;
  for (Index row = -1; row < table.rows(); ++row) {
    for (const TableColumn& column : table.columns()) {
      text += row < 0 ? text_cell(column.key) : value_cell(column.value(row));
      text += &column == &table.columns().back() ? '\n' : separator;
    }
    if (text.size() < text_piece_bytes) continue;
    sink(text);
    text.clear();
  }
  sink(text);
}

}  // namespace mmdkit
