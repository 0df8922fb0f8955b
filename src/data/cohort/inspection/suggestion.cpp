#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/inspection/inspection.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/value_warnings.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

bool has_groups(const Factor& column) {
  if (column.levels.size() > 20 || is_named_like_subject(column.column) || is_measurement(column))
    return false;
  const Crossing counts(column, column);
  const auto usable = std::ranges::count_if(counts.rows_in, [](Index rows) { return rows >= 2; });
  return usable >= 2 && 2 * usable >= std::ssize(column.levels);
}

/// True for the name of what is recorded of most samples, and is seldom the question.
bool is_background(std::string_view name) {
  const std::string key = name_key(name);
  constexpr std::array<std::string_view, 6> traits{"sex",  "gender",    "age",
                                                   "race", "ethnicity", "maritalstatus"};
  return is_named_like_block(name) || std::ranges::count(traits, key) > 0 || key.ends_with("id") ||
         key.find("replicate") != std::string::npos || key.find("date") != std::string::npos;
}

/// The column that most likely holds the groups: by its name, and then one of few levels.
const Factor* likely_groups(std::span<const Factor> columns) {
  const auto rank = [](const Factor& column) {
    const std::string& name = column.column;
    return std::tuple(!has_groups(column), hint_of(name) != NameHint::label, is_background(name),
                      !is_named_like_groups(name), column.levels.size());
  };
  const auto best = std::ranges::min_element(columns, {}, rank);
  return best != columns.end() && has_groups(*best) ? &*best : nullptr;
}

bool can_be_aligned(std::span<const Inspection> inputs) {
  if (const std::optional<Index> shared = shared_features(inputs)) return *shared > 0;
  const Index width = inputs.front().dataset.values->columns();
  return width > 0 && std::ranges::all_of(inputs, [&](const Inspection& input) {
           return input.dataset.values->columns() == width;
         });
}

void add_preparation(Suggestion& run, std::span<const Inspection> inputs) {
  const auto any = [&](auto test) { return std::ranges::any_of(inputs, test); };
  const auto all = [&](auto test) { return std::ranges::all_of(inputs, test); };
  const auto add = [&](std::initializer_list<std::string> words) {
    run.arguments.insert(run.arguments.end(), words);
  };
  const bool infinite = any([](const Inspection& input) { return input.infinite_cells > 0; });
  if (infinite) add({"--na", "inf", "--na=-inf"});
  const bool undetected = all(&Inspection::zeros_seem_missing);
  if (undetected) add({"--na", "0"});
  if (infinite || undetected || any([](const Inspection& input) { return input.missing_cells > 0; })) {
    const bool widespread = infinite || undetected || any([](const Inspection& input) {
                              return 5 * input.features_with_missing > input.dataset.values->columns();
                            });
    const bool counts = !infinite && any(&Inspection::blanks_may_be_zeros);
    add({"--missing", counts ? "zero" : widespread ? "mean" : "drop-features"});
  }
  const Inspection& first = inputs.front();
  if (all(&Inspection::seems_counts) || first.dataset.values->columns() < profile_features) return;
  if (any([&](const Inspection& input) { return scales_differ(first.typical_size, input.typical_size); })) {
    add({"--transform", "rank"});
  } else if (all(&Inspection::seems_unlogged)) {
    add({"--floor", "1", "--transform", "log2"});
  }
}

Suggestion likely_run(std::span<const Inspection> inputs, const ReadOptions& options) {
  if (inputs.size() > 1 && can_be_aligned(inputs))
    return {"To compare the inputs", inputs.size() == 2 ? "test" : "compare", std::ssize(inputs)};
  const Dataset& first = inputs.front().dataset;
  const std::vector<Factor> columns =
      metadata_factors(Pool({{.values = first.values, .metadata = first.metadata}}), options);
  if (const Factor* groups = likely_groups(columns)) {
    return {"To compare the groups in " + quoted_cell(groups->column),
            groups->levels.size() == 2 ? "test" : "compare",
            1,
            groups->column,
            {"--by", groups->column}};
  }
  if (inputs.size() > 1)
    return {"The inputs have different features. To find the columns that correspond", "match", 2};
  return {
      "No column divides the samples into groups, so a test needs a second input or a --sheet. Meanwhile, "
      "to store the values in mmdkit's own layout",
      "convert",
      1,
      "",
      {"converted.h5"}};
}

/// Collective. Makes the choices of a test, and passes on what it would warn of, or refuse.
void rehearse_choices(const Context& context, const Suggestion& run, CohortParts& parts,
                      CohortRequest& request) {
  parts.inputs.resize(run.inputs);
  request.inputs.resize(run.inputs);
  request.by = run.by;
  request.grouping = CohortRequest::Grouping::several;
  request.is_for_test = true;
  request.preparation.is_named = std::ranges::count(run.arguments, "--transform") > 0;
  if (!run.by.empty()) move_to_metadata(context.comm, parts.inputs.front(), {&run.by, 1});
  Context quiet = context;
  quiet.log = std::make_shared<Log>();
  try {
    assemble_pool(quiet, parts, request);
  } catch (const Error& refusal) {
    if (refusal.status() != Status::bad_input && refusal.status() != Status::bad_usage) throw;
    quiet.log->warn(refusal.what());
  }
  for (const std::string& warning : quiet.log->warnings()) {
    if (std::ranges::count(context.log->warnings(), warning) == 0) context.log->warn(warning);
  }
}

}  // namespace

Suggestion suggest_run(const Context& context, std::span<const Inspection> inputs, CohortParts parts,
                       CohortRequest request) {
  Suggestion run = likely_run(inputs, request.read);
  if (run.command != "test" && run.command != "compare") return run;
  add_preparation(run, inputs.first(run.inputs));
  rehearse_choices(context, run, parts, request);
  // Of two exports of one mixed table, the usual question is which columns changed.
  const bool has_categories =
      std::ranges::count(request.choices->roles, Role::feature, &ColumnRole::role) > 0;
  if (run.inputs != 2 || !has_categories || !request.choices->subject.empty()) return run;
  Suggestion drift{"To find the columns that changed", "drift", 2};
  if (std::ranges::count(run.arguments, "--na=-inf") > 0) drift.arguments = {"--na", "inf", "--na=-inf"};
  *request.choices = {};
  return drift;
}

}  // namespace mmdkit
