#include "data/cohort/assembly/features.hpp"

#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// Gives unnamed features their positions as names, which they keep when others come or go.
void name_features(Dataset& dataset) {
  for (Index j = std::ssize(dataset.features); j < dataset.values->columns(); ++j) {
    dataset.features.push_back(std::to_string(j));
  }
}

/// Features that are to follow those of an input.
struct NewFeatures {
  std::vector<std::string> names;
  std::vector<SourcePointer> values;

  void add_to(Dataset& input) && {
    if (values.empty()) return;
    name_features(input);
    std::ranges::move(names, std::back_inserter(input.features));
    values.insert(values.begin(), input.values);
    input.values = join_columns(std::move(values));
  }
};

bool has_levels(DeclaredType type) { return type == DeclaredType::category || type == DeclaredType::text; }

/// The settings of --type, but for those of the terms that `associate` tests, which are no features.
std::vector<TypeSetting> feature_types(const CohortRequest& request) {
  std::vector<TypeSetting> settings;
  for (const std::string& text : request.types) {
    const TypeSetting setting = read_type_setting(text);
    if (request.with.empty() || find_name(columns_with_roles(request), setting.column).empty())
      settings.push_back(setting);
  }
  return settings;
}

/// Refuses a feature that another option gives a role.
class OtherRoles {
 public:
  OtherRoles(const ColumnFinder& metadata, const CohortRequest& request)
      : metadata_(metadata), names_(columns_with_roles(request)), finder_(names_) {}

  void refuse(std::string_view option, const std::string& column) const {
    // Q1.1 may be typed for Q11, unless both are there.
    const auto is_there = [&](const std::string& name) {
      return std::ranges::any_of(metadata_.find_as_typed(name), std::identity());
    };
    for (const std::string& name : items_at(names_, finder_.find(column))) {
      if (name != column && is_there(name) && is_there(column)) continue;
      throw usage_error("--{} names \"{}\", which another option keeps from being a feature; name it once",
                        option, column);
    }
  }

 private:
  const ColumnFinder& metadata_;
  std::vector<std::string> names_;
  NameFinder finder_;
};

/// Whether a name means one of the input's features, and not its column of metadata, `cells`.
bool means_feature(const std::string& name, const Dataset& input, const NameFinder& features,
                   const CellColumn* cells) {
  if (cells == nullptr || cells->name != name) return features.has(name);
  // A converted file holds a typed column in both ways, but a table may have two columns of one name.
  return !features.find_as_typed(name).empty() &&
         (!input.is_table || std::ranges::count(input.annotations, name) > 0);
}

void add_levels(Log& log, const Pool& pool, const Factor& column, const CohortRequest& request,
                std::span<NewFeatures> added) {
  if (column.levels.empty())
    throw input_error("{}: column \"{}\" is empty; list it under --ignore", pool.name(), column.column);
  const Factor factor = category_levels(column, request);
  if (const std::string advice = missing_levels_advice(pool, factor); !advice.empty())
    log.warn(
        fmt::format("{}: some samples have no level in column \"{}\"{}", pool.name(), factor.column, advice));
  std::vector<std::vector<Index>> codes;
  for (const Dataset& input : pool.inputs) codes.emplace_back(input.values->rows(), -1);
  for (Index row = 0; row < pool.rows(); ++row)
    codes[pool.origin(row).input][pool.origin(row).row] = factor.codes[row];
  for (std::size_t i = 0; i < codes.size(); ++i) {
    for (const std::string& level : factor.levels) added[i].names.push_back(factor.column + "=" + level);
    added[i].values.push_back(indicator_source(std::move(codes[i]), std::ssize(factor.levels)));
  }
}

}  // namespace

std::vector<std::string> typed_columns(const CohortRequest& request) {
  std::vector<std::string> names;
  for (const std::string& text : request.types) names.push_back(read_type_setting(text).column);
  return names;
}

bool asks_for_all_categories(const CohortRequest& request) {
  return request.categorical.size() == 1 && lower_case(request.categorical.front()) == "all";
}

std::vector<std::string> metadata_columns(const CohortRequest& request, std::span<const Sheet> sheets) {
  std::vector<std::string> names = columns_with_roles(request);
  if (!asks_for_all_categories(request))
    names.insert(names.end(), request.categorical.begin(), request.categorical.end());
  for (const TypeSetting& setting : feature_types(request)) {
    if (setting.type != DeclaredType::number) names.push_back(setting.column);
  }
  for (const Sheet& sheet : sheets) {
    for (const CellColumn& column : sheet.columns) {
      if (!column.name.empty()) names.push_back(column.name);
    }
  }
  return names;
}

std::vector<std::string> spare_columns(const Dataset& input, std::span<const std::string> with_roles) {
  if (!input.is_table) return {};
  const std::vector<std::string> names = column_names(input.metadata);
  const std::vector<bool> is_taken = find_any(names, with_roles);
  std::vector<std::string> spare;
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (!is_taken[j]) spare.push_back(names[j]);
  }
  return spare;
}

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

