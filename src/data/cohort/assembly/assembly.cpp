#include "data/cohort/assembly/assembly.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/alignment.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/preparation.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

bool asks_for_all_categories(const CohortRequest& request) {
  return request.categorical.size() == 1 && lower_case(request.categorical.front()) == "all";
}

/// Gives unnamed features their positions as names, which they keep when others come or go.
void name_features(Dataset& dataset) {
  for (Index j = std::ssize(dataset.features); j < dataset.values->columns(); ++j) {
    dataset.features.push_back(std::to_string(j));
  }
}

/// The features that a name means. Only the exact name counts, since the gene SET is not the column "set".
std::vector<Index> features_called(const Dataset& dataset, const std::string& name) {
  std::vector<Index> found;
  for (Index j = 0; j < dataset.values->columns(); ++j) {
    if (name_at(dataset.features, j) == name) found.push_back(j);
  }
  return found;
}

/// The text columns of tables that no option and no sheet gives a role.
std::vector<std::string> spare_columns(const Dataset& input, std::span<const std::string> with_roles) {
  if (!input.is_table) return {};
  const std::vector<std::string> names = column_names(input.metadata);
  std::vector<bool> taken(names.size());
  for (const std::string& name : with_roles) {
    for (const Index column : find_name(names, name)) taken[column] = true;
  }
  std::vector<std::string> spare;
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (!taken[j]) spare.push_back(names[j]);
  }
  return spare;
}

/// Warns of spare text columns or, if the request asks for all of them, returns them.
std::vector<std::string> categorical_columns(Log& log, const CohortParts& parts,
                                             const CohortRequest& request) {
  const std::vector<std::string> with_roles = metadata_columns(request, parts.sheets);
  if (asks_for_all_categories(request)) {
    std::vector<std::string> all;
    for (const Dataset& input : parts.inputs) {
      for (const std::string& name : spare_columns(input, with_roles)) {
        if (find_name(all, name).empty()) all.push_back(name);
      }
    }
    return all;
  }
  for (const Dataset& input : parts.inputs) {
    const std::vector<std::string> spare = spare_columns(input, with_roles);
    if (spare.empty() || !request.column.empty()) continue;
    log.warn(
        fmt::format("{}: columns of text are not used: {}; --categorical makes them features, and --ignore "
                    "silences this",
                    input.name, quoted_list(spare, 30)));
  }
  const std::vector<std::string> others = columns_with_roles(request);
  for (const std::string& name : request.categorical) {
    if (find_name(others, name).empty()) continue;
    throw usage_error(
        "--categorical names \"{}\", which another option keeps from being a feature; name it once", name);
  }
  return request.categorical;
}

void check_ignored_columns(const Pool& pool, const CohortRequest& request) {
  for (const std::string& name : request.ignore) {
    const auto has_it = [&](const Dataset& input) {
      return !find_name(column_names(input.metadata), name).empty() ||
             !find_name(input.passed_over, name).empty();
    };
    if (std::ranges::any_of(pool.inputs, has_it)) continue;
    throw usage_error("{}: --ignore names \"{}\", but there is no such column; `mmdkit inspect` lists them",
                      pool.name(), name);
  }
}

/// Adds the features COLUMN=LEVEL to every input, for the levels of the rows in use.
void add_indicators(Log& log, Pool& pool, const Factor& factor) {
  if (factor.levels.empty()) {
    throw input_error("{}: column \"{}\" is empty; list it under --ignore", pool.name(), factor.column);
  }
  if (const std::string advice = missing_levels_advice(pool, factor); !advice.empty()) {
    log.warn(
        fmt::format("{}: some samples have no level in column \"{}\"{}", pool.name(), factor.column, advice));
  }
  std::vector<std::vector<Index>> codes;
  for (const Dataset& input : pool.inputs) codes.emplace_back(input.values->rows(), -1);
  for (Index row = 0; row < pool.rows(); ++row)
    codes[pool.origin(row).input][pool.origin(row).row] = factor.codes[row];
  for (std::size_t i = 0; i < codes.size(); ++i) {
    Dataset& input = pool.inputs[i];
    name_features(input);
    for (const std::string& level : factor.levels) input.features.push_back(factor.column + "=" + level);
    input.values =
        join_columns(input.values, indicator_source(std::move(codes[i]), std::ssize(factor.levels)));
  }
}

void require_values(const Pool& pool) {
  for (const Dataset& input : pool.inputs) {
    if (input.values->columns() > 0) continue;
    throw input_error(
        "{}: there is no column of numbers, only {}; make text columns features with --categorical, or "
        "check --separator",
        input.name, quoted_list(column_names(input.metadata)));
  }
}

/// With several groups an empty one is left to the analysis, which passes over it.
void require_groups(const Pool& pool, CohortRequest::Grouping grouping) {
  if (grouping == CohortRequest::Grouping::several) return;
  for (Index level = 0; level < std::ssize(pool.groups.levels); ++level) {
    if (!pool.groups.rows_of(level).empty()) continue;
    throw input_error("{}: no sample of \"{}\" is left; check --where, --missing and the metadata",
                      pool.name(), pool.groups.levels[level]);
  }
}

/// Collective. Subjects that are numbered count as a feature until an option names them, so those are looked
/// at too.
void check_design(const Context& context, Pool& pool, const CohortRequest& request) {
  for (Dataset& input : pool.inputs) {
    if (!request.is_gram) warn_about_distances(context, input);
    for (Index j = 0; input.is_table && !request.is_gram && j < std::ssize(input.features); ++j) {
      if (is_named_like_subject(input.features[j]))
        input.metadata.push_back(feature_as_column(context.comm, input, j));
    }
  }
  warn_about_replicates(*context.log, pool, request);
}

