#include "data/cohort/pool.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "data/cohort/assembly/ids.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// The result counts all that was dropped, but names only this many for each reason.
constexpr Index most_names = 100'000;

/// Checksums take the rows in runs of this many.
constexpr Index hashed_rows = 4096;

PackedIndices marked_positions(const std::vector<bool>& marks) {
  PackedIndices positions;
  for (Index i = 0; i < std::ssize(marks); ++i) {
    if (marks[i]) positions.push_back(i);
  }
  return positions;
}

/// Leaves the levels that occur, in order of their first appearance.
void drop_unused_levels(Factor& factor) {
  std::vector<Index> new_codes(factor.levels.size(), -1);
  std::vector<std::string> levels;
  factor.codes = factor.codes.mapped([&](Index code) {
    if (code < 0) return code;
    if (new_codes[code] < 0) {
      new_codes[code] = std::ssize(levels);
      levels.push_back(factor.levels[code]);
    }
    return new_codes[code];
  });
  factor.levels = std::move(levels);
}

/// Continues a checksum with the codes, as if they lay in a vector.
std::uint64_t hash_on(std::uint64_t seed, const PackedIndices& codes) {
  const Index count = std::ssize(codes);
  const auto run = [&](Index number) {
    const std::vector<Index> items(codes.begin() + number * hashed_rows,
                                   codes.begin() + std::min(count, (number + 1) * hashed_rows));
    const auto bytes = std::as_bytes(std::span(items));
    return Bytes(bytes.begin(), bytes.end());
  };
  return checksum_of_pieces(divide_up(count, hashed_rows), run, seed);
}

std::uint64_t hash_on(std::uint64_t seed, const Factor& factor) {
  return checksum(to_bytes(factor.levels), hash_on(seed, factor.codes));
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
  Record record{{"name", dataset.name},
                {"format", dataset.format},
                {"samples", samples},
                {"features", features},
                {"samples_in", dataset.samples_in_columns ? "columns" : "rows"},
                {"notes", dataset.notes}};
  const Data* data = dataset.in_memory;
  if (data == nullptr) return record;
  if (!data->layer.empty()) record.set("layer", data->layer);
  const bool has_numbers =
      data->samples.empty() ? data->is_numbered : has_bare_rows(data->samples, data->samples_name);
  if (has_numbers && dataset.names_column.empty() && !dataset.samples_in_columns)
    record.set("numbered", true);
  return record;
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
  rows_ = PackedIndices::counting(starts_.back());
}

Pool::Origin Pool::origin(Index row) const {
  const Index among_all = rows_[row];
  const Index input = std::ranges::upper_bound(starts_, among_all) - starts_.begin() - 1;
  return {input, among_all - starts_[input]};
}

std::string Pool::sample_name(Index row) const {
  const Origin from = origin(row);
  return inputs[from.input].sample_name(from.row);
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
  if (rows() < values->rows() || !std::is_sorted(rows_.begin(), rows_.end()))
    values = select_rows(values, rows_);
}

void Pool::note_dropped_features(Index input, std::string_view reason, std::span<const std::string> names) {
  const Index count = std::ssize(names);
  accounts_[input].dropped_features.push_back(
      {std::string(reason), count, {names.begin(), names.begin() + std::min(count, most_names)}});
}

void Pool::select(const PackedIndices& row_list) {
  const auto select_in = [&](PackedIndices& list) {
    if (!list.empty()) list = row_list.mapped([&](Index row) { return list[row]; });
  };
  select_in(rows_);
  for (Factor* factor : {&groups, &strata, &subjects, &labels, &outcomes, &weights, &parts, &decoys})
    select_in(factor->codes);
  for (Factor& term : terms) select_in(term.codes);
  for (Factor& column : shown) select_in(column.codes);
  if (values) values = select_rows(values, row_list);
}

void Pool::narrow_to(const std::vector<bool>& kept, std::string_view reason) {
  bool drops = false;
  for (Index row = 0; row < rows(); ++row) {
    if (kept[row]) continue;
    drops = true;
    std::vector<Dropped>& account = accounts_[origin(row).input].dropped_samples;
    if (account.empty() || account.back().reason != reason) account.push_back({std::string(reason)});
    if (++account.back().count <= most_names) account.back().names.push_back(sample_name(row));
  }
  if (drops) select(marked_positions(kept));
}

std::vector<std::string> Pool::keep_rows(const std::vector<bool>& kept, std::string_view reason) {
  std::vector<std::string> names;
  for (Index row = 0; row < rows(); ++row) {
    if (!kept[row]) names.push_back(sample_name(row));
  }
  narrow_to(kept, reason);
  return names;
}

std::vector<std::string> Pool::keep_features(const std::vector<bool>& kept, std::string_view reason) {
  if (std::ranges::count(kept, false) == 0) return {};
  std::vector<std::string> remaining;
  std::vector<std::string> dropped;
  for (Index j = 0; j < std::ssize(kept); ++j)
    (kept[j] ? remaining : dropped).push_back(name_at(features_, j));
  features_ = std::move(remaining);
  const std::vector<Index> positions = marked_positions(kept).unpacked();
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    columns_[i] = items_at(columns_[i], positions);
    note_dropped_features(i, reason, dropped);
  }
  values = select_columns(values, positions);
  return dropped;
}

void Pool::append_features(const SourcePointer& more, std::span<const std::string> names) {
  for (Index j = std::ssize(features_); j < values->columns(); ++j) features_.push_back(std::to_string(j));
  features_.insert(features_.end(), names.begin(), names.end());
  values = join_columns({values, more});
}

