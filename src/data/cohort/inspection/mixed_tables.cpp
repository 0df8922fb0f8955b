#include "data/cohort/inspection/inspection.hpp"

#include <set>

#include "data/cohort/design_columns.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

bool has_argument(const Suggestion& run, const std::string& word) {
  return std::ranges::count(run.arguments, word) > 0;
}

/// Dates and towns are nested in the groups too, so only the name tells subjects from them.
bool has_named_subjects(const Suggestion& run) {
  const auto option = std::ranges::find(run.arguments, "--subject");
  return option != run.arguments.end() && is_named_like_subject(*std::next(option));
}

Index unused_text_columns(const Inspection& input, const Suggestion& run) {
  return std::ranges::count_if(input.columns, [&](const ColumnSummary& column) {
    return !column.is_feature && !has_argument(run, column.name);
  });
}

/// False for a profile of many like features with a few annotations.
bool has_unlike_columns(const Inspection& input) {
  const Index features = input.dataset.values->columns();
  return input.dataset.is_table && !input.dataset.samples_in_columns && !input.seems_counts &&
         (features < profile_features || 4 * std::ssize(input.columns) >= features);
}

std::set<std::string> column_keys(const Dataset& table) {
  std::set<std::string> keys;
  for (const std::string& name : table.features) keys.insert(name_key(name));
  for (const CellColumn& column : table.metadata) keys.insert(name_key(column.name));
  return keys;
}

bool share_most_names(const Dataset& a, const Dataset& b) {
  const std::set<std::string> in_a = column_keys(a);
  const std::set<std::string> in_b = column_keys(b);
  const Index shared =
      std::ranges::count_if(in_a, [&](const std::string& key) { return in_b.contains(key); });
  return 2 * shared > std::min(std::ssize(in_a), std::ssize(in_b));
}

}  // namespace

std::optional<Suggestion> suggest_drift(std::span<const Inspection> inputs, const Suggestion& usual) {
  if (inputs.size() > 2 || !std::ranges::all_of(inputs, has_unlike_columns) || has_named_subjects(usual))
    return {};
  Suggestion run{"To find the columns that changed", "drift", std::ssize(inputs)};
  if (inputs.size() == 2) {
    const bool is_mixed = std::ranges::any_of(inputs, [&](const Inspection& input) {
      return unused_text_columns(input, usual) > 0 || input.missing_cells > 0;
    });
    if (!is_mixed || !share_most_names(inputs[0].dataset, inputs[1].dataset)) return {};
  } else {
    // Beside the groups, a study has a few annotations too.
    if (usual.command != "test" || has_argument(usual, "--strata") ||
        unused_text_columns(inputs[0], usual) < 3)
      return {};
    run.purpose = "To find the columns that differ between the groups in " + quoted_cell(usual.arguments[1]);
    run.arguments = {"--by", usual.arguments[1]};
  }
  if (has_argument(usual, "--na=-inf"))
    run.arguments.insert(run.arguments.end(), {"--na", "inf", "--na=-inf"});
  return run;
}

}  // namespace mmdkit
