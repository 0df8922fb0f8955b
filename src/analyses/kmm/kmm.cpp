#include "analyses/kmm/kmm.hpp"

#include <bit>
#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/scan.hpp"
#include "engine/distance_sample.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/ways.hpp"

namespace mmdkit::weighting {
namespace {

/// The gap's rounding error, relative to a typical kernel value.
constexpr double relative_rounding = 64 * std::numeric_limits<double>::epsilon();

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
    return relative_rounding * std::max({std::abs(train.pairs), std::abs(train.self), std::abs(across)});
  }
};

Objective measure_objective(KernelProblem& problem, const TrainAndTest& samples) {
  const auto m = static_cast<double>(samples.m);
  const auto n = static_cast<double>(samples.n());
  const RowVector train = samples.training_weights();
  const RowVector test = samples.weights_of({samples.m, samples.rows->rows()});
  const KernelMatrix::Product with_test = problem.pooled_times(test, "target");
  const std::span<const double> sums = with_test.values;
  const KernelMatrix::Product with_train =
      samples.sampling.empty() ? problem.row_sums()
                               : problem.pooled_times(samples.weights_of({0, samples.m}), "source");
  return {add_scaled(RowVector(samples.m), m / n, sums.first(samples.m)),
          {dot(train, with_train.values) / (m * m), with_train.trace / m},
          {dot(test, sums) / (n * n), with_test.trace / n},
          dot(train, sums) / (m * n)};
}

/// Gives identical training rows the mean of their weights, which changes no kernel sum. The solver leaves
/// them unequal within its tolerance, and without a ridge by any amount.
void even_out_copies(const Context& context, const TrainAndTest& samples, RowVector& weights) {
  std::vector<std::uint64_t> hashes;
  visit_rows(context, *samples.train(), [&](const StoredRow& row) {
    hashes.push_back(row.checksum() + std::bit_cast<std::uint64_t>(samples.weight(row.number)));
  });
  hashes = context.comm.concatenate(std::move(hashes));
  std::vector<Index> order = indices({0, samples.m});
  std::ranges::stable_sort(order, {}, [&](Index row) { return hashes[row]; });
  for (Index first = 0, end = 0; first < samples.m; first = end) {
    // The mean is taken about the first weight, so that equal weights stay exactly at their bound.
    const double origin = weights[order[first]];
    double excess = 0.0;
    for (; end < samples.m && hashes[order[end]] == hashes[order[first]]; ++end)
      excess += weights[order[end]] - origin;
    for (Index i = first; i < end; ++i)
      weights[order[i]] = origin + excess / static_cast<double>(end - first);
  }
}

FeasibleSet allowed_weights(Index rows, const KmmOptions& options) {
  const auto m = static_cast<double>(rows);
  const double least_mean = std::clamp(1.0 - options.epsilon, 0.0, options.max_weight);
  const double most_sum = m * std::min(1.0 + options.epsilon, options.max_weight);
  return {RowVector(rows, 0.0), RowVector(rows, std::min(options.max_weight, most_sum)), m * least_mean,
          most_sum};
}

double effective_size(const RowVector& weights) {
  const double squares = dot(weights, weights);
  return squares > 0.0 ? std::pow(total(weights), 2) / squares : 0.0;
}

void describe_weights(const KmmOptions& options, KmmResult& result) {
  const RowVector& weights = result.weights;
  const auto fraction_at = [&](double bound) {
    return static_cast<double>(std::ranges::count(weights, bound)) / static_cast<double>(result.m);
  };
  result.effective_sample_size = effective_size(weights);
  result.share_at_zero = fraction_at(0.0);
  result.share_at_max = fraction_at(options.max_weight);
}

std::string_view why_some_remains(const KmmOptions& options, const KmmResult& result) {
  if (result.ridge > options.ridge) return "a lower --min-ess would leave less";
  return result.share_at_max > 0.0 ? "some weights are at the cap, so a higher --max-weight would leave less"
                                   : "part of the test sample has too few training rows near it";
}

void warn_of_overlap(Log& log, const Kernel& kernel, const Objective& objective, const KmmOptions& options,
                     const KmmResult& result) {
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
                         100.0 * result.mmd2 / result.mmd2_before, why_some_remains(options, result)));
  }
}

