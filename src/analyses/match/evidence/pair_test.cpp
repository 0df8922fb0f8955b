#include "analyses/match/evidence/pair_test.hpp"

#include <utility>

#include "inference/contrast.hpp"
#include "inference/driver.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index batch_bytes = Index{32} << 20;
/// The limit avoids 1,024, at which all words of a labeling would compete for one set of the cache.
constexpr Index most_in_batch = 1008;
/// A test that may stop early takes small batches, since the rest of its last one is wasted.
constexpr Index most_in_early_stopping_batch = 240;
/// A thread keeps so much of the earlier batches.
constexpr Index most_spare_bytes = Index{8} << 20;
/// The words of so many labelings fill a cache line.
constexpr Index labelings_at_once = 16;

void store(std::span<LabelBits> labelings, View<std::uint32_t> batch, Index first_column) {
  for (Index word = 0; word < batch.rows; ++word) {
    std::uint32_t* out = &batch(word, first_column);
    for (LabelBits& labels : labelings)
      *out++ = static_cast<std::uint32_t>(labels.words()[word / 2] >> (word % 2 * rows_per_pick_word));
  }
}

/// Frees the batches of the latest draws, which the fewest tests reach, until the others fit into `bytes`.
void shed(LabelBatches& batches, Index bytes) {
  for (const auto& [key, words] : batches) bytes -= std::ssize(words) * Index{sizeof(std::uint32_t)};
  for (; bytes < 0 && !batches.empty(); batches.erase(std::prev(batches.end())))
    bytes += std::ssize(batches.rbegin()->second) * Index{sizeof(std::uint32_t)};
}

/// Draws the labelings of `numbers`, unless they are among the batches, which may take up to `most_bytes`.
PickedRows fill_batch(LabelBatches& batches, Index most_bytes, const Design& design,
                      const Labelings& labelings, Range numbers, LabelBits observed, LocalWork& work) {
  const Index words = divide_up(design.rows(), rows_per_pick_word);
  const Index columns = 1 + numbers.size();
  const std::array key{numbers.begin, numbers.end, design.m(), design.rows()};
  const bool is_held = batches.contains(key) && !labelings.exact;
  if (!is_held) {
    shed(batches, most_bytes - words * columns * Index{sizeof(std::uint32_t)});
    batches[key].assign(words * columns, ~std::uint32_t{0});
  }
  const View<std::uint32_t> picked{batches[key].data(), words, columns, columns};
  for (Index first = numbers.begin; !is_held && first < numbers.end; first += labelings_at_once) {
    work.update();
    std::vector<LabelBits> drawn;
    for (Index number = first; number < std::min(first + labelings_at_once, numbers.end); ++number) {
      drawn.push_back(labelings.draw(number));
      // An enumeration has each labeling once, so the observed one trades places with number 0.
      if (labelings.exact && drawn.back() == observed) drawn.back() = labelings.draw(0);
    }
    store(drawn, picked, 1 + first - numbers.begin);
  }
  // The samples' rows may be mixed, so `observed` stands for number 0.
  if (numbers.begin == 0) store({&observed, 1}, picked, 1);
  return picked;
}

std::vector<double> sorted_copy(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  if (!std::ranges::is_sorted(copy)) sort_numbers(copy);
  return copy;
}

}  // namespace

LabelBatches SpareBatches::take() {
  const std::lock_guard lock(lock_);
  if (spare_.empty()) return {};
  LabelBatches batches = std::move(spare_.back());
  spare_.pop_back();
  return batches;
}

void SpareBatches::leave(LabelBatches batches) {
  const std::lock_guard lock(lock_);
  spare_.push_back(std::move(batches));
}

std::optional<double> pair_p_value(const PooledSample& pooled, const PairDraws& draws) {
  const auto& [options, alone, spares, enough] = draws;
  const Index rows = std::ssize(pooled.from_first);
  const Index first_rows = std::count(pooled.from_first.begin(), pooled.from_first.end(), true);
  // The labelings pick the smaller sample, whose sums would be lost in rounding if found by subtraction.
  const Index picked = std::min(first_rows, rows - first_rows);
  if (picked < 2 || options.permutations == 0) return {};
  const Design design(picked, rows - picked);
  const Labelings labelings(design, options.permutations, options.seed, enough);
  LabelBits observed(rows);
  for (Index row = 0; row < rows; ++row) {
    if (pooled.from_first[row] == (picked == first_rows)) observed.flip(row);
  }

  const Index words = divide_up(rows, rows_per_pick_word);
  const Index columns = std::clamp<Index>(batch_bytes / (4 * words + 8 * pooled.scratch_per_labeling), 16,
                                          enough > 0 ? most_in_early_stopping_batch : most_in_batch);
  LabelBatches batches = spares != nullptr ? spares->take() : LabelBatches();
  const Index most_bytes = spares != nullptr ? std::min(most_spare_bytes, alone.memory_bytes / 8) : 0;
  LocalWork work(alone);
  const auto score = [&](const Context& /*alone*/, Range numbers) {
    const LabelingForms forms =
        pooled.forms(fill_batch(batches, most_bytes, design, labelings, numbers, observed, work));
    NullDraws found{.tolerance = bounded_kernel_tolerance};
    for (Index l = 1; l <= numbers.size(); ++l)
      found.statistics.push_back(
          LabelForms{forms.own[l], forms.with_all[l], forms.own[0]}.group_sums(design).mmd2());
    return std::vector{found};
  };
  const NullDraws all = std::move(draw_null(alone, labelings, {score, columns - 1}).front());
  if (spares != nullptr) spares->leave(std::move(batches));
  return all.tally(labelings).p_value();
}

std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PairDraws& draws) {
  const std::vector<double> x = sorted_copy(a);
  const std::vector<double> y = sorted_copy(b);
  std::vector<double> values(x.size() + y.size());
  std::vector<bool> from_first(values.size());
  for (std::size_t i = 0, j = 0; i + j < values.size();) {
    const std::size_t row = i + j;
    from_first[row] = j == y.size() || (i < x.size() && x[i] <= y[j]);
    values[row] = from_first[row] ? x[i++] : y[j++];
  }
  const PooledLine line(std::move(values), sigma, interval_width(sigma));
  return pair_p_value(
      {std::move(from_first), [&](PickedRows picked) { return line.forms(picked); }, line.points()}, draws);
}

Index pair_test_bytes(Index rows, Index permutations) {
  // Copies of the values, the draws, and a batch of labelings with their scratch.
  return permutations == 0 ? 0
                           : 48 * rows + 16 * permutations + std::min(batch_bytes, 8 * most_in_batch * rows);
}

}  // namespace mmdkit::matching
