#include "data/cohort/pool.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// The result counts all that was dropped, but names only this many for each reason.
constexpr Index most_names = 100'000;

std::vector<Index> marked_positions(const std::vector<bool>& marks) {
  std::vector<Index> positions;
  for (Index i = 0; i < std::ssize(marks); ++i) {
    if (marks[i]) positions.push_back(i);
  }
  return positions;
}

/// Leaves the levels that occur, in order of their first appearance.
void drop_unused_levels(Factor& factor) {
  std::vector<Index> new_codes(factor.levels.size(), -1);
  std::vector<std::string> levels;
  for (Index& code : factor.codes) {
    if (code < 0) continue;
    if (new_codes[code] < 0) {
      new_codes[code] = std::ssize(levels);
      levels.push_back(factor.levels[code]);
    }
    code = new_codes[code];
  }
  factor.levels = std::move(levels);
}

std::uint64_t hash_on(std::uint64_t seed, const Factor& factor) {
  return checksum(to_bytes(factor.levels), checksum(std::as_bytes(std::span(factor.codes)), seed));
}

Value::List dropped_records(const std::vector<Dropped>& parts) {
  Value::List list;
  for (const Dropped& part : parts) {
    if (part.count > 0)
      list.emplace_back(Record{{"reason", part.reason}, {"count", part.count}, {"names", part.names}});
  }
  return list;
}

}  // namespace

Record input_record(const Dataset& dataset, Index samples, Index features) {
  return {{"name", dataset.name},
          {"format", dataset.format},
          {"samples", samples},
          {"features", features},
          {"samples_in", dataset.samples_in_columns ? "columns" : "rows"},
          {"notes", dataset.notes}};
}

Record input_record(const Dataset& dataset, const InputAccount& account) {
  Record record = input_record(dataset, account.samples, account.features);
  record.set_all({{"samples_used", account.samples_used},
                  {"features_used", account.features_used},
                  {"checksum", fmt::format("{:016x}", account.checksum)},
                  {"dropped_samples", dropped_records(account.dropped_samples)},
                  {"dropped_features", dropped_records(account.dropped_features)}});
  return record;
}

Pool::Pool(std::vector<Dataset> datasets) : inputs(std::move(datasets)) {
  for (const Dataset& input : inputs) {
    starts_.push_back(starts_.back() + input.values->rows());
    accounts_.push_back({input.values->rows(), input.values->columns()});
  }
  rows_ = indices({0, starts_.back()});
}

Pool::Origin Pool::origin(Index row) const {
  const Index input = std::ranges::upper_bound(starts_, rows_[row]) - starts_.begin() - 1;
  return {input, rows_[row] - starts_[input]};
}

std::string Pool::sample_name(Index row) const {
  const Origin from = origin(row);
  return name_at(inputs[from.input].samples, from.row);
}

std::string Pool::place(Index row, Index feature) const {
  const Origin from = origin(row);
  return cell_place(inputs[from.input], from.row, columns_[from.input][feature]);
}

std::string Pool::name() const {
  std::vector<std::string> names;
  for (const Dataset& input : inputs) names.push_back(input.name);
  return join(names, " and ");
}

void Pool::set_features(std::vector<std::vector<Index>> columns) {
  columns_ = std::move(columns);
  std::vector<SourcePointer> pieces;
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    if (features_.empty()) features_ = items_at(inputs[i].features, columns_[i]);
    pieces.push_back(select_columns(std::move(inputs[i].values), columns_[i]));
  }
  values = pieces.size() == 1 ? pieces.front() : stack_rows(std::move(pieces));
  if (rows() < values->rows() || !std::ranges::is_sorted(rows_)) values = select_rows(values, rows_);
}

void Pool::note_dropped_features(Index input, std::string_view reason, std::vector<std::string> names) {
  const Index count = std::ssize(names);
  names.resize(std::min(count, most_names));
  accounts_[input].dropped_features.push_back({std::string(reason), count, std::move(names)});
}

void Pool::select(const std::vector<Index>& row_list) {
  rows_ = items_at(rows_, row_list);
  for (Factor* factor : {&groups, &strata, &subjects, &labels, &outcomes, &parts, &decoys})
    factor->codes = items_at(factor->codes, row_list);
  for (Factor& term : terms) term.codes = items_at(term.codes, row_list);
  if (values) values = select_rows(values, row_list);
}

