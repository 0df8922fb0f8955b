#include "data/cohort/assembly/alignment.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

constexpr Index absent = NameIndex::absent;
constexpr Index repeated = NameIndex::repeated;

/// The column in `other` of each feature of `first`, or a negative number.
std::vector<Index> partner_columns(Log& log, const Dataset& first, const Dataset& other,
                                   const ReadOptions& options) {
  std::vector<Index> partners = pair_names(first.features, other.features);
  std::vector<std::string> respelled;
  for (std::size_t j = 0; j < partners.size(); ++j) {
    if (partners[j] < 0 || first.features[j] == other.features[partners[j]]) continue;
    if (options.as_is && !is_respelling(first.features[j], other.features[partners[j]])) {
      partners[j] = absent;
    } else {
      respelled.push_back(first.features[j]);
    }
  }
  if (!respelled.empty()) {
    log.warn(fmt::format("{}: aligned with features of {} that differ in letter case or punctuation: {}",
                         first.name, other.name, quoted_list(respelled)));
  }
  return partners;
}

/// Records the features of one input that are not among `columns`, and says how many they are.
std::string account_for_rest(Pool& pool, Index input, std::span<const Index> columns) {
  const Dataset& dataset = pool.inputs[input];
  const NameIndex index(dataset.features);
  std::vector<bool> used(dataset.features.size());
  for (const Index column : columns) used[column] = true;
  std::vector<std::string> rest;
  std::vector<std::string> unshared;
  std::vector<std::string> ambiguous;
  for (Index j = 0; j < std::ssize(used); ++j) {
    if (used[j]) continue;
    rest.push_back(dataset.features[j]);
    (index.find(rest.back()) == repeated ? ambiguous : unshared).push_back(rest.back());
  }
  pool.note_dropped_features(input, "no single partner in every input", unshared);
  pool.note_dropped_features(input, "duplicate name", ambiguous);
  if (rest.empty()) return {};
  return fmt::format("{} of {} in {} ({})", with_commas(std::ssize(rest)), with_commas(std::ssize(used)),
                     dataset.name, quoted_list(rest, 5));
}

void align_by_name(Log& log, Pool& pool, const ReadOptions& options) {
  const Dataset& first = pool.inputs.front();
  std::vector<std::vector<Index>> columns{indices({0, std::ssize(first.features)})};
  for (const Dataset& other : std::span(pool.inputs).subspan(1))
    columns.push_back(partner_columns(log, first, other, options));
  std::vector<Index> shared;
  for (const Index j : columns.front()) {
    if (std::ranges::all_of(columns, [&](const std::vector<Index>& list) { return list[j] >= 0; }))
      shared.push_back(j);
  }
  if (shared.empty()) {
    const Dataset& last = pool.inputs.back();
    throw input_error(
        "{}: they share no feature names: {} has {}, and {} has {}; give them the same names, check "
        "--samples-in, or find the corresponding columns with `mmdkit match`",
        pool.name(), first.name, quoted_list(first.features, 3), last.name, quoted_list(last.features, 3));
  }
  std::vector<std::string> left_out;
  for (Index i = 0; i < std::ssize(columns); ++i) {
    columns[i] = items_at(columns[i], shared);
    left_out.push_back(account_for_rest(pool, i, columns[i]));
  }
  std::erase(left_out, "");
  if (!left_out.empty()) {
    log.warn(fmt::format("the inputs are aligned by name and overlap in {}; left out are {}",
                         count_of(std::ssize(shared), "shared feature"), join(left_out, " and ")));
  }
  pool.set_features(std::move(columns));
}

void align_by_position(Log& log, Pool& pool) {
  const Dataset& first = pool.inputs.front();
  const Index width = first.values->columns();
  for (const Dataset& other : pool.inputs) {
    if (other.values->columns() != width) {
      throw input_error(
          "{} has {} but {} has {}; give inputs of one width, name the features in both so that they "
          "can be aligned, or check --samples-in",
          first.name, count_of(width, "feature"), other.name, with_commas(other.values->columns()));
    }
    if (other.features.empty() != first.features.empty()) {
      log.warn(fmt::format("{} does not name its features, so they are aligned by position",
                           (first.features.empty() ? first : other).name));
    }
  }
  pool.set_features(std::vector(pool.inputs.size(), indices({0, width})));
}

}  // namespace

