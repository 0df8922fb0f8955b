#include "analyses/match/summaries/bag.hpp"

#include <cmath>
#include <unordered_map>

#include "base/bytes.hpp"

namespace mmdkit::matching {
namespace {

std::uint64_t key_of(std::string_view text) { return checksum(std::as_bytes(std::span(text))); }

Index rows_in(const Bag& bag) { return std::accumulate(bag.counts.begin(), bag.counts.end(), Index{0}); }

/// Calls visit(rows, vector) for each item, with the rows that it takes up when the bags are pooled.
template <typename Visit>
void for_each_item(const Bag& a, const Bag& b, Visit visit) {
  Range rows;
  for (const Bag* bag : {&a, &b}) {
    for (Index item = 0; item < std::ssize(bag->counts); ++item) {
      rows = {rows.end, rows.end + bag->counts[item]};
      visit(rows, bag->vector_of(item));
    }
  }
}

using KeyNumbers = std::unordered_map<std::uint64_t, Index>;

LabelingForms bag_forms(const Bag& a, const Bag& b, const KeyNumbers& numbers, PickedRows picked) {
  Matrix sums = zero_matrix(std::ssize(numbers), picked.columns);
  std::vector<double> counts(picked.columns);
  for_each_item(a, b, [&](Range rows, const SparseVector& vector) {
    count_picked(picked, rows, counts);
    for (const SparseEntry& entry : vector)
      add_multiple(entry.value, counts, sums.row(numbers.at(entry.key)));
  });
  LabelingForms forms(picked.columns);
  for (Index key = 0; key < sums.rows(); ++key) {
    const std::span<const double> sum = sums.row(key);
    for (Index l = 0; l < picked.columns; ++l) forms.own[l] += sum[l] * sum[l];
    add_multiple(sum[0], sum, forms.with_all);
  }
  return forms;
}

}  // namespace

SparseVector scaled_counts(std::vector<std::uint64_t> keys, double length) {
  std::ranges::sort(keys);
  SparseVector vector;
  for (const std::uint64_t key : keys) {
    if (vector.empty() || vector.back().key != key) vector.push_back({key, 0.0});
    vector.back().value += 1.0;
  }
  const double factor = length / std::sqrt(squared_distance(vector, {}));
  for (SparseEntry& entry : vector) entry.value *= factor;
  return vector;
}

SparseVector level_vector(std::string_view level) { return {{key_of(level), 1.0}}; }

SparseVector ngram_vector(std::string_view text) {
  const std::string marked = '\2' + std::string(text) + '\3';
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at <= marked.size(); ++at) {
    const bool continues_character = (marked[at] & 0xC0) == 0x80;
    if (!continues_character) starts.push_back(at);
  }
  std::vector<std::uint64_t> keys;
  for (std::size_t length = 1; length <= 3; ++length) {
    const std::size_t marks_left_out = length == 1 ? 1 : 0;
    for (std::size_t i = marks_left_out; i + length + marks_left_out < starts.size(); ++i)
      keys.push_back(key_of(std::string_view(marked).substr(starts[i], starts[i + length] - starts[i])));
  }
  return scaled_counts(std::move(keys));
}

SparseVector mean_vector(const Bag& bag) {
  std::unordered_map<std::uint64_t, double> sums;
  for_each_item(bag, {}, [&](Range rows, const SparseVector& vector) {
    for (const SparseEntry& entry : vector) sums[entry.key] += static_cast<double>(rows.size()) * entry.value;
  });
  const auto rows = static_cast<double>(rows_in(bag));
  SparseVector mean;
  mean.reserve(sums.size());
  for (const auto& [key, sum] : sums) mean.push_back({key, sum / rows});
  std::ranges::sort(mean, {}, &SparseEntry::key);
  return mean;
}

double squared_distance(const SparseVector& a, const SparseVector& b) {
  double sum = 0.0;
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
    const bool takes_x = y == b.end() || (x != a.end() && x->key <= y->key);
    const bool takes_y = x == a.end() || (y != b.end() && y->key <= x->key);
    const double difference = (takes_x ? (x++)->value : 0.0) - (takes_y ? (y++)->value : 0.0);
    sum += difference * difference;
  }
  return sum;
}

std::optional<double> bag_p_value(const Bag& a, const Bag& b, const PermutationOptions& options,
                                  const Context& alone) {
  KeyNumbers numbers;
  for_each_item(a, b, [&](Range /*rows*/, const SparseVector& vector) {
    for (const SparseEntry& entry : vector) numbers.try_emplace(entry.key, std::ssize(numbers));
  });
  std::vector<bool> from_first(rows_in(a), true);
  from_first.resize(rows_in(a) + rows_in(b), false);
  const auto forms = [&](PickedRows picked) { return bag_forms(a, b, numbers, picked); };
  return pair_p_value({std::move(from_first), forms, std::ssize(numbers)}, options, 0, alone);
}

}  // namespace mmdkit::matching