std::vector<std::string> Pool::keep_rows(const std::vector<bool>& kept, std::string_view reason) {
  std::vector<std::string> names;
  for (Index row = 0; row < rows(); ++row) {
    if (kept[row]) continue;
    std::vector<Dropped>& account = accounts_[origin(row).input].dropped_samples;
    if (account.empty() || account.back().reason != reason) account.push_back({std::string(reason)});
    names.push_back(sample_name(row));
    if (++account.back().count <= most_names) account.back().names.push_back(names.back());
  }
  if (!names.empty()) select(marked_positions(kept));
  return names;
}

std::vector<std::string> Pool::keep_features(const std::vector<bool>& kept, std::string_view reason) {
  if (std::ranges::count(kept, false) == 0) return {};
  std::vector<std::string> remaining;
  std::vector<std::string> dropped;
  for (Index j = 0; j < std::ssize(kept); ++j)
    (kept[j] ? remaining : dropped).push_back(name_at(features_, j));
  features_ = std::move(remaining);
  const std::vector<Index> positions = marked_positions(kept);
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    columns_[i] = items_at(columns_[i], positions);
    note_dropped_features(i, reason, dropped);
  }
  values = select_columns(values, positions);
  return dropped;
}

void Pool::name_components(double variance_share) {
  // A resumed run must find the same record, though it may be on another kind of processor.
  components_ = {{"features", std::ssize(columns_.front())},
                 {"variance_share", std::round(1e4 * variance_share) / 1e4}};
  features_.clear();
  for (Index k = 1; k <= values->columns(); ++k) features_.push_back(fmt::format("PC{}", k));
}

void Pool::sort_by_group() {
  if (std::ranges::is_sorted(groups.codes)) return;
  std::vector<Index> order = indices({0, rows()});
  std::ranges::stable_sort(order, {}, [&](Index row) { return groups.codes[row]; });
  select(order);
}

Cohort Pool::finish(std::span<const std::uint64_t> checksums) && {
  Cohort cohort{.values = values, .is_gram = is_gram};
  const bool named = std::ranges::any_of(inputs, [](const Dataset& input) { return !input.samples.empty(); });

  cohort.input_rows.reserve(rows());
  for (Index row = 0; row < rows(); ++row) {
    const Origin from = origin(row);
    ++accounts_[from.input].samples_used;
    cohort.input_rows.push_back(from.row);
    if (named) cohort.samples.push_back(sample_name(row));
  }

  // The groups' names may be those of the files, which a copy of the data need not share.
  const std::uint64_t names = checksum(to_bytes(cohort.samples, features_));
  std::uint64_t design = hash_on(names, groups);
  std::uint64_t nameless_design = checksum(std::as_bytes(std::span(groups.codes)), names);
  for (Factor* factor : {&strata, &subjects, &labels, &outcomes, &parts, &decoys}) {
    drop_unused_levels(*factor);
    nameless_design = hash_on(nameless_design, *factor);
    // Stored runs know their inputs by checksums that were made without the last three.
    const bool always_counts = factor == &strata || factor == &subjects || factor == &labels;
    if (always_counts || !factor->empty()) design = hash_on(design, *factor);
  }
  for (Factor& term : terms) {
    drop_unused_levels(term);
    design = hash_on(design, term);
    nameless_design = hash_on(nameless_design, term);
  }
  Value::List descriptions;
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    accounts_[i].features_used = values->columns();
    accounts_[i].checksum = checksums[i] + design;
    Record description = input_record(inputs[i], accounts_[i]);
    description.set("data_checksum", fmt::format("{:016x}", checksums[i] + nameless_design));
    if (!components_.entries().empty()) description.set("pca", components_);
    descriptions.emplace_back(std::move(description));
    cohort.input_sizes.push_back(accounts_[i].samples);
  }
  cohort.inputs = std::move(descriptions);
  cohort.recipe = std::move(recipe);
  cohort.first_input_samples = std::move(inputs.front().samples);
  cohort.features = std::move(features_);
  cohort.groups = std::move(groups);
  cohort.strata = std::move(strata);
  cohort.subjects = std::move(subjects);
  cohort.labels = std::move(labels);
  cohort.outcomes = std::move(outcomes);
  cohort.parts = std::move(parts);
  cohort.decoys = std::move(decoys);
  cohort.terms = std::move(terms);
  return cohort;
}

}  // namespace mmdkit
