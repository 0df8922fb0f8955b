// The estimators of MMD^2. With h((x, y), (x', y')) = k(x, x') + k(y, y') - k(x, y') - k(x', y):
//
// - paired is the mean of h over all pairs of distinct (x_i, y_i), in O(N^2 d);
// - linear is its mean over disjoint pairs, after a seeded shuffle of each sample, in O(N d).
//
// Under the permutation null, both trade x_i and y_i within pairs.

#include <array>
#include <cmath>
#include <numbers>

#include "analyses/twosample/core_terms.hpp"
#include "analyses/twosample/measure_rows.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "analyses/twosample/views/separability.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "inference/distributions.hpp"
#include "inference/label_statistic.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::twosample {
namespace {

Kernel settled_kernel(const TestProblem& problem, const Measurement& found) {
  return contrast_kernel(problem.options.kernel, found.estimate.kernel.bandwidth);
}

/// Collective.
Measurement measure_problem(const Context& context, const TestProblem& problem, const MeasureRequest& request,
                            const KernelPlan& plan) {
  Measurement found =
      std::move(measure_rows(context, problem.pooled, request, plan, problem.options).front());
  if (const auto doubt = rounding_doubt(found, problem.options.precision); doubt && problem.in_full)
    context.log->warn(*doubt);
  return found;
}

/// For the nulls that need no permutations (Gretton et al. 2012). Each completes a result that has its sizes,
/// its estimate and its level.
void set_outcome(double p_value, std::optional<double> threshold, TestResult& result) {
  result.p_value = std::max(p_value, std::numeric_limits<double>::min());
  result.threshold = threshold;
  result.reject = rejects(p_value, result.alpha);
}

/// The unbiased HSIC of K with itself, as the sum of squares of K after U-centring (Szekely and Rizzo 2014).
/// Unlike the textbook formula that does not cancel when all kernel values are alike.
double self_hsic(const Context& context, const TestProblem& problem, const Kernel& kernel,
                 std::vector<double> row_sums, double off_diagonal) {
  const auto count = static_cast<double>(row_sums.size());
  std::vector<double>& offsets = row_sums;
  for (double& sum : offsets) sum = (sum - 0.5 * off_diagonal / (count - 1.0)) / (count - 2.0);

  const Grid grid(problem.rows->rows(), problem.rows->columns());
  const Context rest =
      context.holding(problem.pooled.held_bytes() + pass_bytes(context, grid, {.totals = 1}) +
                      4 * grid.rows() * Index{sizeof(double)});
  const PassPlan plan{"gamma", {{kernel, {{"squares", sum::CentredSquares{offsets}}}}}};
  const double squares =
      run_pass(context, *problem.pooled.tiles(rest, kernel.geometry()).tiles, plan).take("squares").front();
  return 2.0 * squares / (count * (count - 3.0));
}

/// The statistic over the root of its variance, taken as standard normal.
void apply_normal_null(TestResult& result) {
  const double error = std::sqrt(result.variance.value_or(0.0));
  const double p_value = error > 0.0              ? normal_tail(result.statistic / error)
                         : result.statistic > 0.0 ? 0.0
                                                  : 1.0;
  set_outcome(p_value, normal_tail_inverse(result.alpha) * error, result);
}

/// P(statistic > t) <= exp(-t^2 floor(m / 2) / 8), for an unbiased estimator and a kernel within [0, 1].
void apply_hoeffding_bound(TestResult& result) {
  const double terms = std::floor(0.5 * static_cast<double>(result.m));
  set_outcome(std::exp(-std::pow(std::max(result.statistic, 0.0), 2) * terms / 8.0),
              std::sqrt(-8.0 * std::log(result.alpha) / terms), result);
}

/// P(MMD_b > sqrt(2 / m) (1 + t)) <= exp(-t^2 / 2) for such a kernel. The statistic becomes MMD_b, the root
/// of mmd2_biased.
void apply_mcdiarmid_bound(TestResult& result) {
  result.statistic = std::sqrt(result.mmd2_biased);
  const double unit = std::sqrt(2.0 / static_cast<double>(result.m));
  set_outcome(std::exp(-0.5 * std::pow(std::max(result.statistic / unit - 1.0, 0.0), 2)),
              unit * (1.0 + std::sqrt(-2.0 * std::log(result.alpha))), result);
}

/// Collective. The gamma distribution with the null mean and variance of mmd2_biased. It takes one more pass.
void apply_gamma_null(const Context& context, const TestProblem& problem, const Measurement& found,
                      TestResult& result) {
  const auto m = static_cast<double>(result.m);
  const auto n = static_cast<double>(result.n);
  std::vector<double> row_sums(found.with_x.size());
  std::ranges::transform(found.with_x, found.with_y, row_sums.begin(), std::plus());

  const double off_diagonal = total(row_sums);
  const double mean = (1.0 / m + 1.0 / n) * (total(found.with_self) - off_diagonal / (m + n - 1.0)) / (m + n);
  const double variance =
      2.0 * self_hsic(context, problem, settled_kernel(problem, found), std::move(row_sums), off_diagonal) *
      (1.0 / (m * (m - 1.0)) + 1.0 / (n * (n - 1.0)) + 2.0 / (m * n));
  if (!std::isfinite(variance)) throw kernel_overflow_error(result.kernel.name);
  const double shape = mean * mean / variance;
  const double scale = variance / mean;
  if (!(mean > 0.0 && shape < 1e20)) {
    context.log->warn(
        "the kernel cannot tell any rows apart, so there is no gamma distribution to fit and p is 1; "
        "check the data and the bandwidth");
    return set_outcome(1.0, {}, result);
  }
  result.details = {{"shape", shape}, {"scale", scale}};
  set_outcome(gamma_tail(shape, result.statistic / scale), scale * gamma_tail_inverse(shape, result.alpha),
              result);
}

/// Unit i of X may only trade places with unit i of Y.
Design swap_design(Index pairs) {
  Factor partners{.levels = std::vector<std::string>(pairs)};
  for (Index row = 0; row < 2 * pairs; ++row) partners.codes.push_back(row % pairs);
  return {pairs, pairs, {}, partners};
}

Index permutations_of(const TestOptions& options) {
  return null_of(options) == Null::permutation ? options.permutations : 0;
}

TestResult start_result(const TestProblem& problem, const Estimate& estimate) {
  return {problem.design.sizes(problem.rows->columns()), estimate, {.alpha = problem.options.alpha}};
}

/// Makes the statistic the terms' mean, with the variance `factor` times their mean squared deviation.
void set_mean(std::span<const double> terms, double factor, TestResult& result) {
  const auto count = static_cast<double>(terms.size());
  result.statistic = total(terms) / count;
  long double squares = 0.0L;
  for (const double term : terms)
    squares += static_cast<long double>(term - result.statistic) * (term - result.statistic);
  result.variance = factor * static_cast<double>(squares) / count;
  if (!std::isfinite(*result.variance)) throw kernel_overflow_error(result.kernel.name);
  if (squares > 0.0L && !std::isnormal(*result.variance)) {
    throw input_error(
        "the values of the {} kernel are so small that their squares are lost; scale the data up, as with "
        "--transform zscore",
        result.kernel.name);
  }
  result.interval = normal_interval(result.statistic, *result.variance, result.alpha);
}

TestResult whole_sample_test(const Context& context, const TestProblem& problem) {
  const Design& design = problem.design;
  const TestOptions& options = problem.options;
  const KernelPlan plan(options.kernel, views_of(options));
  PermutationOptions draws = options;
  draws.permutations = permutations_of(options);
  const TestLabelings labelings(design, plan, draws, problem.enough_reached);
  MeasureRequest request{.design = design,
                         .labelings = *labelings,
                         .alpha = options.alpha,
                         .bounds_share = problem.in_full,
                         .may_distribute = null_of(options) != Null::gamma,
                         .bins = labelings.bins()};
  if (estimator_of(options) == Estimator::biased) request.contrast = Contrast::centred;
  WantedPairs scored;
  if (problem.in_full && plan.views().are_several() && draws.permutations > 0) {
    scored.rows = separability_rows(design, problem.rows->shape(), options.seed);
    request.wanted = &scored;
  }
  Measurement found = measure_problem(context, problem, request, plan);

  TestResult result = start_result(problem, found.estimate);
  conclude(*labelings, found.deciding_draws(), *context.log, result);
  result.bins = labelings.permuted_bins();
  result.views = found.views;
  if (!found.views.empty()) {
    // The threshold and the null statistics are those of the view that `statistic` belongs to.
    if (result.threshold) result.threshold = found.draws.threshold(options.alpha);
    result.null_statistics = found.draws.permuted();
  } else if (result.p_value) {
    result.views = {{ViewKind::kernel,
                     result.kernel.bandwidth,
                     {},
                     {},
                     found.draws.tally(*labelings).z(),
                     *result.p_value}};
  }
  if (null_of(options) == Null::gamma) apply_gamma_null(context, problem, found, result);
  if (problem.in_full && (!found.views.empty() || options.margin))
    result.separability = separability(context, problem.pooled, design, options.kernel, found.views,
                                       options.seed, scored.known);
  result.equivalence = judge_margin({&found, 1}, options.margin, options.alpha);
  allow_for_separability(result.equivalence, result.separability, result.reject.value_or(false));
  result.row_sums_x = std::move(found.with_x);
  result.row_sums_y = std::move(found.with_y);
  return result;
}

/// For each i, the mean of h over the other pairs: from the row sums, less the term of pair i with itself.
std::vector<double> paired_row_means(const Context& context, const TestProblem& problem,
                                     const Measurement& found) {
  const Index m = problem.design.m();
  std::vector<Quadruple> with_itself;
  for (Index i = 0; i < m; ++i) with_itself.push_back({i, i, m + i, m + i});
  std::vector<double> means = core_terms(context, *problem.rows, settled_kernel(problem, found), with_itself);
  for (Index i = 0; i < m; ++i) {
    const double from_x = found.with_x[i] - found.with_y[i] + found.with_self[i];
    const double from_y = found.with_y[m + i] - found.with_x[m + i] + found.with_self[m + i];
    means[i] = (from_x + from_y - means[i]) / static_cast<double>(m - 1);
  }
  return means;
}

TestResult paired_test(const Context& context, const TestProblem& problem) {
  const auto m = static_cast<double>(problem.design.m());
  const bool swaps = null_of(problem.options) == Null::permutation;
  const Design design = swaps ? swap_design(problem.design.m()) : problem.design;
  const Labelings labelings(design, permutations_of(problem.options), problem.options.seed);
  Measurement found =
      measure_problem(context, problem, {design, labelings, problem.options.alpha, Contrast::unbiased},
                      KernelPlan(problem.options.kernel));
  // The pairs are only those of the rows' order, and no part of the design.
  set_effect_size(found.groups, found.estimate);
  TestResult result = start_result(problem, found.estimate);
  set_mean(paired_row_means(context, problem, found), 4.0 / m, result);

  // Swaps change both estimators only through the sum of K between the samples, so one is affine in the
  // other.
  const double slope = 2.0 * m / (2.0 * m - 1.0);
  const double observed = labelings.count > 0 ? found.draws.statistics.front() : 0.0;
  for (double& draw : found.draws.statistics) draw = result.statistic + slope * (draw - observed);
  found.draws.tolerance *= slope;
  conclude(labelings, found.draws, *context.log, result);
  result.row_sums_x = std::move(found.with_x);
  result.row_sums_y = std::move(found.with_y);
  return result;
}

std::vector<Quadruple> disjoint_quadruples(Index m, std::uint64_t seed) {
  std::array sides{indices({0, m}), indices({m, 2 * m})};
  for (const int side : {0, 1}) Stream(seed, "linear estimator", side).shuffle(std::span(sides[side]));
  std::vector<Quadruple> quadruples;
  for (Index i = 0; i + 1 < m; i += 2)
    quadruples.push_back({sides[0][i], sides[0][i + 1], sides[1][i], sides[1][i + 1]});
  return quadruples;
}

/// Trading the first x of a term for its first y changes the term's sign.
LabelStatistic mean_with_signs(const std::vector<double>& terms) {
  const auto count = static_cast<double>(terms.size());
  double size = 0.0;
  for (const double term : terms) size += std::abs(term) / count;
  const auto score = [&terms, count](Sides in_x) {
    long double sum = 0.0L;
    for (std::size_t i = 0; i < terms.size(); ++i) sum += (2.0 * in_x[i] - 1.0) * terms[i];
    return static_cast<double>(sum) / count;
  };
  return {score, 1e-13 * size};
}

TestResult linear_test(const Context& context, const TestProblem& problem) {
  const Context rest = context.holding(problem.pooled.held_bytes());
  const KernelOptions& asked = problem.options.kernel;
  const Kernel kernel =
      contrast_kernel(asked, settle_kernel(rest, problem.rows, asked, problem.options.seed).bandwidth);
  const std::vector<double> terms = core_terms(context, *problem.rows, kernel,
                                               disjoint_quadruples(problem.design.m(), problem.options.seed));
  TestResult result = start_result(problem, {.kernel = kernel.describe(), .mmd2_biased = not_a_number});
  set_mean(terms, 1.0 / static_cast<double>(terms.size() - 1), result);
  result.difference = result.mmd2 = result.statistic;
  if (null_of(problem.options) == Null::permutation) {
    const Design design = swap_design(std::ssize(terms));
    Labelings labelings(design, problem.options.permutations, problem.options.seed);
    labelings.is_mirrored = false;  // Turning all signs turns that of the statistic.
    conclude(labelings, score_labelings(context, design, labelings, mean_with_signs(terms)), *context.log,
             result);
  }
  return result;
}

/// Windows of width sigma / sqrt(2) convolve to the Gaussian kernel over (2 pi sigma^2)^(d / 2).
std::vector<Detail> parzen_details(const TestResult& result) {
  const double sigma = result.kernel.bandwidth.value_or(1.0);
  const double log_constant =
      -static_cast<double>(result.d) * std::log10(sigma * std::sqrt(2.0 * std::numbers::pi));
  const double constant = std::pow(10.0, log_constant);
  return {{"window", sigma / std::numbers::sqrt2},
          {"l2_squared", std::isnormal(constant) ? constant * result.mmd2_biased : not_a_number},
          {"log10_constant", log_constant}};
}

}  // namespace

TestResult mmd_test(const Context& context, const TestProblem& problem) {
  const Estimator estimator = estimator_of(problem.options);
  TestResult result = estimator == Estimator::linear   ? linear_test(context, problem)
                      : estimator == Estimator::paired ? paired_test(context, problem)
                                                       : whole_sample_test(context, problem);
  const Null null = null_of(problem.options);
  if (null == Null::normal) apply_normal_null(result);
  if (null == Null::hoeffding) apply_hoeffding_bound(result);
  if (null == Null::mcdiarmid) apply_mcdiarmid_bound(result);
  if (problem.options.method == Method::parzen) result.details = parzen_details(result);
  return result;
}

}  // namespace mmdkit::twosample