void align_features(Log& log, Pool& pool, const ReadOptions& options) {
  const auto is_named = [](const Dataset& input) { return !input.features.empty(); };
  const Dataset* first_named = nullptr;
  bool differ = false;
  for (const Dataset& input : pool.inputs) {
    if (!is_named(input)) continue;
    if (first_named == nullptr) first_named = &input;
    differ = differ || input.features != first_named->features;
  }
  if (!differ) return align_by_position(log, pool);
  const auto unnamed = std::ranges::find_if_not(pool.inputs, is_named);
  if (unnamed == pool.inputs.end()) return align_by_name(log, pool, options);
  throw input_error(
      "{}: it does not name its features, and the other inputs name theirs differently; add a header",
      unnamed->name);
}

void add_listed_indicators(const Communicator& comm, const Pool& pool, std::span<const std::string> levels,
                           std::vector<std::string>& listed) {
  const std::vector<std::string>& features = pool.features();
  const bool may_have_dummies =
      std::ranges::all_of(pool.inputs, &Dataset::is_table) && features.size() <= 1000;
  if (levels.empty() && !may_have_dummies) return;
  const auto is_dummy = [&](Index j) {
    Matrix column(pool.rows(), 1);
    fetch_rows(comm, *pool.values, indices({0, pool.rows()}), {j, j + 1}, column.view());
    return std::ranges::all_of(column.values(), [](double value) { return value == 0.0 || value == 1.0; });
  };
  const NameSet present(features);
  for (const std::string& name : std::exchange(listed, {})) {
    const std::size_t before = listed.size();
    for (const std::string& level : levels) {
      if (lower_case(level).starts_with(lower_case(name) + "=")) listed.push_back(level);
    }
    const bool is_unknown = listed.size() == before && !present.contains(name);
    for (Index j = 0; may_have_dummies && is_unknown && j < std::ssize(features); ++j) {
      if (features[j].starts_with(name + "_") && is_dummy(j)) listed.push_back(features[j]);
    }
    if (listed.size() == before) listed.push_back(name);
  }
}

std::vector<bool> keep_listed_features(Log& log, Pool& pool, const std::string& file,
                                       std::span<const std::string> names, std::string_view option) {
  std::vector<std::string> positions;
  for (Index j = std::ssize(pool.features()); j < pool.values->columns(); ++j)
    positions.push_back(std::to_string(j));
  const std::vector<std::string>& features = positions.empty() ? pool.features() : positions;
  const NameSet listed(names);
  NameSet found;
  std::vector<bool> kept;
  for (const std::string& feature : features) {
    kept.push_back(listed.contains(feature));
    if (kept.back()) found.add(feature);
  }
  NameIndex listed_otherwise;
  for (Index k = 0; k < listed.size(); ++k) {
    if (!found.contains(listed[k])) listed_otherwise.add(damaged_form(listed[k]), k);
  }
  for (std::size_t j = 0; j < features.size(); ++j) {
    for (const Index k : listed_otherwise.find_all(damaged_form(features[j]))) {
      if (!is_respelling(listed[k], features[j])) continue;
      kept[j] = true;
      found.add(listed[k]);
    }
  }
  std::vector<std::string> unknown;
  for (const std::string& name : names) {
    const bool is_header = &name == names.data() && heads_features(name);
    if (!found.contains(name) && !is_header) unknown.push_back(name);
  }
  if (found.size() == 0) {
    throw input_error(
        "{}: none of its names, {}, is a feature of {}, whose features are {}; list names of that kind", file,
        quoted_list(names, 3), pool.name(), quoted_list(features, 3));
  }
  if (!unknown.empty()) {
    log.warn(fmt::format("{}: {} not among the features: {}", file, count_of(std::ssize(unknown), "name"),
                         quoted_list(unknown)));
  }
  pool.keep_features(kept, fmt::format("not in --{}", option));
  return kept;
}

}  // namespace mmdkit
