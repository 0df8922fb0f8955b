#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/line/pooled_line.hpp"
#include "mmdkit/test.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// Batches of labelings of two plain samples, as the words of PickedRows whose first column picks all rows.
/// The key is the range of their numbers, the smaller sample's size and the pooled size.
using LabelBatches = std::map<std::array<Index, 4>, std::vector<std::uint32_t>>;

/// Batches that one test leaves to the next of the analysis, on any thread. Tests of equally many rows meet
/// the same labelings, and drawing those costs more than using them. All tests must have one seed and one
/// number of permutations.
class SpareBatches {
 public:
  LabelBatches take();
  void leave(LabelBatches batches);

 private:
  std::mutex lock_;
  std::vector<LabelBatches> spare_;
};

/// How one of an analysis's tests of two columns draws.
struct PairDraws {
  const PermutationOptions& options;
  /// It has one rank and no journal, as in a task.
  const Context& alone;
  SpareBatches* spares = nullptr;
  /// As in DrawPlan.
  Index enough_reached = 0;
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
std::optional<double> pair_p_value(const PooledSample& pooled, const PairDraws& draws);

/// The permutation test between two samples of numbers, in any order, under the Gaussian kernel. Each
/// labeling is summarised on the pooled sample's intervals, so it costs O(rows), not O(rows^2).
std::optional<double> line_p_value(std::span<const double> a, std::span<const double> b, double sigma,
                                   const PairDraws& draws);

/// The most memory that pair_p_value or line_p_value takes for a pooled sample of so many rows.
Index pair_test_bytes(Index rows, Index permutations);

}  // namespace mmdkit::matching
