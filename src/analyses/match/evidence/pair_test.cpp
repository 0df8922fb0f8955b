#include "analyses/match/evidence/pair_test.hpp"

#include "inference/contrast.hpp"
#include "inference/sequential.hpp"

namespace mmdkit {
namespace {

constexpr Index batch_bytes = Index{32} << 20;
/// Not 1,024, at which all words of a labeling would compete for one set of the cache.
constexpr Index most_in_batch = 1008;

}  // namespace

std::optional<double> pair_p_value(const PooledSample& pooled, const PermutationOptions& options,
                                   Index enough, const Context& alone, SpareBatches* spares) {
  const Index rows = std::ssize(pooled.from_first);
  const Index first_rows = std::count(pooled.from_first.begin(), pooled.from_first.end(), true);
  // The labelings pick the smaller sample, whose sums would be lost in rounding if found by subtraction.
  const Index picked = std::min(first_rows, rows - first_rows);
  if (picked < 2) return {};
  const Design design(picked, rows - picked);
  const Labelings labelings(design, options.permutations, options.seed);
  LabelBits observed(rows);
  for (Index row = 0; row < rows; ++row) {
    if (pooled.from_first[row] == (picked == first_rows)) observed.flip(row);
  }

  const Index words = divide_up(rows, rows_per_pick_word);
  const Index room =
      std::clamp<Index>(batch_bytes / (4 * words + 8 * pooled.scratch_per_labeling), 16, most_in_batch) -
      LabelBatch::first_drawn;
  LabelBatch batch = spares != nullptr ? spares->take() : LabelBatch();

  // An enumeration includes the observed labeling; random draws have it added.
  const Range draws{labelings.exact() ? 0 : 1, labelings.count()};
  std::optional<SequentialTally> tally;
  LocalWork work(alone);
  for (Index next = draws.begin; next < draws.end && (!tally || tally->wants_more()); next += room) {
    const PickedRows drawn =
        batch.fill(design, labelings, intersect({next, next + room}, draws), observed, work);
    const LabelingForms forms = pooled.forms(drawn);
    const auto statistic = [&](Index l) {
      return LabelForms{forms.own[l], forms.with_all[l], forms.own[0]}.group_sums(design).mmd2();
    };
    if (!tally)
      tally.emplace(statistic(LabelBatch::observed), bounded_kernel_tolerance, draws.size(),
                    !labelings.exact());
    for (Index l = LabelBatch::first_drawn; l < drawn.columns; ++l) tally->add(statistic(l), enough);
  }
  if (spares != nullptr) spares->leave(std::move(batch));
  if (!tally) return {};
  return labelings.exact() ? static_cast<double>(tally->reached()) / static_cast<double>(draws.size())
                           : tally->p_value(enough);
}

Index pair_test_bytes(Index rows, Index permutations) {
  // Copies of the values, and a batch of labelings with their scratch.
  return permutations == 0 ? 0 : 48 * rows + std::min(batch_bytes, 8 * most_in_batch * rows);
}

}  // namespace mmdkit
