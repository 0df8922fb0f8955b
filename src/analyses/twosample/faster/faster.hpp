#pragma once

#include <optional>

#include "analyses/twosample/sums/measure.hpp"

/// The tests for data that are too large for the exact one. Both keep its level.
namespace mmdkit::twosample {

inline bool is_faster_test(const PermutationOptions& options) {
  return options.bins > 0 || options.landmarks > 0;
}

/// Throws a usage error for bins, landmarks, permutations or a level that are out of range, or do not go
/// together.
void validate_permutation_test(const PermutationOptions& options);
/// Throws a usage error for bins or landmarks that do not go with the choice of a test.
void check_faster_test(const TestOptions& options);

/// Why they do not suit a design, with the remedy; nothing if they do.
std::optional<std::string> faster_test_obstacle(const Design& design, const PermutationOptions& options);

/// The labelings of a test: of its units, or with bins of those. The design must outlive them.
class TestLabelings {
 public:
  /// Throws a usage error if there is an obstacle.
  TestLabelings(const Design& design, const PermutationOptions& options, Index permutations,
                Index stop_after = 0);
  TestLabelings(const TestLabelings&) = delete;
  TestLabelings& operator=(const TestLabelings&) = delete;

  const Labelings& operator*() const { return labelings_; }
  const Labelings* operator->() const { return &labelings_; }

 private:
  std::optional<Design> bins_;
  Labelings labelings_;
};

/// Collective. `measure_all` by the faster test that the options name, with labelings from TestLabelings.
/// The context holds the rows.
std::vector<Measurement> measure_faster(const Context& context, const SourcePointer& rows,
                                        const MeasureRequest& request, std::span<const PassKernel> kernels,
                                        const PermutationOptions& options);

/// Each sample is cut into bins of one size. Bins of unequal size could not trade labels at the exact level,
/// so the rows left over keep theirs.
struct Bins {
  Bins(const Design& design, Index wanted)
      : size(design.rows() / wanted), in_x(design.m() / size), in_y((design.rows() - design.m()) / size) {}

  Index size;
  Index in_x;
  Index in_y;
};

/// Collective. The exact estimates, and permuted statistics for labelings of the bins, which the seed fills
/// at random. One pass sums the kernel over each pair of bins, after which a labelling costs O(bins^2).
std::vector<Measurement> measure_in_bins(const Context& context, const SourcePointer& rows,
                                         const MeasureRequest& request, std::span<const PassKernel> kernels,
                                         const PermutationOptions& options);

/// Collective. What `measure` gives for each kernel's Nystrom approximation on R landmarks, in O(N R (d + R +
/// labelings)) time. The landmarks are drawn blind to the groups, so the level stays exact.
std::vector<Measurement> measure_on_landmarks(const Context& context, const SourcePointer& rows,
                                              const MeasureRequest& request,
                                              std::span<const PassKernel> kernels,
                                              const PermutationOptions& options);

/// Collective. The least memory that each of the two takes; for bins, beside the tiles.
Index bins_bytes(const Context& context, const SourceShape& rows, Index kernels,
                 const PermutationOptions& options);
Index landmark_test_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                          const PermutationOptions& options, bool with_unit_sums);

}  // namespace mmdkit::twosample
