#include "analyses/twosample/bins/bin_draws.hpp"

#include <fmt/core.h>

#include "analyses/twosample/bins/bin_table.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index sum_bytes = sizeof(double);

class BinDraws final : public KernelDraws {
 public:
  BinDraws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request, KernelList list,
           Index scales_in_pass)
      : KernelDraws(std::move(tiles), request, std::move(list)),
        bins_(*request.bins),
        scales_in_pass_(scales_in_pass) {}

  std::vector<NullDraws> score(const Context& context, Range numbers) override {
    const std::string key = fmt::format("bins/{}", list_.first);
    if (numbers.begin == 0) {
      for (const Range scales : runs_of({0, 1 + list_.scales}, scales_in_pass_))
        sum_pairs(context, key, scales);
      tiles_.reset();
    }
    const LabelBlock labels(context, BinTable::grid_of(bins_), request_.labelings, numbers);
    std::vector<NullDraws> all;
    for (BinTable& table : tables_) {
      all.push_back(table.score(context, labels, fmt::format("{}/forms {}", key, all.size())));
      all.back().tolerance += relative_rounding * cancelled_[all.size() - 1];
    }
    return all;
  }

 private:
  /// Collective. One pass, for some scales of the last kernel. The first pass also has all else.
  void sum_pairs(const Context& context, const std::string& key, Range scales) {
    const Design& design = request_.design;
    const Index last = std::ssize(list_.kernels) - 1;
    const bool is_first = scales.begin == 0;
    const Range tested{is_first ? list_.untested : last, last + 1};
    const auto scales_of = [&](Index k) { return k == last ? scales : Range{0, 1}; };
    const auto name_of = [&](Index k) {
      return scales_of(k).end == 1 ? "bin pairs" : fmt::format("bin pairs up to scale {}", scales.end - 1);
    };
    PassPlan plan = kernel_sums_plan(design, list_.kernels, is_first, &bins_.order);
    plan.key = is_first ? key : fmt::format("{}/from scale {}", key, scales.begin);
    for (Index k = tested.begin; k < tested.end; ++k) {
      std::vector<NamedSum>& sums = plan.kernels[k].sums;
      sums.insert(sums.begin(), {name_of(k), sum::BinPairs{bins_.starts, scales_of(k)}});
    }
    PassResult pass = run_pass(context, *tiles_, plan);

    for (Index k = 0; k <= last; ++k) {
      std::vector<double> selves;
      if (is_first) selves = take_estimate(context, pass, k);
      if (!tested.contains(k)) continue;
      const std::vector<double> halves = pass.take(name_of(k), k);
      for (Index scale = 0; scale < scales_of(k).size(); ++scale) {
        const bool is_own = is_first && scale == 0;
        tables_.emplace_back(design, bins_, table_of(halves, scale), selves,
                             is_own ? found[k].estimate.statistic : 0.0);
        if (is_own) in_stratum = tables_.back().in_stratum();
      }
    }
    cancelled_.resize(tables_.size());
  }

  /// Collective. Adds a kernel's measurement. Returns each bin's sum of the diagonal, if the contrast has
  /// that.
  std::vector<double> take_estimate(const Context& context, PassResult& pass, Index k) {
    const Design& design = request_.design;
    const bool is_unbiased = request_.contrast == Contrast::unbiased;
    const KernelSums sums = take_kernel_sums(context.comm, design, pass, k,
                                             request_.is_distributed() && is_unbiased, &bins_.order);
    found.push_back(measurement_of(request_, list_.kernels[k], sums, list_.kernels.size() == 1));
    if (k >= list_.untested)
      cancelled_.push_back(cancelled_size(list_.kernels[k], sums.with_self, sums.held));
    if (is_unbiased) return {};
    std::vector<double> selves(bins_.count());
    for (Index row = 0; row < design.rows(); ++row)
      selves[bins_.of_unit[design.unit_of(row)]] += sums.with_self[row];
    return selves;
  }

  /// The pass met each pair of rows once, in either order.
  [[nodiscard]] Matrix table_of(std::span<const double> lists, Index number) const {
    const Index count = bins_.count();
    const MatrixView halves{&lists[number * count * count], count, count, count};
    Matrix sums(count, count);
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b < count; ++b) sums(a, b) = halves(a, b) + halves(b, a);
    }
    return sums;
  }

  const Bins& bins_;
  Index scales_in_pass_;
  std::vector<BinTable> tables_;
  /// Each table's cancelled_size.
  std::vector<double> cancelled_;
};

}  // namespace

std::unique_ptr<KernelDraws> bin_draws(std::unique_ptr<TileSource> tiles, const MeasureRequest& request,
                                       KernelList list, Index scales_in_pass) {
  return std::make_unique<BinDraws>(std::move(tiles), request, std::move(list), scales_in_pass);
}

NullDraws draws_from_table(const Context& context, const MeasureRequest& request, Matrix sums,
                           std::span<const double> selves, double statistic) {
  BinTable table(request.design, *request.bins, std::move(sums), selves, statistic);
  const auto score = [&](const Context& team, Range numbers) {
    const LabelBlock labels(team, BinTable::grid_of(*request.bins), request.labelings, numbers);
    return std::vector{table.score(team, labels, "forms")};
  };
  return std::move(draw_null(context, request.labelings, {score}).front());
}

Index bin_pairs_bytes(Index bins) { return bins * bins * (ExactSums::bytes_per_sum + sum_bytes); }

Index bin_draws_bytes(const Context& context, const Grid& grid, const DrawsSize& size, Index bins) {
  const Index tables = size.kernels + size.scales;
  // The order of the rows is made as a plain list.
  const Index order_bytes = 2 * grid.rows() * Index{sizeof(Index)};
  return kernel_sums_bytes(context, grid, {0, size.kernels, 0, size.has_subgroups, size.is_distributed}) +
         kernel_sums_bytes(context, Grid(bins, 1), {size.labelings}) + order_bytes +
         (size.kernels + 1) * bin_pairs_bytes(bins) +
         tables * ((size.has_subgroups ? 2 : 1) * bins * bins + 4 * size.labelings) * sum_bytes;
}

}  // namespace mmdkit::twosample
