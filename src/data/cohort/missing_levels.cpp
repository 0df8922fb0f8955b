#include "data/cohort/missing_levels.hpp"

#include <fmt/core.h>

#include <cctype>

#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {

bool is_level(const TextColumn& column, std::string_view cell, const ReadOptions& options) {
  if (std::ranges::count(options.kept_levels, cell) > 0) return true;
  if (std::ranges::count(column.kept_levels, cell) > 0)
    return std::ranges::count(options.missing_words, lower_case(cell), lower_case) == 0;
  // A category "nan" is what pandas leaves of a gap in a column that it has turned into text.
  if (!column.is_categorical || cell.empty() || cell == "nan")
    return !CellFormat{.missing_words = options.missing_words}.is_missing(cell);
  return std::ranges::count(options.missing_words, lower_case(cell), lower_case) == 0;
}

std::string missing_levels_advice(const Pool& pool, const Factor& factor) {
  std::vector<const TextColumn*> sources;
  for (const Dataset& input : pool.inputs) sources.push_back(find_column(input, factor.column));
  std::vector<std::string> words;
  for (Index row = 0; row < pool.rows(); ++row) {
    const Pool::Origin from = pool.origin(row);
    if (factor.codes[row] >= 0 || sources[from.input] == nullptr) continue;
    const std::string& cell = sources[from.input]->cell(from.row);
    const bool is_word = !cell.empty() && std::isalpha(static_cast<unsigned char>(cell.front())) != 0;
    if (is_word && std::ranges::count(words, cell) == 0 && CellFormat().is_missing(cell))
      words.push_back(cell);
  }
  if (words.empty()) return {};
  return fmt::format("; a cell spelt {} counts as missing, so if that is a level, give --keep-level {}",
                     quoted_list(words), join(words, " --keep-level "));
}

}  // namespace mmdkit
