#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "analyses/twosample/bins/bins.hpp"
#include "analyses/twosample/sums/kernel_sums.hpp"
#include "analyses/twosample/sums/label_block.hpp"
#include "inference/contrast.hpp"
#include "inference/driver.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::twosample {

struct WantedPairs;

struct MeasureRequest {
  const Design& design;
  const Labelings& labelings;
  /// The level of the interval.
  double alpha;
  Contrast contrast = Contrast::unbiased;
  /// Whether to find `share_upper`.
  bool bounds_share = false;
  /// Whether the sums of units may stay with the ranks that made them. Landmarks leave them there in any
  /// case.
  bool may_distribute = false;
  /// If set, the labelings are those of these bins.
  const Bins* bins = nullptr;
  WantedPairs* wanted = nullptr;

  [[nodiscard]] bool is_distributed() const { return may_distribute && !design.has_subjects(); }
};

/// The kernels of one pass, which share their geometry.
struct KernelList {
  std::vector<Kernel> kernels;
  /// So many of the first give only an estimate.
  Index untested = 0;
  /// The last, a Gaussian one, is also tested at so many narrower scales, which give no estimate.
  Index scales = 0;
  /// The number of the first among all kernels of the analysis.
  Index first = 0;
};

/// The estimates of some kernels, and their contrasts under the request's labelings.
class KernelDraws {
 public:
  virtual ~KernelDraws() = default;

  /// Collective. As in BatchStatistic: the draws of each tested kernel, and then of each scale.
  virtual std::vector<NullDraws> score(const Context& context, Range numbers) = 0;
  /// Collective. Takes all the draws, and hands over the measurements.
  std::vector<Measurement> measure(const Context& context);

  /// The first batch gives each kernel its measurement. The sums of units are only kept for a single kernel.
  std::vector<Measurement> found;
  /// It also gives each row or bin its sum of the last kernel within its stratum. Distributed rows have
  /// theirs on the ranks that hold them.
  std::vector<double> in_stratum;

 protected:
  KernelDraws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request, KernelList list)
      : tiles_(std::move(tiles)), request_(request), list_(std::move(list)) {}

  std::unique_ptr<TileSource> tiles_;
  const MeasureRequest& request_;
  KernelList list_;
};

/// Draws from one pass over the tiles for each batch of labelings of the design's units.
std::unique_ptr<KernelDraws> row_draws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request,
                                       KernelList list);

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

}  // namespace mmdkit::twosample
