#include "analyses/kmm/kmm.hpp"

#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/distance_sample.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/ways.hpp"

namespace mmdkit {
namespace {

/// The gap's rounding error, as a share of a typical kernel value.
constexpr double rounding_share = 64 * std::numeric_limits<double>::epsilon();

/// Means of the kernel over all pairs within a sample, and over each row with itself.
struct SampleMeans {
  double pairs = 0.0;
  double self = 0.0;

  /// The mean squared distance of a row from the sample's mean, in the kernel's space.
  [[nodiscard]] double spread() const { return self - pairs; }
};

/// Times m^2, the objective is b'(K + ridge I) b - 2 linear.b + m^2 test.pairs.
struct Objective {
  RowVector linear;
  SampleMeans train;
  SampleMeans test;
  /// The mean over pairs of one row from each sample.
  double across = 0.0;

  [[nodiscard]] double mmd2_before() const { return std::max(0.0, train.pairs + test.pairs - 2.0 * across); }
  [[nodiscard]] double rounding() const {
    return rounding_share * std::max({std::abs(train.pairs), std::abs(train.self), std::abs(across)});
  }
};

Objective measure_objective(KernelProblem& problem, const TrainAndTest& samples) {
  const auto m = static_cast<double>(samples.m);
  const auto n = static_cast<double>(samples.n());
  RowVector in_test(samples.rows->rows(), 1.0);
  std::fill_n(in_test.begin(), samples.m, 0.0);
  const KernelMatrix::Product with_test = problem.pooled_times(in_test, "target");
  const std::span<const double> sums = with_test.values;
  return {add_scaled(RowVector(samples.m), m / n, sums.first(samples.m)),
          {total(problem.row_sums().values) / (m * m), problem.row_sums().trace / m},
          {total(sums.subspan(samples.m)) / (n * n), with_test.trace / n},
          total(sums.first(samples.m)) / (m * n)};
}

FeasibleSet allowed_weights(Index rows, const KmmOptions& options) {
  const auto m = static_cast<double>(rows);
  const double least_mean = std::clamp(1.0 - options.epsilon, 0.0, options.max_weight);
  const double most_sum = m * std::min(1.0 + options.epsilon, options.max_weight);
  return {RowVector(rows, 0.0), RowVector(rows, std::min(options.max_weight, most_sum)), m * least_mean,
          most_sum};
}

void describe_weights(const KmmOptions& options, KmmResult& result) {
  const RowVector& weights = result.weights;
  const auto share_at = [&](double bound) {
    return static_cast<double>(std::ranges::count(weights, bound)) / static_cast<double>(result.m);
  };
  const double squares = dot(weights, weights);
  result.effective_sample_size = squares > 0.0 ? std::pow(total(weights), 2) / squares : 0.0;
  result.share_at_zero = share_at(0.0);
  result.share_at_max = share_at(options.max_weight);
}

void warn_of_overlap(Log& log, const Kernel& kernel, const Objective& objective, const KmmResult& result) {
  if (traits(kernel.kind).is_bounded() &&
      objective.across <= 0.01 * std::sqrt(objective.train.pairs * objective.test.pairs)) {
    return log.warn(
        "the samples do not overlap at this bandwidth: no training row is near the test rows, so no weights "
        "can match them; check that both have the same units, or widen --bandwidth");
  }
  // Two samples of one distribution differ by about this much.
  const double chance = objective.train.spread() / static_cast<double>(result.m) +
                        objective.test.spread() / static_cast<double>(result.n) + objective.rounding();
  if (result.converged && result.mmd2 > 0.1 * result.mmd2_before && result.mmd2 > 5.0 * chance) {
    log.warn(fmt::format("the samples overlap poorly: {:.0f}% of their MMD^2 remains after weighting; {}",
                         100.0 * result.mmd2 / result.mmd2_before,
                         result.share_at_max > 0.0
                             ? "some weights are at the cap, so a higher --max-weight would leave less"
                             : "part of the test sample has too few training rows near it"));
  }
}

void warn_of_concentration(Log& log, const KmmResult& result) {
  if (result.effective_sample_size >= 0.1 * static_cast<double>(result.m)) return;
  RowVector weights = result.weights;
  std::ranges::sort(weights, std::greater());
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const Index carriers = std::ranges::lower_bound(weights, 0.9 * weights.back()) - weights.begin() + 1;
  log.warn(fmt::format(
      "a few rows carry the weight: 90% of it lies on {} of {}, and the effective sample size is {:.1f}; "
      "a higher --ridge or a lower --max-weight spreads it",
      with_commas(carriers), count_of(result.m, "row"), result.effective_sample_size));
}

KmmResult find_weights(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
                       const KmmOptions& options) {
  KernelProblem problem(context, samples, kernel, options.landmarks, options.seed, "weights");
  const Objective objective = measure_objective(problem, samples);
  const auto m = static_cast<double>(samples.m);
  KmmResult result{samples.m, samples.n(), samples.rows->columns(), kernel.describe()};
  result.mmd2_before = objective.mmd2_before();
  result.objective_before = result.mmd2_before + options.ridge / m;
  result.tolerance = options.tolerance.value_or(options.ridge > 0.0 ? 1e-6 : 1e-4);

  const double enough = std::max(result.tolerance * result.objective_before, objective.rounding());
  Solution solution =
      problem.minimise(options.ridge, objective.linear, allowed_weights(samples.m, options),
                       std::min(1.0, options.max_weight), {"solver", m * m * enough, options.max_iterations});
  const double penalty = options.ridge * dot(solution.point, solution.point) / (m * m);
  const double varying = dot(solution.point, add_scaled(solution.gradient, -1.0, objective.linear)) / (m * m);
  result.iterations = std::ssize(solution.gaps) - 1;
  const bool unchanged = result.iterations == 0 && options.max_weight >= 1.0;
  result.mmd2 = unchanged ? result.mmd2_before : std::max(0.0, varying + objective.test.pairs - penalty);
  result.objective = unchanged ? result.objective_before : result.mmd2 + penalty;
  for (const double gap : solution.gaps) result.gap_history.push_back(gap / (m * m));
  result.duality_gap = result.gap_history.back();
  result.converged = solution.converged;
  result.weights = std::move(solution.point);

  describe_weights(options, result);
  warn_of_overlap(*context.log, kernel, objective, result);
  warn_of_concentration(*context.log, result);
  return result;
}

}  // namespace

void validate(const KmmOptions& options) {
  validate(options.kernel);
  validate_landmarks(options.landmarks);
  require_feature_space(kernel_of(options.kernel), "kernel mean matching");
  if (!(options.ridge >= 0.0 && options.ridge <= 1e100))
    throw usage_error("--ridge is {}; give 0, or a positive number up to 1e100", options.ridge);
  if (!(options.epsilon >= 0.0 && options.epsilon <= 1.0))
    throw usage_error(
        "--epsilon is {}; give a number from 0 to 1, by which the mean weight may differ from 1",
        options.epsilon);
  if (!(options.max_weight > 0.0 && options.max_weight + options.epsilon >= 1.0)) {
    throw usage_error(
        "--max-weight is {}, but the weights must average at least {:g}; "
        "raise it above that, or raise --epsilon",
        options.max_weight, 1.0 - options.epsilon);
  }
  if (options.epsilon > 0.0 && !traits(options.kernel.kind).is_positive_definite()) {
    throw usage_error(
        "the {} kernel measures a distance only when the weights average 1; leave out --epsilon, or "
        "choose another --kernel",
        kernel_names[options.kernel.kind]);
  }
  if (options.tolerance && !(*options.tolerance >= 0.0 && std::isfinite(*options.tolerance)))
    throw usage_error(
        "--tolerance is {}; give a share of the objective such as 1e-6, or 0 to go down to rounding",
        *options.tolerance);
  if (options.max_iterations < 0)
    throw usage_error("--max-iterations is {}; give 0 or more", options.max_iterations);
}

KmmResult match_means(const Context& context, const SourcePointer& rows, Index m, const KmmOptions& options) {
  validate(options);
  const TrainAndTest samples{rows, m};
  if (m < 1 || samples.n() < 1) {
    throw input_error("there are {} and {}; kernel mean matching needs rows of both kinds",
                      count_of(m, "training row"), count_of(samples.n(), "test row"));
  }
  const Context rest = context.holding(rows->held_bytes());
  Kernel kernel = settle_kernel(rest, rows, options.kernel, options.seed);
  kernel.for_contrasts = options.epsilon == 0.0;
  KmmResult result = find_weights(context, samples, kernel, options);
  result.balance = feature_balance(rest, samples.train(), samples.test(), result.weights);
  if (!result.converged) {
    context.log->warn(fmt::format(
        "not converged after {}: the weights are feasible, but the objective may be {:.3g} above its "
        "minimum; raise --max-iterations, --tolerance or --ridge",
        count_of(result.iterations, "iteration"), result.duality_gap));
  }
  return result;
}

}  // namespace mmdkit
