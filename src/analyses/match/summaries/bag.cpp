#include "analyses/match/summaries/bag.hpp"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/bytes.hpp"
#include "kernel/sums/line_sums.hpp"
#include "parallel/rounds.hpp"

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

/// The entry of a key in a hash table with linear probing, whose size is a power of two and whose free
/// entries have the value 0.
SparseEntry& entry_of(SparseVector& table, std::uint64_t key) {
  std::size_t at = key & (table.size() - 1);
  while (table[at].value != 0.0 && table[at].key != key) at = (at + 1) & (table.size() - 1);
  return table[at];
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

SparseVector scaled_counts(std::span<const std::uint64_t> keys, double length) {
  // Doubles hold such keys exactly, and have a sort that is many times faster.
  std::vector<double> sorted(keys.size());
  std::ranges::transform(keys, sorted.begin(),
                         [](std::uint64_t key) { return static_cast<double>(key >> 12); });
  sort_numbers(sorted);
  SparseVector vector;
  vector.reserve(sorted.size());
  for (const double number : sorted) {
    const auto key = static_cast<std::uint64_t>(number);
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
  keys.reserve(3 * starts.size());
  for (std::size_t length = 1; length <= 3; ++length) {
    const std::size_t marks_left_out = length == 1 ? 1 : 0;
    for (std::size_t i = marks_left_out; i + length + marks_left_out < starts.size(); ++i)
      keys.push_back(key_of(std::string_view(marked).substr(starts[i], starts[i + length] - starts[i])));
  }
  return scaled_counts(keys);
}

SparseVector mean_vector(const Bag& bag, const Context& alone) {
  SparseVector table(16);
  std::size_t used = 0;
  LocalWork work(alone);
  for_each_item(bag, {}, [&](Range rows, const SparseVector& vector) {
    if (rows.empty()) return;
    if (vector.size() > 1) work.update();
    while (4 * (used + vector.size()) > 3 * table.size()) {
      alone.require(4 * bytes_of(table), less_text);
      for (const SparseEntry& entry : std::exchange(table, SparseVector(2 * table.size()))) {
        if (entry.value != 0.0) entry_of(table, entry.key) = entry;
      }
    }
    for (const SparseEntry& entry : vector) {
      SparseEntry& sum = entry_of(table, entry.key);
      used += sum.value == 0.0 ? 1 : 0;
      sum = {entry.key, sum.value + static_cast<double>(rows.size()) * entry.value};
    }
  });
  std::erase_if(table, [](const SparseEntry& entry) { return entry.value == 0.0; });
  table.shrink_to_fit();
  const auto rows = static_cast<double>(rows_in(bag));
  for (SparseEntry& entry : table) entry.value /= rows;
  std::ranges::sort(table, {}, &SparseEntry::key);
  return table;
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

std::optional<double> bag_p_value(const Bag& a, const Bag& b, const PairDraws& draws) {
  KeyNumbers numbers;
  for_each_item(a, b, [&](Range /*rows*/, const SparseVector& vector) {
    for (const SparseEntry& entry : vector) numbers.try_emplace(entry.key, std::ssize(numbers));
  });
  std::vector<bool> from_first(rows_in(a), true);
  from_first.resize(rows_in(a) + rows_in(b), false);
  const auto forms = [&](PickedRows picked) { return bag_forms(a, b, numbers, picked); };
  return pair_p_value({std::move(from_first), forms, std::ssize(numbers)}, draws);
}

}  // namespace mmdkit::matching