/// A list that keeps thousands of features, or most, is a filter, and leaves the totals much as they were.
void warn_about_totals(Log& log, const std::vector<bool>& kept, const CohortRequest& request) {
  constexpr std::array within_sample{Transform::cpm, Transform::cp10k, Transform::proportions,
                                     Transform::clr, Transform::rank,  Transform::quantile};
  const auto& transforms = request.preparation.transforms;
  const auto transform = std::ranges::find_first_of(transforms, within_sample);
  const Index count = std::ranges::count(kept, true);
  if (transform == transforms.end() || !request.subset_file.empty() || count >= 5000 ||
      2 * count > std::ssize(kept))
    return;
  log.warn(
      fmt::format("--features comes before --transform {}, so each sample's {} come from the subset of {} "
                  "alone, which hides a "
                  "change that they share; give the list as --subset, which comes after",
                  transform_names[*transform],
                  *transform == Transform::rank || *transform == Transform::quantile ? "ranks" : "totals",
                  count_of(count, "feature")));
}

}  // namespace

CellColumn feature_as_column(const Communicator& comm, const Dataset& dataset, Index feature) {
  return CellColumn::from_parts(dataset.values->rows(), [&](Range rows) {
    const auto values = std::make_shared<std::vector<double>>(rows.size());
    comm.on_root([&] {
      dataset.values->read(indices(rows), {feature, feature + 1}, {values->data(), rows.size(), 1, 1});
    });
    comm.broadcast(*values);
    return CellColumn(name_at(dataset.features, feature), values);
  });
}

std::vector<std::string> metadata_columns(const CohortRequest& request, std::span<const Sheet> sheets) {
  std::vector<std::string> names = columns_with_roles(request);
  if (!asks_for_all_categories(request))
    names.insert(names.end(), request.categorical.begin(), request.categorical.end());
  for (const Sheet& sheet : sheets) {
    for (const CellColumn& column : sheet.columns) {
      if (!column.name.empty()) names.push_back(column.name);
    }
  }
  return names;
}

void assign_roles(const Communicator& comm, Dataset& dataset, const std::string& id,
                  std::span<const std::string> text_columns) {
  const bool needs_id = !id.empty() && dataset.id_column.empty();
  std::vector<std::string> names(text_columns.begin(), text_columns.end());
  if (needs_id) names.push_back(id);
  // The reader of a text table has done this already, and in a table without a header positions have moved
  // since.
  if (dataset.is_table && !dataset.lines.empty()) names.clear();
  std::vector<bool> moved(dataset.values->columns());
  for (const std::string& name : names) {
    const bool is_annotated = !find_name(column_names(dataset.metadata), name).empty();
    for (const Index feature : features_called(dataset, name)) {
      if (!is_annotated) dataset.metadata.push_back(feature_as_column(comm, dataset, feature));
      moved[feature] = true;
    }
  }
  if (std::ranges::count(moved, true) > 0) {
    std::vector<Index> kept = indices({0, std::ssize(moved)});
    std::erase_if(kept, [&](Index feature) { return moved[feature]; });
    name_features(dataset);
    dataset.features = items_at(dataset.features, kept);
    dataset.values = select_columns(dataset.values, std::move(kept));
    if (dataset.samples_in_columns) dataset.lines.clear();
  }
  if (!needs_id) return;
  const CellColumn* column = find_column(dataset, id);
  if (column == nullptr) {
    throw usage_error("{}: --id names \"{}\", but there is no such column; `mmdkit inspect` lists them",
                      dataset.name, id);
  }
  dataset.samples = column->spellings();
  dataset.id_column = id;
  // The ids are no spare column, here as in a text table, unless an option names them too.
  if (dataset.is_table && find_name(text_columns, id).empty())
    dataset.metadata.erase(dataset.metadata.begin() + (column - dataset.metadata.data()));
}

Cohort assemble_cohort(const Context& context, CohortParts parts, const CohortRequest& request) {
  Log& log = *context.log;
  const std::vector<std::string> text_columns = metadata_columns(request, parts.sheets);
  for (Dataset& input : parts.inputs) {
    if (input.values->rows() == 0) throw input_error("{}: it holds no samples; check the file", input.name);
    assign_roles(context.comm, input, request.read.id, text_columns);
    if (!request.is_gram && request.column.empty()) warn_about_names(log, input);
  }
  const std::vector<std::string> categorical = categorical_columns(log, parts, request);
  const ListedSamples listed = join_sheets(log, parts.inputs, parts.sheets);
  if (!request.is_gram && request.subject.empty()) warn_of_same_samples(log, parts.inputs);

  Pool pool(std::move(parts.inputs));
  check_ignored_columns(pool, request);
  group_rows(log, pool, request);
  drop_unlisted_columns(log, pool, listed);
  require_groups(pool, request.grouping);
  if (request.is_for_test) check_design(context, pool, request);
  for (const std::string& column : categorical)
    add_indicators(log, pool, read_factor(pool, request, "categorical", column));
  require_values(pool);
  if (request.is_gram) {
    take_gram_columns(pool, request);
  } else {
    align_features(log, pool);
  }
  if (!parts.listed_features.empty())
    warn_about_totals(log, keep_listed_features(log, pool, request.features_file, parts.listed_features),
                      request);
  if (!request.column.empty()) keep_listed_features(log, pool, "--column", std::span(&request.column, 1));
  warn_of_nested_clades(log, pool.name(), pool.features());
  const std::vector<std::uint64_t> checksums = prepare_values(context, pool, request, parts.subset);
  if (request.is_gram) check_gram_values(context, pool, request);
  require_groups(pool, request.grouping);
  return std::move(pool).finish(context.comm, checksums);
}

}  // namespace mmdkit
