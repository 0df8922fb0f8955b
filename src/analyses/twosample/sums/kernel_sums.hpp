#pragma once

#include <span>
#include <vector>

#include "engine/pass.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::twosample {

/// A kernel as a test uses it.
struct PassKernel {
  Kernel kernel;
  /// Whether the permuted statistics, the observed one among them, use its values rounded to 22 bits.
  bool rounded = false;
};

/// The row sums that the statistics need of one kernel. K is the kernel between units: each entry of two rows
/// carries both rows' weights, so that adding the rows of a unit gives that unit's figure.
struct KernelSums {
  /// For each row, its sum over the other units of X, over those of Y, and over its own unit.
  std::vector<double> with_x;
  std::vector<double> with_y;
  std::vector<double> with_self;
  /// For each row, its sum over all other units of the kernel that the labelings use. With strata, each term
  /// is weighted by the marked group's fraction of that unit's stratum.
  std::vector<double> for_labelings;
  /// With strata, `for_labelings` of the exact kernel, which the reported statistic uses.
  std::vector<double> with_fractions;
  /// With strata or pairs, the sums that UnitSums names, for each row. The sizes need only their terms, which
  /// may stand in their place.
  std::vector<double> own_subgroup;
  std::vector<double> other_subgroup;
  std::vector<double> with_partner;
  std::optional<Subgroups::Terms> subgroup_terms;
  /// The rows that the vectors cover.
  HeldUnits held;

  /// Derives `for_labelings` from the other sums, for labelings that use the exact kernel.
  void use_exact_kernel(const Design& design);
};

/// A pass over the kernel between the design's units, with each kernel's KernelSums if `with_row_sums`. The
/// design must outlive it.
PassPlan kernel_sums_plan(const Design& design, std::span<const PassKernel> kernels,
                          bool with_row_sums = true);

/// Collective. One kernel's sums from such a pass, gathered on every rank unless they stay `distributed`.
KernelSums take_kernel_sums(const Communicator& comm, const Design& design, PassResult& pass, Index kernel,
                            bool distributed = false);

/// Collective. The memory for such a pass with labelings, and for one kernel's sums.
Index kernel_sums_bytes(const Context& context, const Grid& grid, Index labelings, Index kernels,
                        bool has_subgroups = true, bool distributed = false);

}  // namespace mmdkit::twosample
