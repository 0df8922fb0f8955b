#include "analyses/twosample/estimators.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "analyses/twosample/core_terms.hpp"
#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/nulls.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "base/random.hpp"
#include "inference/distributions.hpp"
#include "inference/label_statistic.hpp"
#include "kernel/overflow.hpp"

namespace mmdkit {
namespace {

/// Unit i of X may only trade places with unit i of Y.
Design swap_design(Index pairs) {
  Factor partners{.levels = std::vector<std::string>(pairs)};
  for (Index row = 0; row < 2 * pairs; ++row) partners.codes.push_back(row % pairs);
  return {pairs, pairs, {}, partners};
}

Labelings labelings_for(const Design& design, const TestOptions& options) {
  return {design, null_of(options) == Null::permutation ? options.permutations : 0, options.seed};
}

TestResult start_result(const TestProblem& problem, const Estimate& estimate) {
  return {problem.design.sizes(problem.rows->columns()), estimate, {.alpha = problem.options.alpha}};
}

/// Makes the statistic the terms' mean, with the variance `factor` times their mean squared deviation.
void set_mean(std::span<const double> terms, double factor, TestResult& result) {
  const auto count = static_cast<double>(terms.size());
  result.statistic = static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L)) / count;
  long double squares = 0.0L;
  for (const double term : terms) squares += (term - result.statistic) * (term - result.statistic);
  result.variance = factor * static_cast<double>(squares) / count;
  if (!std::isfinite(*result.variance)) {
    throw kernel_overflow_error(result.kernel.name);
  }
  result.interval = normal_interval(result.statistic, *result.variance, result.alpha);
}

TestResult whole_sample_test(const Context& context, const TestProblem& problem) {
  const Design& design = problem.design;
  const TestOptions& options = problem.options;
  const TestLabelings labelings(design, options,
                                null_of(options) == Null::permutation ? options.permutations : 0);
  const Contrast contrast =
      estimator_of(options) == Estimator::biased ? Contrast::centred : default_contrast(design);
  Measurement found = problem.measure(context, {design, *labelings, contrast, options.alpha});
  TestResult result = start_result(problem, found.estimate);
  conclude(context, *labelings, found.draws, result);
  if (null_of(options) == Null::gamma) apply_gamma_null(context, problem, found, result);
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
  std::vector<double> means = core_terms(context, *problem.rows, problem.kernel(found), with_itself);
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
  const Labelings labelings = labelings_for(design, problem.options);
  Measurement found =
      problem.measure(context, {design, labelings, Contrast::unbiased, problem.options.alpha});
  TestResult result = start_result(problem, found.estimate);
  set_mean(paired_row_means(context, problem, found), 4.0 / m, result);

  // Swaps change both estimators only through the sum of K between the samples, so one is affine in the
  // other.
  const double slope = 2.0 * m / (2.0 * m - 1.0);
  const double observed = labelings.count() > 0 ? found.draws.statistics.front() : 0.0;
  for (double& draw : found.draws.statistics) draw = result.statistic + slope * (draw - observed);
  found.draws.tolerance *= slope;
  conclude(context, labelings, found.draws, result);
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
  const Kernel kernel = problem.kernel(context);
  const std::vector<double> terms = core_terms(context, *problem.rows, kernel,
                                               disjoint_quadruples(problem.design.m(), problem.options.seed));
  TestResult result = start_result(problem, {.kernel = kernel.describe(), .mmd2_biased = not_a_number});
  set_mean(terms, 1.0 / static_cast<double>(terms.size() - 1), result);
  result.mmd2 = result.statistic;
  if (null_of(problem.options) == Null::permutation) {
    const Design design = swap_design(std::ssize(terms));
    const Labelings labelings = labelings_for(design, problem.options);
    conclude(context, labelings, score_labelings(context, design, labelings, mean_with_signs(terms)), result);
    // The mirror image of the observed signs does not tie with them.
    if (result.p_value) result.smallest_p_value = 1.0 / static_cast<double>(labelings.count());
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

}  // namespace mmdkit
