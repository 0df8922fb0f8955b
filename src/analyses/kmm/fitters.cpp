#include "analyses/kmm/fitters.hpp"

#include <fmt/core.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <set>

#include "data/sources/scan.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::weighting {
namespace {

/// The classifier's duality gap, as a fraction of its loss before fitting.
constexpr double classifier_tolerance = 1e-6;
constexpr double held_out_tolerance = 1e-3;
constexpr Index held_out_iterations = 200;

/// Solves by Cholesky's method without pivots, which is several times as fast as InverseFactor. It needs a
/// penalty well above rounding, and gives NaN otherwise.
RowVector solve_without_pivots(Matrix system, RowVector right_side) {
  const Index size = system.rows();
  Eigen::Map<Eigen::MatrixXd> lower(system.values().data(), size, size);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(lower);
  if (factor.info() != Eigen::Success) return RowVector(size, not_a_number);
  Eigen::Map<Eigen::VectorXd> solution(right_side.data(), size);
  solution = factor.solve(Eigen::VectorXd(solution));
  return right_side;
}

/// The dual of a support vector machine is a program of the same form as that of the weights: with x_i = y_i
/// alpha_i, it minimises x'K x - 2 y.x over a box with sum 0, whose multiplier is the intercept.
class Classifier {
 public:
  Classifier(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
             const KmmOptions& matching, std::span<const double> labels)
      : log_(*context.log),
        problem_(context, samples, kernel, matching.landmarks, matching.seed, "classifier"),
        samples_(samples),
        labels_(labels) {}

  std::vector<RowVector> fit(const FitRequest& request) {
    std::vector<RowVector> predictions;
    for (const double penalty : request.penalties) {
      const auto work = [&] { return predict(request, penalty); };
      const std::string name = fmt::format("{} {}", request.name, predictions.size());
      predictions.push_back(request.held_out.empty() ? work() : problem_.run_trial(name, work));
    }
    return predictions;
  }

 private:
  RowVector predict(const FitRequest& request, double penalty) {
    std::set<double> classes;
    for (Index i = 0; i < samples_.m; ++i) {
      if (request.weights[i] > 0.0) classes.insert(labels_[i]);
    }
    const Index rows = request.held_out.empty() ? samples_.n() : std::ssize(request.held_out);
    // With two classes one fit is enough: the first class wins where the second's margin is not positive.
    const bool needs_first = classes.size() > 2;
    RowVector predictions(rows, *classes.begin());
    RowVector best(rows, needs_first ? -HUGE_VAL : 0.0);
    if (!needs_first) classes.erase(classes.begin());
    for (const double chosen : classes) {
      const RowVector found = margins(request, penalty, chosen);
      for (Index i = 0; i < rows; ++i) {
        if (found[i] > best[i]) std::tie(best[i], predictions[i]) = std::pair(found[i], chosen);
      }
    }
    return predictions;
  }

  RowVector margins(const FitRequest& request, double penalty, double chosen) {
    RowVector signs(samples_.m);
    FeasibleSet set{RowVector(samples_.m), RowVector(samples_.m)};
    for (Index i = 0; i < samples_.m; ++i) {
      signs[i] = labels_[i] == chosen ? 1.0 : -1.0;
      (signs[i] > 0.0 ? set.upper : set.lower)[i] = signs[i] * request.weights[i] / penalty;
    }
    const double loss = 2.0 * total(request.weights) / penalty;
    if (!request.held_out.empty()) {
      const SolverRules rules{fmt::format("trial/{}", chosen), held_out_tolerance * loss,
                              held_out_iterations};
      const Solution solution = problem_.minimise(0.0, signs, std::move(set), 0.0, rules);
      RowVector found;
      for (const Index i : request.held_out)
        found.push_back(solution.gradient[i] + signs[i] + solution.multiplier);
      return found;
    }
    const SolverRules rules{fmt::format("{} {}", request.name, chosen), classifier_tolerance * loss,
                            KmmOptions().max_iterations};
    Solution solution = problem_.minimise(0.0, std::move(signs), std::move(set), 0.0, rules);
    if (!solution.converged)
      log_.warn(
          "the classifier did not converge, so its scores are rough; "
          "raise --penalty, or use --transform zscore");
    solution.point.resize(samples_.rows->rows());
    const RowVector sums = problem_.pooled_times(solution.point, rules.name + " margins").values;
    return add_scaled(std::span(sums).subspan(samples_.m), solution.multiplier, RowVector(samples_.n(), 1.0));
  }

