#include "analyses/twosample/sums/kernel_sums.hpp"

#include "analyses/twosample/sums/label_block.hpp"

namespace mmdkit::twosample {
namespace {

std::vector<NamedSum> row_sums_of(const Design& design, bool rounded) {
  const auto in_x = [m = design.m()](Index row) { return row < m; };
  std::vector<NamedSum> sums{{"with_x", sum::Weighted{each_row(in_x)}},
                             {"with_y", sum::Weighted{each_row(std::not_fn(in_x))}},
                             {"with_self", sum::OwnUnit()}};
  if (Subgroups::are_needed(design)) {
    // All classes of X come before those of Y, so that most tiles are seen to hold none that is wanted.
    const auto subgroup = [&design](Index row, bool of_x) {
      return design.stratum_of(design.unit_of(row)) + (of_x ? 0 : design.stratum_count());
    };
    const auto own = each_row([=](Index row) { return subgroup(row, in_x(row)); });
    const auto other = each_row([=](Index row) { return subgroup(row, !in_x(row)); });
    sums.push_back({"own_subgroup", sum::InClass{own}});
    sums.push_back({"other_subgroup", sum::InClass{own, other}});
  }
  if (design.has_pairs()) {
    sums.push_back(
        {"with_partner",
         sum::InClass{each_row([&design](Index row) { return design.unit_of(row); }),
                      each_row([&design](Index row) { return design.partner_of(design.unit_of(row)); })}});
  }
  sum::Weighted by_fraction;
  if (design.has_strata()) {
    by_fraction.weights =
        each_row([&design](Index row) { return design.marked_fraction(design.unit_of(row)); });
    sums.push_back({"with_fractions", by_fraction});
  }
  if (rounded) sums.push_back({"for_labelings", by_fraction, /*rounded=*/true});
  return sums;
}

}  // namespace

void KernelSums::use_exact_kernel(const Design& design) {
  for_labelings = design.has_strata() ? with_fractions : with_x;
  if (!design.has_strata()) std::ranges::transform(with_x, with_y, for_labelings.begin(), std::plus());
}

PassPlan kernel_sums_plan(const Design& design, std::span<const PassKernel> kernels, bool with_row_sums) {
  PassPlan plan{.faster_way =
                    "--landmarks 256 takes time in proportion to the rows, and --precision single or more "
                    "ranks also help"};
  for (const auto& [kernel, rounded] : kernels)
    plan.kernels.push_back({kernel, with_row_sums ? row_sums_of(design, rounded) : std::vector<NamedSum>()});
  if (design.has_subjects()) {
    plan.row_weights = each_row([&design](Index row) { return design.weight_of(row); });
    plan.units = each_row([&design](Index row) { return design.unit_of(row); });
  }
  return plan;
}

KernelSums take_kernel_sums(const Communicator& comm, const Design& design, PassResult& pass, Index kernel,
                            bool distributed) {
  const auto take = [&](const std::string& name) {
    if (!pass.sums.contains({kernel, name})) return std::vector<double>();
    return (distributed ? Communicator() : comm).concatenate(pass.take(name, kernel));
  };
  const bool is_rounded = pass.sums.contains({kernel, "for_labelings"});
  KernelSums sums{take("with_x"),         take("with_y"),       take("with_self"),      take("for_labelings"),
                  take("with_fractions"), take("own_subgroup"), take("other_subgroup"), take("with_partner")};
  if (distributed) sums.held = {comm, pass.own_rows};
  if (!is_rounded) sums.use_exact_kernel(design);
  return sums;
}

Index kernel_sums_bytes(const Context& context, const Grid& grid, Index labelings, Index kernels,
                        bool has_subgroups, bool distributed) {
  const PassSize size{kernels * (has_subgroups ? 8 : 5), kernels * labelings,
                      LabelBlock::bytes_per_tile(grid, labelings)};
  const Index vectors_over_rows = has_subgroups ? 20 : 12;
  const Index per_thread = form_scratch_bytes + labelings * Index{sizeof(double)};
  const Index held_rows =
      distributed ? grid.rows_of(grid.largest_block(context.comm.size())).size() : grid.rows();
  return pass_bytes(context, grid, size) + context.comm.max(context.threads) * per_thread +
         LabelWords::dealing_bytes(context, labelings, grid.rows()) +
         (vectors_over_rows * held_rows + 4 * kernels * labelings) * Index{sizeof(double)};
}

}  // namespace mmdkit::twosample
