#include "data/cohort/factors.hpp"

#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

/// Rounding a small negative number gives -0 or -0.0.
bool is_negative_zero(std::string_view cell) {
  return cell.starts_with("-0") && cell.find_first_not_of("0.,", 1) == std::string_view::npos;
}

}  // namespace

bool is_level(const CellColumn& column, std::string_view cell, const ReadOptions& options) {
  if (std::ranges::count(options.kept_levels, cell) > 0) return true;
  // A category "nan" is what pandas leaves of a gap in a column that it has turned into text.
  const bool is_declared = std::ranges::count(column.kept_levels, cell) > 0 ||
                           (column.marks_missing && !cell.empty() && cell != "nan");
  if (is_declared) return std::ranges::count(options.missing_words, lower_case(cell), lower_case) == 0;
  return !CellFormat{.missing_words = options.missing_words}.is_missing(cell);
}

Factor pooled_factor(const Pool& pool, const std::string& name, std::span<const CellColumn* const> columns,
                     const ReadOptions& options, std::span<const std::string> real_levels) {
  Factor factor{.column = name,
                .is_declared = columns.front() != nullptr && columns.front()->type == CellType::categories};
  NameSet levels;
  const auto code_of = [&](const CellColumn& column, Index row) {
    std::string cell = column.spelling(row);
    if (!options.as_is && is_negative_zero(cell)) cell.erase(0, 1);
    if (const Index code = levels.find(cell); code != NameSet::absent) return code;
    if ((cell.empty() || !is_level(column, cell, options)) && std::ranges::count(real_levels, cell) == 0)
      return Index{-1};
    return levels.add(factor.levels.emplace_back(std::move(cell)));
  };
  // Each entry of a column is spelled and looked up once, however many rows have it.
  constexpr std::int32_t unseen = -2;
  std::vector<std::vector<std::int32_t>> known;
  for (const CellColumn* column : columns) known.emplace_back(column ? column->entries() + 1 : 0, unseen);
  factor.codes = PackedIndices::of(pool.rows(), [&](Index row) {
    const Pool::Origin from = pool.origin(row);
    if (columns[from.input] == nullptr) return -1;
    std::int32_t& code = known[from.input][columns[from.input]->entry_of(from.row) + 1];
    if (code == unseen) code = static_cast<std::int32_t>(code_of(*columns[from.input], from.row));
    return code;
  });
  return factor;
}

std::string folded_level(std::string_view level) {
  return folded_text(level.substr(0, level.size() - (level.ends_with('.') ? 1 : 0)));
}

Factor in_any_case(Factor factor) {
  NameSet forms;
  std::vector<Index> new_codes;
  for (std::string& level : std::exchange(factor.levels, {})) {
    new_codes.push_back(forms.add(folded_level(level)));
    if (forms.size() > std::ssize(factor.levels)) factor.levels.push_back(std::move(level));
  }
  factor.codes = factor.codes.mapped([&](Index code) { return code < 0 ? code : new_codes[code]; });
  return factor;
}

Factor read_factor(const Pool& pool, const CohortRequest& request, std::string_view option,
                   const std::string& column, std::span<const std::string> real_levels) {
  const std::vector<const CellColumn*> sources = pool.metadata.find(column);
  // The rows to be predicted often have no label or outcome, and only one input may be a survey.
  const auto lacking = std::ranges::find(sources, nullptr);
  const bool may_lack = option == "weights"
                            ? std::ranges::count(sources, nullptr) < std::ssize(sources)
                            : (option == "label" || option == "outcome") && lacking != sources.begin();
  if (lacking != sources.end() && !may_lack) {
    const Dataset& input = pool.inputs[lacking - sources.begin()];
    throw usage_error("{}: --{} names \"{}\", but there is no such column; {}", input.name, option, column,
                      input.metadata.empty()
                          ? "check the name, or add metadata with --sheet"
                          : "its metadata are " + quoted_list(column_names(input.metadata), 40));
  }
  Factor factor = pooled_factor(pool, column, sources, request.read, real_levels);
  const bool is_design = !request.read.as_is && (option == "subject" || option == "strata");
  return is_design ? in_any_case(std::move(factor)) : factor;
}

std::string missing_levels_advice(const Pool& pool, const Factor& factor) {
  const std::vector<const CellColumn*> sources = pool.metadata.find(factor.column);
  std::vector<std::string> words;
  for (Index row = 0; row < pool.rows(); ++row) {
    const Pool::Origin from = pool.origin(row);
    if (factor.codes[row] >= 0 || sources[from.input] == nullptr) continue;
    const std::string cell = sources[from.input]->spelling(from.row);
    const bool is_word = !cell.empty() && std::isalpha(static_cast<unsigned char>(cell.front())) != 0;
    if (is_word && std::ranges::count(words, cell) == 0 && CellFormat().is_missing(cell))
      words.push_back(cell);
  }
  if (words.empty()) return {};
  return fmt::format("; a cell spelt {} counts as missing, so if that is a level, give --keep-level {}",
                     quoted_list(words), join(words, " --keep-level "));
}

}  // namespace mmdkit
