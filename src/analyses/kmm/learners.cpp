#include "analyses/kmm/learners.hpp"

#include <array>
#include <cmath>

#include "analyses/kmm/fitters.hpp"
#include "analyses/kmm/weighted_moments.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::weighting {
namespace {

constexpr Index folds = 5;
/// The penalties that cross-validation tries. Among equal losses, the earlier one wins.
constexpr std::array tried_penalties{1.0, 0.1, 10.0, 0.01, 100.0, 0.001};
constexpr Index few_class_rows = 10;

/// Fits one learner with and without weights, and judges the fits.
struct LearnerTrial {
  Fitter fit;
  const TrainAndTest& samples;
  const Targets& targets;
  /// The one penalty, or those to choose from. Least squares has just 0.
  std::vector<double> penalties;
  std::uint64_t seed = 0;

  [[nodiscard]] double loss(double prediction, Index row) const {
    const double miss = prediction - targets.values[row];
    return targets.learner == Learner::svc ? static_cast<double>(miss != 0.0) : miss * miss;
  }
  [[nodiscard]] bool has_label(Index row) const { return !std::isnan(targets.values[row]); }

  /// The labelled training rows in folds, to which they go in turn in order of their labels, so that the
  /// folds are alike.
  [[nodiscard]] std::array<std::vector<Index>, folds> make_folds(Index m) const {
    std::vector<Index> rows = indices({0, m});
    std::erase_if(rows, [&](Index row) { return !has_label(row); });
    Stream(seed, "folds").shuffle(std::span(rows));
    std::ranges::stable_sort(rows, {}, [&](Index row) { return targets.values[row]; });
    std::array<std::vector<Index>, folds> by_fold;
    for (Index i = 0; i < std::ssize(rows); ++i) by_fold[i % folds].push_back(rows[i]);
    return by_fold;
  }

  /// Chooses the penalty by cross-validation. The weights count in the held-out loss too, so that a weighted
  /// fit is tuned for the test rows.
  [[nodiscard]] double choose_penalty(const RowVector& weights, const std::string& name) const {
    if (penalties.size() == 1) return penalties.front();
    std::vector<double> losses(penalties.size());
    int fold = 0;
    for (const std::vector<Index>& held_out : make_folds(std::ssize(weights))) {
      FitRequest request{weights, penalties, fmt::format("{} fold {}", name, fold++), held_out};
      for (const Index row : held_out) request.weights[row] = 0.0;
      if (held_out.empty() || total(request.weights) == 0.0) continue;
      const std::vector<RowVector> predictions = fit(request);
      for (std::size_t k = 0; k < losses.size(); ++k) {
        for (std::size_t i = 0; i < held_out.size(); ++i)
          losses[k] += weights[held_out[i]] * loss(predictions[k][i], held_out[i]);
      }
    }
    std::ranges::replace_if(
        losses, [](double sum) { return std::isnan(sum); }, HUGE_VAL);
    return penalties[std::ranges::min_element(losses) - losses.begin()];
  }

  /// The moments of value(i) over the test rows that have a label, where i counts the test rows from 0.
  template <typename ValueOf>
  [[nodiscard]] WeightedMoments over_test_rows(Index m, const ValueOf& value) const {
    return weighted_moments({0, std::ssize(targets.values) - m}, value,
                            [&](Index i) { return has_label(m + i) ? samples.weight(m + i) : 0.0; });
  }

  [[nodiscard]] LearnerFit fit_and_score(RowVector weights, const std::string& name) const {
    const Index m = std::ssize(weights);
    for (Index i = 0; i < m; ++i) {
      if (!has_label(i)) weights[i] = 0.0;
    }
    if (total(weights) == 0.0) return {std::vector(targets.values.size() - m, not_a_number)};
    const double penalty = choose_penalty(weights, name);
    LearnerFit result{fit({std::move(weights), {penalty}, name}).front()};
    result.error =
        if_finite(over_test_rows(m, [&](Index i) { return loss(result.predictions[i], m + i); }).mean());
    if (penalty > 0.0) result.penalty = penalty;
    return result;
  }

