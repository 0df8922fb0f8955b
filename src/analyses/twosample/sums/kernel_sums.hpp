#pragma once

#include <span>
#include <vector>

#include "engine/pass.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::twosample {

/// The row sums that the statistics need of one kernel. K is the kernel between units: each entry of two rows
/// carries both rows' weights, so that adding the rows of a unit gives that unit's figure.
struct KernelSums {
  /// For each row, its sum over the other units of X, over those of Y, and over its own unit.
  std::vector<double> with_x;
  std::vector<double> with_y;
  std::vector<double> with_self;
  /// For each row, its sum over all other units. With strata, each term is weighted by the marked group's
  /// fraction of that unit's stratum.
  std::vector<double> with_others;
  /// For each row, its sum over the other units of its stratum.
  std::vector<double> in_stratum;
  /// With strata or pairs, the sums that UnitSums names, for each row. The sizes need only their terms, which
  /// may stand in their place.
  std::vector<double> own_subgroup;
  std::vector<double> other_subgroup;
  std::vector<double> with_partner;
  std::optional<Subgroups::Terms> subgroup_terms;
  /// The rows that the vectors cover.
  HeldUnits held;

  /// Derives `with_others` and `in_stratum`, for a design without strata.
  void pool_groups();
};

/// A pass over the kernel between the design's units, with each kernel's KernelSums if `with_row_sums`. If
/// the pass takes the rows in another `order`, that still has X first. Both must outlive the plan.
PassPlan kernel_sums_plan(const Design& design, std::span<const Kernel> kernels, bool with_row_sums = true,
                          const PackedIndices* order = nullptr);

/// Collective. One kernel's sums from such a pass, in the design's order of the rows, and gathered on every
/// rank unless they stay `distributed`.
KernelSums take_kernel_sums(const Communicator& comm, const Design& design, PassResult& pass, Index kernel,
                            bool distributed = false, const PackedIndices* order = nullptr);

/// How much a test sums, which is known before its plan is.
struct DrawsSize {
  /// The labelings of one batch.
  Index labelings = 0;
  Index kernels = 1;
  Index scales = 0;
  /// Only strata and subjects can make subgroups.
  bool has_subgroups = true;
  bool is_distributed = false;
};

/// Collective. The memory for such a pass with labelings, and for one kernel's sums.
Index kernel_sums_bytes(const Context& context, const Grid& grid, const DrawsSize& size);

}  // namespace mmdkit::twosample
