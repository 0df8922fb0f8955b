#include "analyses/match/evidence/pair_test.hpp"

#include "inference/contrast.hpp"
#include "inference/driver.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index batch_bytes = Index{32} << 20;
/// The limit avoids 1,024, at which all words of a labeling would compete for one set of the cache.
constexpr Index most_in_batch = 1008;

}  // namespace

std::optional<double> pair_p_value(const PooledSample& pooled, const PermutationOptions& options,
                                   Index enough, const Context& alone, SpareBatches* spares) {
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
  const Index columns =
      std::clamp<Index>(batch_bytes / (4 * words + 8 * pooled.scratch_per_labeling), 16, most_in_batch);
  LabelBatch batch = spares != nullptr ? spares->take() : LabelBatch();
  LocalWork work(alone);
  const auto score = [&](const Context& /*alone*/, Range numbers) {
    const LabelingForms forms = pooled.forms(batch.fill(design, labelings, numbers, observed, work));
    NullDraws draws{.tolerance = bounded_kernel_tolerance};
    for (Index l = 1; l <= numbers.size(); ++l)
      draws.statistics.push_back(
          LabelForms{forms.own[l], forms.with_all[l], forms.own[0]}.group_sums(design).mmd2());
    return std::vector{draws};
  };
  const NullDraws draws = std::move(draw_null(alone, labelings, {score, columns - 1}).front());
  if (spares != nullptr) spares->leave(std::move(batch));
  return draws.tally(labelings).p_value();
}

Index pair_test_bytes(Index rows, Index permutations) {
  // Copies of the values, the draws, and a batch of labelings with their scratch.
  return permutations == 0 ? 0
                           : 48 * rows + 16 * permutations + std::min(batch_bytes, 8 * most_in_batch * rows);
}

}  // namespace mmdkit::matching