  Log& log_;
  KernelProblem problem_;
  const TrainAndTest& samples_;
  std::span<const double> labels_;
};

}  // namespace

std::shared_ptr<const FeatureMap> standardised_columns(const Context& context, const RowSource& rows) {
  Moments moments = measure_moments(context, rows, std::array{Range{0, rows.rows()}}).pooled;
  std::vector<double> scales;
  scales.reserve(moments.variances.size());
  for (const double variance : moments.variances)
    scales.push_back(variance > 0.0 ? 1.0 / std::sqrt(variance) : 0.0);
  return scaled_columns(std::move(moments.means), std::move(scales));
}

Matrix normal_equations(const FeatureBlocks::Moments& moments, double weight, double penalty) {
  const Index width = moments.products.rows();
  Matrix system(width + 1, width + 1);
  system(0, 0) = weight;
  for (Index i = 0; i < width; ++i) {
    system(0, i + 1) = moments.weighted[i];
    std::ranges::copy(moments.products.row(i), &system(i + 1, 1));
    system(i + 1, i + 1) += penalty;
  }
  return system;
}

std::vector<RowVector> regress(const Context& context, const TrainAndTest& samples,
                               const std::shared_ptr<const FeatureMap>& map, std::span<const double> labels,
                               const FitRequest& request) {
  const Index fits = std::ssize(request.penalties);
  const Context rest = context.holding(regression_bytes(context, map->width(), fits));
  const RowVector& weights = request.weights;
  const double weight = total(weights);
  RowVector weighted_labels(weights.size());
  for (Index i = 0; i < samples.m; ++i) weighted_labels[i] = weights[i] > 0.0 ? weights[i] * labels[i] : 0.0;
  const double mean_label = total(weighted_labels) / weight;
  FeatureBlocks::Moments moments =
      FeatureBlocks(rest, samples.train(), map, /*keep=*/false)
          .moments(rest, weights, add_scaled(weighted_labels, -mean_label, weights));
  moments.valued.insert(moments.valued.begin(), 0.0);

  const bool is_final = request.held_out.empty();
  std::vector<RowVector> fitted(fits);
  // A final fit has one penalty, and so runs on the main thread, which alone may hear a cancel.
  LocalWork work(context);
  const auto solve = [&](Index k, int /*thread*/) {
    Matrix system = normal_equations(moments, weight, request.penalties[k]);
    fitted[k] = is_final ? InverseFactor(system.view(), &work).solve(moments.valued)
                         : solve_without_pivots(std::move(system), moments.valued);
  };
  context.comm.all_or_none(
      [&] { parallel_for(static_cast<int>(std::min<Index>(fits, context.threads)), fits, solve); });
  end_round(context);
  // Eigen's rounding follows the cache sizes, in which ranks may differ.
  context.comm.broadcast(fitted);

  FeatureBlocks wanted(rest, is_final ? samples.test() : select_rows(samples.rows, request.held_out), map,
                       /*keep=*/fits > 1);
  std::vector<RowVector> predictions;
  for (const RowVector& coefficients : fitted) {
    predictions.push_back(wanted.times(rest, std::span(coefficients).subspan(1)));
    for (double& prediction : predictions.back()) prediction += mean_label + coefficients[0];
  }
  return predictions;
}

Fitter classifier_fitter(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
                         const KmmOptions& matching, std::span<const double> labels) {
  return std::bind_front(&Classifier::fit,
                         std::make_shared<Classifier>(context, samples, kernel, matching, labels));
}

Index regression_bytes(const Context& context, Index width, Index fits) {
  const Index further_systems = std::min(fits, context.comm.max(context.threads)) - 1;
  return FeatureBlocks::moments_bytes(context, width) +
         further_systems * width * width * Index{sizeof(double)};
}

}  // namespace mmdkit::weighting