void warn_of_concentration(Log& log, const KmmResult& result) {
  if (result.effective_sample_size >= 0.1 * static_cast<double>(result.m)) return;
  RowVector weights = result.weights;
  std::ranges::sort(weights, std::greater());
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const Index heavy_rows = std::ranges::lower_bound(weights, 0.9 * weights.back()) - weights.begin() + 1;
  log.warn(fmt::format(
      "a few rows carry the weight: 90% of it lies on {} of {}, and the effective sample size is {:.1f}; "
      "a higher --ridge or a lower --max-weight spreads it",
      with_commas(heavy_rows), count_of(result.m, "row"), result.effective_sample_size));
}

/// The least ridge, from `ridge` on, at which excess(ridge) >= 0, or one whose excess is at most 1%.
double search_ridge(double ridge, double typical, const std::function<double(double)>& excess) {
  double found = excess(ridge);
  double too_low = 0.0;
  if (found >= 0.0) return ridge;
  for (; found < 0.0 && ridge < 1e100; found = excess(ridge)) {
    too_low = ridge;
    ridge = ridge > 0.0 ? 10.0 * ridge : 0.01 * typical;
  }
  for (int step = 0; step < 12 && found > 0.01; ++step) {
    const double middle = too_low > 0.0 ? std::sqrt(too_low * ridge) : ridge / 10.0;
    if (const double there = excess(middle); there >= 0.0) {
      std::tie(ridge, found) = std::pair(middle, there);
    } else {
      too_low = middle;
    }
  }
  return ridge;
}

RowVector weights_at(KernelProblem& problem, const TrainAndTest& samples, const SourcePointer& points,
                     const KmmResult& fit, double cap) {
  RowVector factors = add_scaled(RowVector(samples.m), -1.0, fit.weights);
  for (Index row = samples.m; row < samples.rows->rows(); ++row)
    factors.push_back(samples.weight(row) * static_cast<double>(samples.m) /
                      static_cast<double>(samples.n()));
  RowVector weights = problem.times_at(points, std::move(factors), "further rows");
  for (double& weight : weights) weight = std::clamp((weight - fit.multiplier) / fit.ridge, 0.0, cap);
  return weights;
}

Kernel matching_kernel(const Context& context, const SourcePointer& rows, const KmmOptions& options) {
  Kernel kernel = settle_kernel(context.holding(rows->held_bytes()), rows, options.kernel, options.seed);
  kernel.for_contrasts = options.epsilon == 0.0;
  return kernel;
}

