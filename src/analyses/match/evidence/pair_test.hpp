#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/line/pooled_line.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// Labelings of two plain samples, as the words of PickedRows. The first column picks all rows.
struct LabelBatch {
  /// The smaller sample's size, the pooled size, and the range of the labelings' numbers.
  std::array<Index, 4> drawn_for{};
  std::vector<std::uint32_t> words;
};

/// Batches that one test leaves to the next of the analysis, on any thread. Tests of equally many rows meet
/// the same labelings, and drawing those costs more than using them. All tests must have one seed and one
/// number of permutations.
class SpareBatches {
 public:
  LabelBatch take();
  void leave(LabelBatch batch);

 private:
  std::mutex lock_;
  std::vector<LabelBatch> batches_;
};

/// A pooled sample whose kernel has k(x, x) = 1, and a quicker way to its forms than through K.
struct PooledSample {
  /// For each row, whether it came from the first sample.
  std::vector<bool> from_first;
  /// The first labeling of every batch picks all rows.
  std::function<LabelingForms(PickedRows)> forms;
  /// The doubles that `forms` needs for each labeling, which limits the size of a batch.
  Index scratch_per_labeling = 0;
};

/// The permutation p-value of the unbiased MMD^2, by enumeration where there are few labelings. There is none
/// without permutations, or if a sample has fewer than two rows.
///
/// `enough` is the DrawPlan's `enough_reached`. `alone` has one rank and no journal, as in a task.
std::optional<double> pair_p_value(const PooledSample& pooled, const PermutationOptions& options,
                                   Index enough, const Context& alone, SpareBatches* spares = nullptr);

/// The permutation test between two samples of numbers, in any order, under the Gaussian kernel. Each
/// labeling is summarised on the pooled sample's intervals, so it costs O(rows), not O(rows^2).
std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PermutationOptions& options, const Context& alone = {},
                                   SpareBatches* spares = nullptr);

/// The most memory that pair_p_value or line_p_value takes for a pooled sample of so many rows.
Index pair_test_bytes(Index rows, Index permutations);

}  // namespace mmdkit::matching
