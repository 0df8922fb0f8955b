#include "analyses/twosample/sums/kernel_sums.hpp"

#include "analyses/twosample/sums/label_block.hpp"

namespace mmdkit::twosample {
namespace {

/// Gives each row of the pass a figure of the design's row that stands there.
template <typename OfRow>
RowValues in_order(const PackedIndices* order, OfRow of_row) {
  return each_row([=](Index place) { return of_row(order != nullptr ? (*order)[place] : place); });
}

std::vector<NamedSum> row_sums_of(const Design& design, const PackedIndices* order) {
  const auto in_x = [m = design.m()](Index row) { return row < m; };
  const auto unit_of = [&design](Index row) { return design.unit_of(row); };
  std::vector<NamedSum> sums{{"with_x", sum::Weighted{each_row(in_x)}},
                             {"with_y", sum::Weighted{each_row(std::not_fn(in_x))}},
                             {"with_self", sum::OwnUnit()}};
  if (Subgroups::are_needed(design)) {
    // All classes of X come before those of Y, so that most tiles are seen to hold none that is wanted.
    const auto subgroup = [&design](Index row, bool of_x) {
      return design.stratum_of(design.unit_of(row)) + (of_x ? 0 : design.stratum_count());
    };
    const auto own = in_order(order, [=](Index row) { return subgroup(row, in_x(row)); });
    const auto other = in_order(order, [=](Index row) { return subgroup(row, !in_x(row)); });
    sums.push_back({"own_subgroup", sum::InClass{own}});
    sums.push_back({"other_subgroup", sum::InClass{own, other}});
  }
  if (design.has_pairs()) {
    const auto partner_of = [&design](Index row) { return design.partner_of(design.unit_of(row)); };
    sums.push_back({"with_partner", sum::InClass{in_order(order, unit_of), in_order(order, partner_of)}});
  }
  if (design.has_strata()) {
    const auto fraction_of = [&design](Index row) { return design.marked_fraction(design.unit_of(row)); };
    sums.push_back({"with_fractions", sum::Weighted{in_order(order, fraction_of)}});
  }
  return sums;
}

/// Collective. Each rank brings the values of a run of places, and gets those of the rows `wanted`.
std::vector<double> in_design_order(const Communicator& comm, const std::vector<double>& own,
                                    const PackedIndices& order, Range wanted) {
  std::vector<double> values(wanted.size());
  Index place = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::vector<double> part = rank == comm.rank() ? own : std::vector<double>();
    comm.broadcast(part, rank);
    for (const double value : part) {
      if (const Index row = order[place++]; wanted.contains(row)) values[row - wanted.begin] = value;
    }
  }
  return values;
}

std::vector<double> added(std::vector<double> first, std::span<const double> second) {
  std::ranges::transform(first, second, first.begin(), std::plus());
  return first;
}

}  // namespace

void KernelSums::pool_groups() { in_stratum = with_others = added(with_x, with_y); }

PassPlan kernel_sums_plan(const Design& design, std::span<const Kernel> kernels, bool with_row_sums,
                          const PackedIndices* order) {
  PassPlan plan{.faster_way =
                    "--landmarks 256 takes time in proportion to the rows, and --precision single or more "
                    "ranks also help"};
  for (const Kernel& kernel : kernels)
    plan.kernels.push_back({kernel, with_row_sums ? row_sums_of(design, order) : std::vector<NamedSum>()});
  if (design.has_subjects()) {
    plan.row_weights = in_order(order, [&design](Index row) { return design.weight_of(row); });
    plan.units = in_order(order, [&design](Index row) { return design.unit_of(row); });
  }
  return plan;
}

KernelSums take_kernel_sums(const Communicator& comm, const Design& design, PassResult& pass, Index kernel,
                            bool distributed, const PackedIndices* order) {
  const auto take = [&](const std::string& name) {
    if (!pass.sums.contains({kernel, name})) return std::vector<double>();
    if (order == nullptr) return (distributed ? Communicator() : comm).concatenate(pass.take(name, kernel));
    return in_design_order(comm, pass.take(name, kernel), *order,
                           distributed ? pass.own_rows : Range{0, design.rows()});
  };
  KernelSums sums{
      take("with_x"),       take("with_y"),         take("with_self"),   take("with_fractions"), {},
      take("own_subgroup"), take("other_subgroup"), take("with_partner")};
  if (distributed) sums.held = {comm, pass.own_rows};
  if (design.has_strata()) {
    sums.in_stratum = added(sums.own_subgroup, sums.other_subgroup);
  } else {
    sums.pool_groups();
  }
  return sums;
}

Index kernel_sums_bytes(const Context& context, const Grid& grid, const DrawsSize& size) {
  const Index kernels = size.kernels + size.scales;
  const Index labelings = size.labelings;
  const PassSize pass{kernels * (size.has_subgroups ? 7 : 3), kernels * labelings,
                      LabelBlock::bytes_per_tile(grid, labelings)};
  const Index vectors_over_rows = (size.has_subgroups ? 20 : 12) + kernels;
  const Index per_thread = form_scratch_bytes + labelings * Index{sizeof(double)};
  const Index held_rows =
      size.is_distributed ? grid.rows_of(grid.largest_block(context.comm.size())).size() : grid.rows();
  return pass_bytes(context, grid, pass) + context.comm.max(context.threads) * per_thread +
         LabelWords::dealing_bytes(context, labelings, grid.rows()) +
         (vectors_over_rows * held_rows + 4 * kernels * labelings) * Index{sizeof(double)};
}

}  // namespace mmdkit::twosample
