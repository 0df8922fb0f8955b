#pragma once

#include <span>
#include <vector>

#include "analyses/twosample/sums/label_block.hpp"
#include "engine/pass.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit {

/// A kernel as the pass uses it.
struct PassKernel {
  Kernel kernel;
  /// Whether the permuted statistics, the observed one among them, use its values rounded to 22 bits.
  bool rounded = false;
};

/// All that the statistics need of one kernel. K is the kernel between units: each entry of two rows carries
/// both rows' weights, so that adding the rows of a unit gives that unit's figure.
struct KernelSums {
  /// For each row, its sum over the other units of X, over those of Y, and over its own unit.
  std::vector<double> with_x;
  std::vector<double> with_y;
  std::vector<double> with_self;
  /// For each row, its sum over all other units of the kernel that the labelings use. With strata, each term
  /// is weighted by the marked group's share of that unit's stratum.
  std::vector<double> for_labelings;
  /// With strata, the same of the exact kernel, which the reported statistic uses.
  std::vector<double> with_shares;
  /// For each labelling s, the sum of s_i K_ij s_j over pairs of distinct units, in both orders.
  std::vector<double> forms;
  /// With strata or pairs, those of UnitSums for each row. The sizes need only their terms, which may stand
  /// in their place.
  std::vector<double> own_cell;
  std::vector<double> other_cell;
  std::vector<double> with_partner;
  std::optional<DesignCells::Terms> cell_terms;
  /// The rows that the vectors cover.
  HeldUnits held;
};

/// One pass that serves several kernels of one geometry, sharing the distances and the labelings.
class KernelSumsPass {
 public:
  /// Collective. `name` is the key in the journal.
  KernelSumsPass(const Context& context, TileSource& tiles, const Design& design, const LabelBlock& labels,
                 Index labelings, std::span<const PassKernel> kernels, const std::string& name);

  /// Collective. Gathers one kernel's sums on every rank, unless they stay `spread`. Call it once for each.
  KernelSums take(const Communicator& comm, Index kernel, bool spread = false);

  /// Collective. The memory for the pass, the labelings and one kernel's gathered sums.
  static Index bytes(const Context& context, const Grid& grid, Index labelings, Index kernels,
                     bool has_cells = true, bool spread = false);

 private:
  const Design& design_;
  std::span<const PassKernel> kernels_;
  PassResult result_;
};

}  // namespace mmdkit
