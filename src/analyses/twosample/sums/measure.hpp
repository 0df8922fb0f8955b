#pragma once

#include <span>
#include <vector>

#include "analyses/twosample/sums/kernel_sums.hpp"
#include "engine/distance_sample.hpp"
#include "inference/p_value.hpp"

namespace mmdkit {

/// Which statistic the labelings are given.
enum class Contrast {
  /// The unbiased mmd2.
  unbiased,
  /// c'Kc / (c'c)^2, where c is the 0/1 label less its stratum's mean. With one stratum that is mmd2_biased.
  /// Strata need it, since the pooled mmd2 can be blind to an effect within them.
  centred,
};

inline Contrast default_contrast(const Design& design) {
  return design.has_strata() ? Contrast::centred : Contrast::unbiased;
}

/// What one kernel says of two samples.
struct Measurement {
  Estimate estimate;
  /// Empty without labelings.
  NullDraws draws;
  /// For each unit, its sums over the other units of X and of Y, and its kernel value with itself. Only kept
  /// when a single kernel is measured.
  std::vector<double> with_x;
  std::vector<double> with_y;
  std::vector<double> with_self;
};

struct MeasureRequest {
  const Design& design;
  const Labelings& labelings;
  Contrast contrast;
  /// For the interval.
  double alpha;
  /// The labelings' bits for this grid and these ranks, if they are drawn already.
  const LabelBlock* labels = nullptr;
};

/// Collective. The estimates and the permuted statistics of kernels that share the tiles' geometry, from one
/// pass.
std::vector<Measurement> measure(const Context& context, TileSource& tiles, const MeasureRequest& request,
                                 std::span<const PassKernel> kernels);

/// Fills in a measurement's estimates, all but the statistic, from its sums.
void add_estimates(const Design& design, const Kernel& kernel, double alpha, Measurement& result);

/// The rounding error of a permuted statistic, as a share of the sizes of its terms.
inline constexpr double tie_share = 64 * std::numeric_limits<double>::epsilon();

/// Collective. The memory that `measure` takes beside the tiles.
Index measure_bytes(const Context& context, const RowSource& rows, Index labelings, Index kernels);

/// Whether a test is large enough for a rounded kernel to be worth its slightly changed null statistics.
bool may_round(const Design& design, Index labelings);
/// Whether near and typical pairs differ by enough of the kernel's 22 bits. Rounding never harms the level,
/// since it is blind to the labels, but it would cost power if the kernel's values were all alike.
bool rounds_well(const Kernel& kernel, DistanceSample& sample);
/// The rows of a sample that is taken only to answer that.
inline constexpr Index rounding_probe_rows = 144;

}  // namespace mmdkit
