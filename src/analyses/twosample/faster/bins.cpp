#include <fmt/core.h>

#include <cmath>

#include "analyses/twosample/faster/faster.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "data/sources/views.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/driver.hpp"
#include "kernel/algebra/dense.hpp"

namespace mmdkit::twosample {
namespace {

/// The rows in the order of the pass. They fall into runs: X's bins, what is left of X, Y's bins, and what is
/// left of Y.
struct BinnedRows {
  BinnedRows(const Design& design, const PermutationOptions& options)
      : bins(design, options.bins), order(indices({0, design.rows()})) {
    Stream(options.seed, "bins", 0).shuffle(std::span(order).first(design.m()));
    Stream(options.seed, "bins", 1).shuffle(std::span(order).subspan(design.m()));
    for (Index bin = 0; bin <= bins.in_x; ++bin) starts.push_back(bin * bins.size);
    for (Index bin = 0; bin <= bins.in_y; ++bin) starts.push_back(design.m() + bin * bins.size);
    starts.push_back(design.rows());
    // Files are read fastest in order.
    for (Index run = 0; run < runs(); ++run)
      std::sort(order.begin() + starts[run], order.begin() + starts[run + 1]);
  }

  [[nodiscard]] Index runs() const { return std::ssize(starts) - 1; }

  [[nodiscard]] bool labelled_x(const LabelBits& labels, Index run) const {
    if (run == bins.in_x || run == runs() - 1) return run == bins.in_x;
    return labels[run < bins.in_x ? run : run - 1];
  }

  [[nodiscard]] std::vector<double> in_input_order(std::span<const double> values) const {
    std::vector<double> ordered(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) ordered[order[i]] = values[i];
    return ordered;
  }

  Bins bins;
  std::vector<Index> order;
  std::vector<Index> starts;
};

/// The kernel summed over each pair of runs.
struct RunSums {
  /// The pass met each pair of rows once, in either order.
  RunSums(const BinnedRows& rows, std::span<const double> halves, std::span<const double> diagonal)
      : distinct(padded_zeros(rows.runs(), rows.runs())), self(rows.runs()) {
    const Index count = rows.runs();
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b < count; ++b) distinct(a, b) = halves[a * count + b] + halves[b * count + a];
      self[a] =
          std::accumulate(diagonal.begin() + rows.starts[a], diagonal.begin() + rows.starts[a + 1], 0.0);
    }
  }

  [[nodiscard]] GroupSums by_group(const Design& design, const BinnedRows& rows,
                                   const LabelBits& labels) const {
    std::vector<double> in_x(distinct.columns());
    std::vector<double> in_y(distinct.columns());
    for (Index run = 0; run < rows.runs(); ++run) (rows.labelled_x(labels, run) ? in_x : in_y)[run] = 1.0;
    std::vector<double> to_x(rows.runs());
    std::vector<double> to_y(rows.runs());
    multiply_vector(distinct.view(), in_x.data(), to_x.data());
    multiply_vector(distinct.view(), in_y.data(), to_y.data());
    const auto over = [](const std::vector<double>& marks, const std::vector<double>& sums) {
      return static_cast<double>(std::inner_product(sums.begin(), sums.end(), marks.begin(), 0.0L));
    };
    return {static_cast<double>(design.m_units()),
            static_cast<double>(design.n_units()),
            over(in_x, to_x),
            over(in_y, to_y),
            over(in_x, to_y),
            over(in_x, self),
            over(in_y, self)};
  }

  [[nodiscard]] double tolerance(const MeasureRequest& request) const {
    double size = request.contrast == Contrast::unbiased ? 0.0 : std::abs(total(self));
    for (const double sum : distinct.values()) size += std::abs(sum);
    return 4.0 * relative_rounding * size / std::pow(static_cast<double>(request.design.rows()), 2);
  }

  Matrix distinct;
  /// The sum of the diagonal in each run.
  std::vector<double> self;
};

}  // namespace

std::vector<Measurement> measure_in_bins(const Context& context, const SourcePointer& rows,
                                         const MeasureRequest& request, std::span<const PassKernel> kernels,
                                         const PermutationOptions& options) {
  const Design& design = request.design;
  const BinnedRows binned(design, options);
  return by_geometry(kernels, [&](std::span<const PassKernel> part, Index first) {
    std::vector<PassKernel> exact(part.begin(), part.end());
    for (PassKernel& kernel : exact) kernel.rounded = false;
    PassPlan plan = kernel_sums_plan(design, exact);
    plan.key = fmt::format("bins/{}", first);
    for (SumsOfKernel& kernel : plan.kernels)
      kernel.sums.push_back({"bin pairs", sum::BinPairs{binned.starts}});
    const Context rest = context.holding(bins_bytes(context, rows->shape(), std::ssize(kernels), options));
    const Metric metric = make_metric(context, *rows, part.front().kernel.geometry(), options.precision);
    PassResult pass = run_pass(context, *row_tiles(rest, select_rows(rows, binned.order), metric), plan);

    std::vector<Measurement> results;
    std::vector<RunSums> run_sums;
    std::vector<double> tolerances;
    for (Index k = 0; k < std::ssize(part); ++k) {
      KernelSums sums = take_kernel_sums(context.comm, design, pass, k);
      run_sums.emplace_back(binned, pass.take("bin pairs", k), sums.with_self);
      for (std::vector<double>* list : {&sums.with_x, &sums.with_y, &sums.with_self})
        *list = binned.in_input_order(*list);
      tolerances.push_back(run_sums.back().tolerance(request) +
                           relative_rounding * cancelled_size(part[k].kernel, sums.with_self));
      results.push_back(measurement_of(request, part[k].kernel, sums, kernels.size() == 1));
    }
    const auto score = [&](Index number, std::vector<double>& statistics) {
      const LabelBits labels = request.labelings.draw(number);
      for (const RunSums& sums : run_sums) {
        const GroupSums groups = sums.by_group(design, binned, labels);
        statistics.push_back(request.contrast == Contrast::unbiased ? groups.mmd2() : groups.mmd2_biased());
      }
    };
    std::vector<NullDraws> draws =
        draw_null(context.within(plan.key + '/'), request.labelings, draw_by_draw(tolerances, score));
    for (std::size_t k = 0; k < part.size(); ++k) results[k].draws = std::move(draws[k]);
    return results;
  });
}

Index bins_bytes(const Context& context, const SourceShape& rows, Index kernels,
                 const PermutationOptions& options) {
  constexpr Index vectors_over_rows = 10;
  const Index runs = rows.rows / std::max<Index>(1, rows.rows / options.bins) + 2;
  const Index numbers =
      vectors_over_rows * rows.rows + (kernels + 1) * (runs * runs + 3 * (options.permutations + 1));
  return pass_bytes(context, Grid(rows.rows, rows.columns), {3 * kernels, kernels * runs * runs}) +
         numbers * Index{sizeof(double)};
}

}  // namespace mmdkit::twosample