void move_to_metadata(const Communicator& comm, Dataset& dataset, std::span<const std::string> names) {
  if (names.empty()) return;
  // Only the exact name counts, since the gene SET is not the column "set".
  const NameSet moved(names);
  const NameFinder known(column_names(dataset.metadata));
  NameSet added;
  std::vector<Index> kept;
  for (Index j = 0; j < dataset.values->columns(); ++j) {
    const std::string name = name_at(dataset.features, j);
    if (!moved.contains(name)) {
      kept.push_back(j);
    } else if (!known.has(name) && added.insert(name)) {
      dataset.metadata.push_back(feature_as_column(comm, dataset, j));
    }
  }
  if (std::ssize(kept) == dataset.values->columns()) return;
  name_features(dataset);
  dataset.features = items_at(dataset.features, kept);
  dataset.values = select_columns(dataset.values, std::move(kept));
  if (dataset.samples_in_columns) dataset.lines.clear();
}

void take_named_columns(const Communicator& comm, Dataset& dataset, const std::string& id,
                        std::span<const std::string> text_columns) {
  const bool needs_id = !id.empty() && dataset.id_column.empty();
  std::vector<std::string> names(text_columns.begin(), text_columns.end());
  if (needs_id) names.push_back(id);
  // The reader of a text table has done this already, and in a table without a header positions have moved
  // since.
  if (!dataset.is_table || dataset.lines.empty()) move_to_metadata(comm, dataset, names);
  if (!needs_id) return;
  const CellColumn* column = find_column(dataset, id);
  if (column == nullptr) {
    throw usage_error("{}: --id names \"{}\", but there is no such column; `mmdkit inspect` lists them",
                      dataset.name, id);
  }
  dataset.samples = column->spellings();
  dataset.id_column = dataset.names_column = id;
  // The ids are no spare column, here as in a text table, unless an option names them too.
  if (dataset.is_table && find_name(text_columns, id).empty())
    dataset.metadata.erase(dataset.metadata.begin() + (column - dataset.metadata.data()));
}

void add_typed_features(LocalWork& work, std::span<Dataset> inputs, const CohortRequest& request) {
  if (request.types.empty()) return;
  const ColumnFinder metadata(inputs);
  const OtherRoles roles(metadata, request);
  std::vector<NameFinder> features;
  for (const Dataset& input : inputs) features.emplace_back(input.features);
  std::vector<NewFeatures> added(inputs.size());
  std::unordered_set<const CellColumn*> taken;
  for (const TypeSetting& setting : feature_types(request)) {
    work.update();
    roles.refuse("type", setting.column);
    if (has_levels(setting.type)) continue;
    const std::vector<const CellColumn*> found = metadata.find(setting.column);
    bool is_found = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Dataset& input = inputs[i];
      const CellColumn* cells = found[i];
      const bool is_feature = means_feature(setting.column, input, features[i], cells);
      is_found = is_found || is_feature || cells != nullptr;
      if (is_feature || cells == nullptr || !taken.insert(cells).second) continue;
      Matrix numbers(cells->size(), 1);
      Column column{.name = cells->name, .numbers = numbers.values()};
      input.cell_format.missing_words = request.read.missing_words;
      read_column({input.name, *cells, input.cell_format}, setting.type, column);
      added[i].names.push_back(cells->name);
      added[i].values.push_back(matrix_source(std::move(numbers)));
    }
    if (!is_found)
      throw usage_error("--type names \"{}\", but no input has such a column; `mmdkit inspect` lists them",
                        setting.column);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) std::move(added[i]).add_to(inputs[i]);
}

Factor category_levels(const Factor& column, const CohortRequest& request) {
  const Missing policy = request.preparation.missing;
  const bool fills = policy == Missing::mean || policy == Missing::zero;
  const bool keeps_gaps = policy != Missing::error && (request.read.as_is || !fills);
  Factor category{column.column};
  // The first entry is that of a missing cell.
  std::vector<Index> new_codes(column.levels.size() + 1, -1);
  category.codes = column.codes.mapped([&](Index code) {
    if (new_codes[code + 1] >= 0 || (code < 0 && keeps_gaps)) return new_codes[code + 1];
    category.levels.push_back(code < 0 ? "(missing)" : column.levels[code]);
    return new_codes[code + 1] = std::ssize(category.levels) - 1;
  });
  return request.read.as_is ? category : in_any_case(std::move(category));
}

void add_indicators(LocalWork& work, Log& log, Pool& pool, const CohortRequest& request) {
  std::vector<NewFeatures> added(pool.inputs.size());
  const auto add = [&](std::string_view option, const std::string& column) {
    work.update();
    add_levels(log, pool, read_factor(pool, request, option, column), request, added);
  };
  const NameFinder categorical(request.categorical);
  for (const TypeSetting& setting : feature_types(request)) {
    if (has_levels(setting.type) && !categorical.has(setting.column)) add("type", setting.column);
  }
  const OtherRoles roles(pool.metadata, request);
  for (const std::string& column : request.categorical) {
    roles.refuse("categorical", column);
    add("categorical", column);
  }
  for (std::size_t i = 0; i < added.size(); ++i) std::move(added[i]).add_to(pool.inputs[i]);
}

}  // namespace mmdkit
