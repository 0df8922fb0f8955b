#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "commands/kmm/output.hpp"

namespace mmdkit::html {
namespace {

constexpr const char* kmm_reference =
    "Huang, J., Smola, A. J., Gretton, A., Borgwardt, K. M. and Schölkopf, B. (2006). Correcting sample "
    "selection bias by unlabeled data. Advances in Neural Information Processing Systems 19.";
constexpr Index most_features = 25;

std::string effective_size_text(const KmmResult& result) {
  return with_commas(std::llround(result.effective_sample_size));
}

Figure weights_figure(const KmmResult& result) {
  const Extent range{0.0, extent_of(result.weights).high};
  // A few large weights would otherwise squeeze all the others into one bin.
  const Extent shown{0.0, std::min(range.high, std::max(4.0, 1.5 * order_statistic(result.weights, 0.99)))};
  Plot plot{.x = {"Weight", AxisKind::linear, {0.0}}, .y = {"Training rows", AxisKind::counts, {0.0}}};
  plot.series.push_back(
      {"weights", Shape::histogram, Ink::blue, histogram(result.weights, shown, bins_for(result.m))});
  plot.x_rules.push_back({"unweighted", 1.0});
  std::string caption = fmt::format(
      "Rows above 1 stand for test rows that the training set has too few of. {} of the weights are 0, and "
      "{} are at the cap.",
      percent_text(result.share_at_zero), percent_text(result.share_at_max));
  if (shown.high < range.high)
    caption += fmt::format(" The last bin also holds all larger weights, up to {}.", number_text(range.high));
  return {"weights", "The weights", {draw(plot)}, caption};
}

Figure convergence_figure(const KmmResult& result) {
  Plot plot{.x = {"Iteration", AxisKind::counts, {0.0}},
            .y = {"Duality gap / starting objective", AxisKind::log}};
  Series gaps{"duality gap", result.gap_history.size() <= 40 ? Shape::joined_dots : Shape::line};
  for (const double gap : result.gap_history)
    gaps.points.push_back({static_cast<double>(gaps.points.size()), gap / result.objective_before});
  plot.series = {gaps};
  plot.y_rules.push_back({"tolerance", result.tolerance, Ink::red});
  return {"convergence",
          "How near the optimum they are",
          {draw(plot)},
          fmt::format("The gap is a proven bound on how far the objective is above its minimum; a gap of 0 "
                      "is not drawn. The solver {} after {}.",
                      result.converged ? "converged" : "stopped short of its tolerance",
                      count_of(result.iterations, "iteration"))};
}

Figure balance_figure(const Cohort& cohort, const KmmResult& result) {
  const auto worst = [&](Index feature) {
    const FeatureBalance& balance = result.balance[feature];
    return std::max(std::abs(balance.before.value_or(0.0)), std::abs(balance.after.value_or(0.0)));
  };
  std::vector<Index> features = indices({0, std::ssize(result.balance)});
  std::stable_sort(features.begin(), features.end(), [&](Index a, Index b) { return worst(a) > worst(b); });
  features.resize(std::min(most_features, std::ssize(features)));
  Plot plot{.x = {"Training mean less test mean, in standard deviations"},
            .y = {"", AxisKind::names},
            .series = {{"before weighting", Shape::dots, Ink::red}, {"after", Shape::dots, Ink::blue}},
            .x_rules = {{fmt::format("±{}", good_balance), -good_balance}, {"", good_balance}},
            .width = full_width};
  for (const Index feature : features) {
    const auto row = static_cast<double>(plot.y.names.size());
    plot.y.names.push_back(cohort.feature_name(feature));
    plot.series[0].points.push_back({result.balance[feature].before.value_or(not_a_number), row});
    plot.series[1].points.push_back({result.balance[feature].after.value_or(not_a_number), row});
  }
  std::string caption = "A feature between the dashed lines is commonly taken as balanced.";
  if (features.size() < result.balance.size()) {
    caption += fmt::format(" These are the {} of {} features that are furthest out, before or after.",
                           most_features, with_commas(result.d));
  }
  return {"balance", "The balance of the features", {draw(plot)}, caption, true};
}

KeyNumber balance_number(const KmmResult& result) {
  const auto balanced = [&](std::optional<double> FeatureBalance::*when) {
    return with_commas(std::ranges::count_if(result.balance, [&](const FeatureBalance& feature) {
      return std::abs((feature.*when).value_or(0.0)) <= good_balance;
    }));
  };
  return {"Balanced means", fmt::format("{} of {}", balanced(&FeatureBalance::after), with_commas(result.d)),
          balanced(&FeatureBalance::before) + " before weighting"};
}

std::vector<std::string> methods(const KmmOptions& options, const KmmResult& result) {
  const std::string ridge =
      result.ridge > 0.0 ? fmt::format(", plus the ridge term {:g} |b|² / m²", result.ridge) : "";
  const std::string mean = options.epsilon > 0.0 ? fmt::format("within {} of 1", options.epsilon) : "of 1";
  return {
      fmt::format("We reweighted m = {} training samples to resemble {} test samples on {} by kernel "
                  "mean matching (Huang et al., 2006).",
                  with_commas(result.m), with_commas(result.n), count_of(result.d, "feature")),
      fmt::format("The weights b minimise the squared maximum mean discrepancy between the weighted "
                  "training samples and the test samples{}, subject to 0 ≤ b ≤ {} and a mean {}.",
                  ridge, options.max_weight, mean),
      result.ridge > options.ridge
          ? fmt::format(
                "The ridge was raised until the effective sample size reached {} of the training samples.",
                percent_text(options.min_ess))
          : "",
      kernel_sentence(result.kernel, !options.kernel.bandwidth, result.m + result.n),
      options.landmarks > 0 ? fmt::format("The kernel was replaced by its Nyström approximation on {}.",
                                          count_of(options.landmarks, "pooled sample"))
                            : "",
      fmt::format("The solver {} after {}, with a duality gap of {}.",
                  result.converged ? "converged" : "was stopped before convergence",
                  count_of(result.iterations, "iteration"), number_text(result.duality_gap)),
      fmt::format("The effective sample size, (Σb)² / Σb², was {}.", effective_size_text(result))};
}

}  // namespace

Page kmm_page(const Cohort& cohort, const KmmOptions& options, const KmmResult& result) {
  Page page{fmt::format("{} weighted towards {}", group_label(cohort, 0), group_label(cohort, 1)),
            balance_sentence(cohort, result)};
  if (!result.converged)
    page.remarks.emplace_back(
        "The solver stopped short of its tolerance: these weights are allowed, but not the best.");
  page.numbers = {
      {"MMD² after weighting", number_text(result.mmd2), number_text(result.mmd2_before) + " before"},
      {"Effective sample size", effective_size_text(result), "of " + count_of(result.m, "training row")},
      {"Largest weight", number_text(extent_of(result.weights).high),
       "the cap is " + number_text(options.max_weight)}};
  page.figures = {weights_figure(result), convergence_figure(result)};
  if (!result.balance.empty()) {
    const Index furthest = WorstBalance(result).in_distribution;
    page.numbers.push_back(balance_number(result));
    page.numbers.push_back({"Largest KS distance", number_text(result.balance[furthest].ks_after),
                            "in " + short_name(cohort.feature_name(furthest))});
    page.figures.insert(page.figures.begin(), balance_figure(cohort, result));
  }
  page.methods = methods(options, result);
  page.references = {kmm_reference};
  return page;
}

void add_learner(Page& page, const Cohort& cohort, const Targets& targets, const LearnerOptions& options,
                 const LearnerComparison& fits) {
  const std::string label = short_name(cohort.labels.column);
  page.methods.push_back(fmt::format("The {} learner was fitted to “{}” with and without the weights.",
                                     learner_names[targets.learner], label));
  if (!options.penalty && fits.weighted.penalty)
    page.methods.emplace_back(
        "Each fit's penalty was chosen by five-fold cross-validation with its own weights.");
  if (!fits.weighted.error) return;
  page.numbers.push_back({targets.classes.empty() ? "Mean squared test error" : "Test error rate",
                          number_text(fits.weighted.error),
                          number_text(fits.unweighted.error) + " without the weights"});
  page.numbers.push_back({"Its change by weighting", number_text(fits.difference),
                          "standard error " + number_text(fits.standard_error)});
}

void add_effect(Page& page, const Cohort& cohort, const OutcomeEffect& effect) {
  page.remarks.insert(page.remarks.begin(), effect_sentence(cohort, effect));
  page.methods.push_back(
      fmt::format("The effect is the mean of “{}” in the test samples less its weighted mean in the training "
                  "samples; its "
                  "standard error takes the weights as fixed.",
                  short_name(cohort.outcomes.column)));
}

}  // namespace mmdkit::html