KmmResult find_weights(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
                       const KmmOptions& options, const SourcePointer& points) {
  KernelProblem problem(context, samples, kernel, options.landmarks, options.seed, "weights");
  const Objective objective = measure_objective(problem, samples);
  const auto m = static_cast<double>(samples.m);
  KmmResult result{samples.m, samples.n(), samples.rows->columns(), kernel.describe()};
  result.mmd2_before = objective.mmd2_before();
  result.kernel_variance = objective.train.spread();

  const RowVector sampling = samples.training_weights();
  const RowVector pull = add_scaled(sampling, -1.0, RowVector(samples.m, 1.0));

  // The formula for further rows divides the solver's error by the ridge.
  const auto tolerance_at = [&](double ridge) {
    return options.tolerance.value_or(points ? 1e-10 : (ridge > 0.0 ? 1e-6 : 1e-4));
  };
  const auto solve = [&](double ridge, const std::string& name) {
    const double enough =
        std::max(tolerance_at(ridge) * (result.mmd2_before + ridge / m), objective.rounding());
    return problem.minimise(ridge, add_scaled(objective.linear, ridge, pull),
                            allowed_weights(samples.m, options), std::min(1.0, options.max_weight),
                            {name, m * m * enough, options.max_iterations});
  };
  int trials = 0;
  const auto excess_size = [&](double ridge) {
    const auto size = [&] { return std::vector{effective_size(solve(ridge, "trial/solver").point)}; };
    return problem.run_trial(fmt::format("ridge {}", trials++), size).front() /
               (options.min_ess * effective_size(sampling)) -
           1.0;
  };
  const double typical = result.kernel_variance > 0.0 ? result.kernel_variance : 1.0;
  result.ridge = options.min_ess > 0.0 ? search_ridge(options.ridge, typical, excess_size) : options.ridge;
  result.objective_before = result.mmd2_before + result.ridge / m;
  result.tolerance = tolerance_at(result.ridge);

  Solution solution = solve(result.ridge, "solver");
  // The gradient is (K + ridge I) b - linear - ridge pull.
  const RowVector slope =
      add_scaled(solution.gradient, -result.ridge, add_scaled(solution.point, -1.0, pull));
  const double varying = dot(solution.point, add_scaled(slope, -1.0, objective.linear)) / (m * m);
  even_out_copies(context.holding(samples.rows->held_bytes()), samples, solution.point);
  const RowVector pulled = add_scaled(solution.point, -1.0, pull);
  result.iterations = std::ssize(solution.gaps) - 1;
  const bool unchanged = solution.point == sampling;
  result.mmd2 = unchanged ? result.mmd2_before : std::max(0.0, varying + objective.test.pairs);
  result.objective =
      unchanged ? result.objective_before : result.mmd2 + result.ridge * dot(pulled, pulled) / (m * m);
  for (const double gap : solution.gaps) result.gap_history.push_back(gap / (m * m));
  result.duality_gap = result.gap_history.back();
  result.converged = solution.converged;
  result.weights = std::move(solution.point);
  result.multiplier = solution.multiplier;
  if (points) result.weights_at = weights_at(problem, samples, points, result, options.max_weight);

  describe_weights(options, result);
  warn_of_overlap(*context.log, kernel, objective, options, result);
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
        "--tolerance is {}; give a fraction of the objective such as 1e-6, or 0 to go down to rounding",
        *options.tolerance);
  if (options.max_iterations < 0)
    throw usage_error("--max-iterations is {}; give 0 or more", options.max_iterations);
  if (!(options.min_ess >= 0.0 && options.min_ess < 1.0))
    throw usage_error("--min-ess is {}; give a fraction of the training rows below 1, such as 0.2",
                      options.min_ess);
  if (options.min_ess > 0.0 && options.epsilon == 1.0)
    throw usage_error(
        "with --epsilon 1 a ridge shrinks the weights and does not even them; lower it, or leave out "
        "--min-ess");
}

KmmResult match_means(const Context& context, const TrainAndTest& samples, const KmmOptions& options,
                      const SourcePointer& points) {
  validate(options);
  const SourcePointer& rows = samples.rows;
  if (samples.m < 1 || samples.n() < 1) {
    throw input_error("there are {} and {}; kernel mean matching needs rows of both kinds",
                      count_of(samples.m, "training row"), count_of(samples.n(), "test row"));
  }
  const Context rest = context.holding(rows->held_bytes());
  KmmResult result = find_weights(context, samples, matching_kernel(context, rows, options), options, points);
  result.balance = feature_balance(rest, samples, result.weights);
  if (!result.converged) {
    context.log->warn(fmt::format(
        "not converged after {}: the weights are feasible, but the objective may be {:.3g} above its "
        "minimum; raise --max-iterations, --tolerance or --ridge",
        count_of(result.iterations, "iteration"), result.duality_gap));
  }
  return result;
}

std::vector<double> weigh_further_rows(const Context& context, const TrainAndTest& samples,
                                       const KmmOptions& options, const KmmResult& fit,
                                       const SourcePointer& points) {
  KernelProblem problem(context, samples, matching_kernel(context, samples.rows, options), options.landmarks,
                        options.seed, "weights");
  return weights_at(problem, samples, points, fit, options.max_weight);
}

MemoryPlan kmm_memory(const Context& context, const TrainAndTest& samples, const KmmOptions& options,
                      const SourcePointer& points) {
  const Geometry geometry = kernel_of(options.kernel).geometry();
  // The product for further rows is one with all rows together.
  const TrainAndTest all{points ? stack_rows({samples.rows, points}) : samples.rows,
                         std::max<Index>(1, samples.m)};
  return {.input_bytes = all.rows->held_bytes(),
          .work_bytes = KernelProblem::least_bytes(context, all, geometry, options.landmarks),
          .remedy = "use fewer features, landmarks or threads"};
}

}  // namespace mmdkit::weighting