void Pool::name_components(double variance_fraction) {
  // A resumed run must find the same record, though it may be on another kind of processor.
  components_ = {{"features", std::ssize(columns_.front())},
                 {"variance_share", std::round(1e4 * variance_fraction) / 1e4}};
  features_.clear();
  for (Index k = 1; k <= values->columns(); ++k) features_.push_back(fmt::format("PC{}", k));
}

void Pool::sort_by_group() {
  if (std::is_sorted(groups.codes.begin(), groups.codes.end())) return;
  std::vector<PackedIndices> members(groups.levels.size());
  for (Index row = 0; row < rows(); ++row) members[groups.codes[row]].push_back(row);
  PackedIndices order;
  for (PackedIndices& rows_of_group : members) {
    for (const Index row : rows_of_group) order.push_back(row);
    rows_of_group = {};
  }
  select(order);
}

void Pool::sort_by_input() {
  if (std::is_sorted(rows_.begin(), rows_.end())) return;
  std::vector<Index> order(starts_.back(), -1);
  for (Index row = 0; row < rows(); ++row) order[rows_[row]] = row;
  std::erase(order, -1);
  select(order);
}

// This equals the checksum of to_bytes(samples, features), by which stored runs know their inputs.
std::uint64_t Pool::names_checksum(bool with_samples) const {
  const Index count = with_samples ? rows() : 0;
  const Index runs = divide_up(count, hashed_rows);
  return checksum_of_pieces(runs + 1, [&](Index run) {
    ByteWriter writer;
    if (run == 0) writer(count);
    for (Index row = run * hashed_rows; row < std::min(count, (run + 1) * hashed_rows); ++row)
      writer(sample_name(row));
    if (run == runs) writer(features_);
    return writer.take();
  });
}

Cohort Pool::finish(const Communicator& comm, std::span<const std::uint64_t> checksums,
                    Index checksum_version) && {
  Cohort cohort{.values = values, .is_gram = is_gram};
  std::uint64_t names = 0;
  comm.on_root([&] { names = names_checksum(std::ranges::any_of(inputs, &Dataset::names_samples)); });
  comm.broadcast(names);
  // The ids that choose_names_column has found are no part of the checksum, by which stored runs know them.
  for (Dataset& input : inputs) {
    const auto ids = std::ranges::find(input.metadata, input.names_column, &CellColumn::name);
    const bool lacks_ids = input.in_memory != nullptr ? input.id_column.empty() : !input.names_samples();
    if (lacks_ids && !input.names_column.empty() && ids != input.metadata.end())
      input.samples = ids->spellings();
    input.metadata.clear();
  }
  const bool named = std::ranges::any_of(inputs, &Dataset::names_samples);
  const bool distributed =
      std::ranges::any_of(inputs, [](const Dataset& input) { return !!input.distributed_samples; });

  if (inputs.size() == 1) cohort.input_rows = rows_;
  if (named && !distributed) cohort.samples.reserve(rows());
  for (Index row = 0; row < rows(); ++row) {
    const Origin from = origin(row);
    ++accounts_[from.input].samples_used;
    if (inputs.size() > 1) cohort.input_rows.push_back(from.row);
    if (named && !distributed) cohort.samples.push_back(sample_name(row));
  }

  // The groups' names may be those of the files, which a copy of the data need not share.
  std::uint64_t design = hash_on(names, groups);
  std::uint64_t nameless_design = hash_on(names, groups.codes);
  for (Factor* factor : {&strata, &subjects, &labels, &outcomes, &parts, &decoys}) {
    drop_unused_levels(*factor);
    nameless_design = hash_on(nameless_design, *factor);
    // Stored runs know their inputs by checksums that were made without the last three.
    const bool always_counts = factor == &strata || factor == &subjects || factor == &labels;
    if (always_counts || !factor->empty()) design = hash_on(design, *factor);
  }
  drop_unused_levels(weights);
  if (!weights.empty()) {
    design = hash_on(design, weights);
    nameless_design = hash_on(nameless_design, weights);
  }
  for (std::vector<Factor>* columns : {&terms, &shown}) {
    for (Factor& column : *columns) {
      drop_unused_levels(column);
      design = hash_on(design, column);
      nameless_design = hash_on(nameless_design, column);
    }
  }
  Value::List descriptions;
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    accounts_[i].features_used = values->columns();
    accounts_[i].checksum = checksums[i] + design;
    Record description = input_record(inputs[i], accounts_[i]);
    description.set("data_checksum", fmt::format("{:016x}", checksums[i] + nameless_design));
    description.set("checksum_version", checksum_version);
    if (!components_.entries().empty()) description.set("pca", components_);
    descriptions.emplace_back(std::move(description));
    cohort.input_sizes.push_back(accounts_[i].samples);
  }
  cohort.inputs = std::move(descriptions);
  cohort.recipe = std::move(recipe);
  cohort.features = std::move(features_);
  cohort.symbols = std::move(inputs.front().symbols);
  static_cast<RowFactors&>(cohort) = std::exchange<RowFactors>(*this, {});
  if (distributed) {
    cohort.distributed_sample = std::bind_front(&Pool::sample_name, std::make_shared<Pool>(std::move(*this)));
  } else {
    cohort.first_input_samples = std::move(inputs.front().samples);
  }
  return cohort;
}

}  // namespace mmdkit
