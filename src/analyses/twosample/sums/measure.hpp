#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "analyses/twosample/sums/kernel_sums.hpp"
#include "analyses/twosample/sums/label_block.hpp"
#include "engine/distance_sample.hpp"
#include "inference/contrast.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::twosample {

struct MeasureRequest {
  const Design& design;
  const Labelings& labelings;
  /// The level of the interval.
  double alpha;
  Contrast contrast = default_contrast(design);
  /// Batches of the labelings that are drawn already, for this grid and these ranks.
  std::span<const LabelBlock> drawn;
  /// Whether to find `share_upper`.
  bool bounds_share = false;
  /// Whether the sums of units may stay with the ranks that made them. Landmarks leave them there in any
  /// case.
  bool may_distribute = false;

  [[nodiscard]] bool is_distributed() const { return may_distribute && !design.has_subjects(); }
};

/// Collective. The estimates and the permuted statistics of kernels that share the tiles' geometry, from one
/// pass for each batch of labelings. The sums of units are only kept for a single kernel.
std::vector<Measurement> measure(const Context& context, TileSource& tiles, const MeasureRequest& request,
                                 std::span<const PassKernel> kernels);

/// The estimate from sums that were had in any way.
Measurement measurement_of(const MeasureRequest& request, const Kernel& kernel, const KernelSums& sums,
                           bool only_kernel = true);

/// A contrast of one kernel under any labeling s, given s'Ks and the sum of `per_row` over the marked rows.
struct PermutedContrast : Quadratic {
  PermutedContrast(Contrast contrast, const Design& design, const Kernel& kernel, const KernelSums& sums);

  [[nodiscard]] double operator()(double form, double marked_sum) const {
    return marked_sum + (form_factor * form + constant);
  }
  /// The bound on its rounding error, from the figures of the observed labeling.
  [[nodiscard]] double tolerance(double form, double marked_sum) const {
    return relative_rounding *
           (std::abs(form_factor * form) + std::abs(marked_sum) + std::abs(constant) + cancelled);
  }

  /// The kernel's cancelled_size.
  double cancelled;
  /// The row that `per_row` starts at.
  Index first_row;
};

/// Measures some kernels of one geometry, of which the first has the given number among all.
using MeasurePart = std::function<std::vector<Measurement>(std::span<const PassKernel> part, Index first)>;
/// The measurements of any kernels, in their order, from one call for each geometry.
std::vector<Measurement> by_geometry(std::span<const PassKernel> kernels, const MeasurePart& measure_part);

/// What a design with strata or pairs needs beside the sums of its units.
struct WithinSubgroups {
  /// Only read with strata.
  double statistic = 0.0;
  /// Without them the sizes stay unknown.
  std::optional<Subgroups::Terms> terms;
  /// The sums of the held units. Without them the share has no bound.
  std::optional<std::vector<UnitSums>> units;
};

/// Fills in a measurement's estimate from its sums, and drops those unless the kernel is the only one.
void add_estimate(const MeasureRequest& request, const Kernel& kernel, bool only_kernel, Measurement& result,
                  const WithinSubgroups& subgroups = {});

/// What a statistic's tolerance must cover beside its terms. In those, values of either sign may cancel, but
/// none is larger than the diagonal.
double cancelled_size(const Kernel& kernel, std::span<const double> with_self, const HeldUnits& held = {});

/// Whether a test is large enough for a rounded kernel to be worth its slightly changed null statistics.
bool may_round(const Design& design, Index labelings);
/// Whether near and typical pairs differ by enough of the kernel's 22 bits. Rounding never harms the level,
/// since it is blind to the labels, but it would cost power if the kernel's values were all alike.
bool rounds_well(const Kernel& kernel, DistanceSample& sample);
/// The rows of a sample that is taken only to answer that.
inline constexpr Index rounding_probe_rows = 144;

}  // namespace mmdkit::twosample
