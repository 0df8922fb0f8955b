#include "analyses/twosample/nulls.hpp"

#include <cmath>

#include "inference/distributions.hpp"
#include "kernel/evaluate.hpp"

namespace mmdkit {
namespace {

void decide(double p_value, double threshold, TestResult& result) {
  result.p_value = std::max(p_value, std::numeric_limits<double>::min());
  result.threshold = threshold;
  result.reject = p_value <= result.alpha;
}

/// The unbiased HSIC of K with itself, as the sum of squares of K after U-centring (Szekely and Rizzo 2014).
/// Unlike the textbook formula that does not cancel when all kernel values are alike.
double self_hsic(const Context& context, const TestProblem& problem, const Kernel& kernel,
                 std::vector<double> row_sums, double total) {
  const auto count = static_cast<double>(row_sums.size());
  std::vector<double>& offsets = row_sums;
  for (double& sum : offsets) sum = (sum - 0.5 * total / (count - 1.0)) / (count - 2.0);

  const PassPlan plan{.name = "gamma", .totals = {1}};
  const Grid grid(problem.rows->rows(), problem.rows->columns());
  const Context rest = context.holding(problem.rows->held_bytes() + pass_bytes(context, grid, plan) +
                                       4 * grid.rows() * Index{sizeof(double)});
  const PassResult sums = run_pass(context, *problem.tiles(rest, kernel.geometry()), plan, [&](TileJob& job) {
    const Tile values = kernel_values(kernel, job.pairs(), job.scratch);
    const MatrixView view = values.view<double>();
    std::array<double, max_tile_side> by_column{};
    for (Index i = 0; i < view.rows; ++i) {
      for (Index j = values.diagonal ? i + 1 : 0; j < view.columns; ++j) {
        const double centred = view(i, j) - offsets[job.rows.begin + i] - offsets[job.columns.begin + j];
        by_column[j] += centred * centred;
      }
    }
    job.add_to_total(0, std::array{std::accumulate(by_column.begin(), by_column.end(), 0.0)});
  });
  return 2.0 * sums.totals[0][0] / (count * (count - 3.0));
}

}  // namespace

void apply_normal_null(TestResult& result) {
  const double error = std::sqrt(result.variance.value_or(0.0));
  const double p_value = error > 0.0              ? normal_tail(result.statistic / error)
                         : result.statistic > 0.0 ? 0.0
                                                  : 1.0;
  decide(p_value, normal_tail_inverse(result.alpha) * error, result);
}

void apply_hoeffding_bound(TestResult& result) {
  const double terms = std::floor(0.5 * static_cast<double>(result.m));
  decide(std::exp(-std::pow(std::max(result.statistic, 0.0), 2) * terms / 8.0),
         std::sqrt(-8.0 * std::log(result.alpha) / terms), result);
}

void apply_mcdiarmid_bound(TestResult& result) {
  result.statistic = std::sqrt(result.mmd2_biased);
  const double unit = std::sqrt(2.0 / static_cast<double>(result.m));
  decide(std::exp(-0.5 * std::pow(std::max(result.statistic / unit - 1.0, 0.0), 2)),
         unit * (1.0 + std::sqrt(-2.0 * std::log(result.alpha))), result);
}

void apply_gamma_null(const Context& context, const TestProblem& problem, const Measurement& found,
                      TestResult& result) {
  const auto m = static_cast<double>(result.m);
  const auto n = static_cast<double>(result.n);
  std::vector<double> row_sums(found.with_x.size());
  std::ranges::transform(found.with_x, found.with_y, row_sums.begin(), std::plus());
  const auto total = [](const std::vector<double>& values) {
    return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
  };
  const double off_diagonal = total(row_sums);
  const double mean = (1.0 / m + 1.0 / n) * (total(found.with_self) - off_diagonal / (m + n - 1.0)) / (m + n);
  const double variance =
      2.0 * self_hsic(context, problem, problem.kernel(found), std::move(row_sums), off_diagonal) *
      (1.0 / (m * (m - 1.0)) + 1.0 / (n * (n - 1.0)) + 2.0 / (m * n));
  const double shape = mean * mean / variance;
  const double scale = variance / mean;
  if (!(mean > 0.0 && shape < 1e20)) {
    context.log->warn(
        "the kernel cannot tell any rows apart, so there is no gamma distribution to fit and p is 1; "
        "check the data and the bandwidth");
    result.p_value = 1.0;
    result.reject = false;
    return;
  }
  result.details = {{"shape", shape}, {"scale", scale}};
  decide(gamma_tail(shape, result.statistic / scale), scale * gamma_tail_inverse(shape, result.alpha),
         result);
}

}  // namespace mmdkit
