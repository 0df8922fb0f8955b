#pragma once

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit {

inline constexpr Index max_bins = 1024;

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

}  // namespace mmdkit