  [[nodiscard]] LearnerComparison compare(const RowVector& weights, Index landmarks) const {
    const Index m = std::ssize(weights);
    LearnerComparison result{fit_and_score(samples.training_weights(), "unweighted"),
                             fit_and_score(weights, "weighted")};
    result.landmarks = landmarks;
    for (Index row = m; row < std::ssize(targets.values); ++row) result.scored_rows += has_label(row) ? 1 : 0;
    if (targets.learner != Learner::svc && result.scored_rows > 0) {
      const auto count = static_cast<double>(result.scored_rows);
      result.label_variance =
          over_test_rows(m, [&](Index i) { return targets.values[m + i]; }).variance * (count - 1.0) / count;
    }
    if (!result.unweighted.error || !result.weighted.error) return result;
    const WeightedMoments change = over_test_rows(m, [&](Index i) {
      return loss(result.weighted.predictions[i], m + i) - loss(result.unweighted.predictions[i], m + i);
    });
    result.difference = change.mean();
    result.standard_error = if_finite(std::sqrt(change.squared_error));
    return result;
  }
};

std::vector<double> penalties_to_try(const LearnerOptions& options, const Kernel& kernel, double variance) {
  if (options.penalty) return {*options.penalty};
  const bool has_units = !traits(kernel.kind).is_bounded() && variance > 0.0;
  const double unit = has_units ? std::pow(10.0, std::round(std::log10(variance))) : 1.0;
  return add_scaled(RowVector(tried_penalties.size()), unit, tried_penalties);
}

/// Counts each class's training rows, and warns of the classes that are too rare to learn.
std::vector<Index> count_class_rows(Log& log, const Targets& targets, Index m) {
  std::vector<Index> counts(targets.classes.size());
  for (Index row = 0; row < m && !counts.empty(); ++row) {
    if (!std::isnan(targets.values[row])) ++counts[static_cast<Index>(targets.values[row])];
  }
  std::vector<std::string> rare;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (counts[k] < few_class_rows) rare.push_back(targets.classes[k]);
  }
  if (!rare.empty()) {
    log.warn(
        fmt::format("a class has too few training rows: under {} for {}, and as few as {}; no weights can "
                    "make up for that, "
                    "so add such rows, or merge classes",
                    few_class_rows, quoted_list(rare), std::ranges::min(counts)));
  }
  return counts;
}

}  // namespace

void validate(const LearnerOptions& options) {
  if (!options.penalty || (*options.penalty >= 1e-100 && *options.penalty <= 1e100)) return;
  throw usage_error("--penalty is {}; give a positive number, such as 0.1, or cv", *options.penalty);
}

LearnerComparison compare_learners(const Context& context, const TrainAndTest& samples,
                                   const Targets& targets, const KmmOptions& matching,
                                   const KmmResult& matched, const LearnerOptions& options) {
  const Kernel kernel = contrast_kernel(matching.kernel, matched.kernel.bandwidth);
  const std::vector<double> penalties = penalties_to_try(options, kernel, matched.kernel_variance);
  if (targets.learner == Learner::svc) {
    const LearnerTrial trial{classifier_fitter(context, samples, kernel, matching, targets.values), samples,
                             targets, penalties, matching.seed};
    LearnerComparison comparison = trial.compare(matched.weights, matching.landmarks);
    comparison.class_rows = count_class_rows(*context.log, targets, samples.m);
    return comparison;
  }
  const Context rest = context.holding(samples.rows->held_bytes());
  const SourcePointer train = samples.train();
  const bool ridge = targets.learner == Learner::ridge;
  const Index count = matching.landmarks > 0 ? matching.landmarks : ridge_landmarks;
  const auto map = ridge ? landmark_features(rest, *train, make_metric(rest, *train, kernel.geometry()),
                                             kernel, count, matching.seed)
                         : standardised_columns(rest, *train);
  const auto fit = [&](const FitRequest& request) {
    return regress(rest, samples, map, targets.values, request);
  };
  const LearnerTrial trial{fit, samples, targets, ridge ? penalties : std::vector{0.0}, matching.seed};
  return trial.compare(matched.weights, ridge && count < samples.m ? count : 0);
}

}  // namespace mmdkit::weighting
