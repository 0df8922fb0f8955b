#include "analyses/kmm/learners.hpp"

#include <cmath>
#include <set>

#include "analyses/kmm/balance.hpp"
#include "base/error.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit {
namespace {

/// The classifier's duality gap, as a share of its loss before fitting.
constexpr double classifier_tolerance = 1e-6;

/// Test predictions for training weights, which are 0 for rows without a label. The name tells fits apart.
using Fitter = std::function<std::vector<double>(const RowVector& weights, const std::string& name)>;

/// Penalised least squares on features, from their weighted moments about the mean.
std::vector<double> regress(const Context& context, const TrainAndTest& samples,
                            const std::shared_ptr<const FeatureMap>& map, std::span<const double> labels,
                            const RowVector& weights, double penalty) {
  const Context rest = context.holding(FeatureBlocks::moments_bytes(context, map->width()));
  const double weight = total(weights);
  RowVector pulls(weights.size());
  for (Index i = 0; i < samples.m; ++i) pulls[i] = weights[i] > 0.0 ? weights[i] * labels[i] : 0.0;
  const double mean_label = total(pulls) / weight;
  auto [products, sums, right_side] = FeatureBlocks(rest, samples.train(), map, /*keep=*/false)
                                          .moments(rest, weights, add_scaled(pulls, -mean_label, weights));

  // The intercept is the first variable. As a pivot it centres the others, and takes the place of any that
  // are constant where the weights lie.
  Matrix system(products.rows() + 1, products.rows() + 1);
  system(0, 0) = weight;
  for (Index i = 0; i < products.rows(); ++i) {
    system(0, i + 1) = sums[i];
    std::ranges::copy(products.row(i), &system(i + 1, 1));
    system(i + 1, i + 1) += penalty;
  }
  right_side.insert(right_side.begin(), 0.0);
  const std::vector<double> fitted = InverseFactor(system.view()).solve(right_side);
  std::vector<double> predictions =
      FeatureBlocks(rest, samples.test(), map, /*keep=*/false).times(rest, std::span(fitted).subspan(1));
  for (double& prediction : predictions) prediction += mean_label + fitted[0];
  return predictions;
}

std::shared_ptr<const FeatureMap> standardised_columns(const Context& context, const SourcePointer& rows) {
  const ColumnMoments moments = column_moments(context, rows, RowVector(rows->rows(), 1.0));
  std::vector<double> scales;
  scales.reserve(moments.variance.size());
  for (const double variance : moments.variance)
    scales.push_back(variance > 0.0 ? 1.0 / std::sqrt(variance) : 0.0);
  return scaled_columns(add_scaled(moments.origin, 1.0, moments.mean), std::move(scales));
}

/// The dual of a support vector machine is a program of the same form as that of the weights: with x_i = y_i
/// alpha_i, it minimises x'K x - 2 y.x over a box with sum 0, whose multiplier is the intercept.
class Classifier {
 public:
  Classifier(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
             const KmmOptions& matching, std::span<const double> labels, double penalty)
      : log_(*context.log),
        problem_(context, samples, kernel, matching.landmarks, matching.seed, "classifier"),
        samples_(samples),
        labels_(labels),
        penalty_(penalty) {}

  std::vector<double> operator()(const RowVector& weights, const std::string& name) {
    std::set<double> classes;
    for (Index i = 0; i < samples_.m; ++i) {
      if (weights[i] > 0.0) classes.insert(labels_[i]);
    }
    // Of two classes, the first wins where the second's margin is not positive.
    const bool needs_first = classes.size() > 2;
    std::vector<double> predictions(samples_.n(), *classes.begin());
    std::vector<double> best(samples_.n(), needs_first ? -HUGE_VAL : 0.0);
    if (!needs_first) classes.erase(classes.begin());
    for (const double chosen : classes) {
      const RowVector found = margins(weights, chosen, fmt::format("{} {}", name, chosen));
      for (Index i = 0; i < samples_.n(); ++i) {
        if (found[i] > best[i]) std::tie(best[i], predictions[i]) = std::pair(found[i], chosen);
      }
    }
    return predictions;
  }

