#include "analyses/match/evidence/pair_test.hpp"

#include "inference/contrast.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr Index batch_bytes = Index{32} << 20;
/// Not 1,024, at which all words of a labeling would compete for one set of the cache.
constexpr Index most_in_batch = 1008;

void store(LabelBits labels, View<std::uint32_t> batch, Index column) {
  const std::span<const std::uint64_t> words = labels.words();
  for (Index w = 0; w < batch.rows; ++w)
    batch(w, column) = static_cast<std::uint32_t>(words[w / 2] >> (w % 2 * rows_per_pick_word));
}

}  // namespace

std::optional<double> pair_p_value(const PooledSample& pooled, const PermutationOptions& options,
                                   Index enough, const Context& alone) {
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

  // Every batch starts with all rows, then the observed labeling.
  constexpr Index fixed = 2;
  const Index words = divide_up(rows, rows_per_pick_word);
  const Index room =
      std::clamp<Index>(batch_bytes / (4 * words + 8 * pooled.scratch_per_labeling), 16, most_in_batch);
  std::vector<std::uint32_t> bits(words * room, ~std::uint32_t{0});
  View<std::uint32_t> batch{bits.data(), words, room, room};
  store(observed, batch, 1);

  // An enumeration includes the observed labeling; random draws have it added.
  std::optional<Tally> tally;
  Index reached = 0;
  LocalWork work(alone);
  for (Index next = labelings.exact() ? 0 : 1; next < labelings.count(); next += batch.columns - fixed) {
    batch.columns = std::min(room, labelings.count() - next + fixed);
    for (Index l = fixed; l < batch.columns; ++l) {
      work.update();
      store(labelings.draw(next + l - fixed), batch, l);
    }
    const LabelingForms forms = pooled.forms(batch);
    const auto statistic = [&](Index l) {
      return LabelForms{forms.own[l], forms.with_all[l], forms.own[0]}.group_sums(design).mmd2();
    };
    if (!tally) {
      tally.emplace(statistic(1), bounded_kernel_tolerance);
      if (!labelings.exact()) tally->add(statistic(1));
    }
    const double least = least_tie(statistic(1), bounded_kernel_tolerance);
    for (Index l = fixed; l < batch.columns; ++l) {
      const double drawn = statistic(l);
      tally->add(drawn);
      if (drawn >= least && ++reached == enough && !labelings.exact())
        return static_cast<double>(reached) / static_cast<double>(next + l - fixed);
    }
  }
  return tally ? std::optional(tally->p_value()) : std::nullopt;
}

Index pair_test_bytes(Index rows, Index permutations) {
  // Copies of the values, and a batch of labelings with their scratch.
  return permutations == 0 ? 0 : 48 * rows + std::min(batch_bytes, 8 * most_in_batch * rows);
}

}  // namespace mmdkit