 private:
  RowVector margins(const RowVector& weights, double chosen, const std::string& name) {
    RowVector signs(samples_.m);
    FeasibleSet set{RowVector(samples_.m), RowVector(samples_.m)};
    for (Index i = 0; i < samples_.m; ++i) {
      signs[i] = labels_[i] == chosen ? 1.0 : -1.0;
      (signs[i] > 0.0 ? set.upper : set.lower)[i] = signs[i] * weights[i] / penalty_;
    }
    const SolverRules rules{name, 2.0 * classifier_tolerance * total(weights) / penalty_,
                            KmmOptions().max_iterations};
    Solution solution = problem_.minimise(0.0, std::move(signs), std::move(set), 0.0, rules);
    if (!solution.converged)
      log_.warn(
          "the classifier did not converge, so its scores are rough; "
          "raise --penalty, or use --transform zscore");
    solution.point.resize(samples_.rows->rows());
    const RowVector sums = problem_.pooled_times(solution.point, name + " margins").values;
    return add_scaled(std::span(sums).subspan(samples_.m), solution.multiplier, RowVector(samples_.n(), 1.0));
  }

  Log& log_;
  KernelProblem problem_;
  const TrainAndTest& samples_;
  std::span<const double> labels_;
  double penalty_;
};

LearnerFit fit_and_score(const Fitter& fit, const Targets& targets, RowVector weights,
                         const std::string& name) {
  const Index m = std::ssize(weights);
  for (Index i = 0; i < m; ++i) {
    if (std::isnan(targets.values[i])) weights[i] = 0.0;
  }
  if (total(weights) == 0.0) return {std::vector(targets.values.size() - m, not_a_number)};
  LearnerFit result{fit(weights, name)};
  std::vector<double> losses;
  for (Index i = m; i < std::ssize(targets.values); ++i) {
    if (std::isnan(targets.values[i])) continue;
    const double miss = result.predictions[i - m] - targets.values[i];
    losses.push_back(targets.learner == Learner::svc ? static_cast<double>(miss != 0.0) : miss * miss);
  }
  if (!losses.empty()) result.error = total(losses) / static_cast<double>(losses.size());
  return result;
}

LearnerComparison compare_fits(const Fitter& fit, const Targets& targets, const RowVector& weights,
                               Index landmarks) {
  LearnerComparison comparison{fit_and_score(fit, targets, RowVector(weights.size(), 1.0), "unweighted"),
                               fit_and_score(fit, targets, weights, "weighted")};
  std::vector<double> known(targets.values.begin() + std::ssize(weights), targets.values.end());
  std::erase_if(known, [](double value) { return std::isnan(value); });
  comparison.scored_rows = std::ssize(known);
  comparison.landmarks = landmarks;
  if (targets.learner != Learner::svc && !known.empty()) {
    const auto count = static_cast<double>(known.size());
    const RowVector centred = add_scaled(known, -total(known) / count, RowVector(known.size(), 1.0));
    comparison.label_variance = dot(centred, centred) / count;
  }
  return comparison;
}

}  // namespace

void validate(const LearnerOptions& options) {
  if (options.penalty >= 1e-100 && options.penalty <= 1e100) return;
  throw usage_error("--penalty is {}; give a positive number, such as 0.1", options.penalty);
}

LearnerComparison compare_learners(const Context& context, const TrainAndTest& samples,
                                   const Targets& targets, const KmmOptions& matching,
                                   const KmmResult& matched, const LearnerOptions& options) {
  const Kernel kernel = contrast_kernel(matching.kernel, matched.kernel.bandwidth);
  if (targets.learner == Learner::svc) {
    Classifier classifier(context, samples, kernel, matching, targets.values, options.penalty);
    return compare_fits(std::ref(classifier), targets, matched.weights, matching.landmarks);
  }
  const Context rest = context.holding(samples.rows->held_bytes());
  const SourcePointer train = samples.train();
  const bool ridge = targets.learner == Learner::ridge;
  const Index count = matching.landmarks > 0 ? matching.landmarks : ridge_landmarks;
  const auto map = ridge ? landmark_features(rest, *train, make_metric(rest, *train, kernel.geometry()),
                                             kernel, count, matching.seed)
                         : standardised_columns(rest, train);
  const auto fit = [&](const RowVector& weights, const std::string& /*name*/) {
    return regress(rest, samples, map, targets.values, weights, ridge ? options.penalty : 0.0);
  };
  return compare_fits(fit, targets, matched.weights, ridge && count < samples.m ? count : 0);
}

}  // namespace mmdkit
