#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "commands/kmm/document.hpp"
#include "render/chart/plot.hpp"

namespace mmdkit::weighting {
namespace {

using namespace html;

constexpr Index most_features = 25;

Figure weights_figure(const KmmResult& result) {
  const Extent range{0.0, extent_of(result.weights).high};
  // A few large weights would otherwise squeeze all the others into one bin.
  const Extent shown{0.0, std::min(range.high, std::max(4.0, 1.5 * order_statistic(result.weights, 0.99)))};
  Plot plot{.x = {"Weight", AxisKind::linear, {0.0}}, .y = {"Training rows", AxisKind::counts, {0.0}}};
  plot.series.push_back(
      {"weights", Shape::histogram, Ink::blue, histogram(result.weights, shown, bins_for(result.m))});
  plot.x_rules.push_back({"unweighted", 1.0});
  std::string caption = "Rows above 1 stand for test rows that the training set has too few of.";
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
  return {
      "convergence",
      "How near the optimum they are",
      {draw(plot)},
      "The gap is a proven bound on how far the objective is above its minimum; a gap of 0 is not drawn."};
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
            .series = {{"before weighting", Shape::dots, Ink::red}, {"after", Shape::dots, Ink::blue}},
            .x_rules = {{fmt::format("±{}", good_balance), -good_balance}, {"", good_balance}},
            .width = full_width};
  for (const Index feature : features) {
    const double row = plot.add_row(cohort.feature_name(feature));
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

}  // namespace

std::vector<Figure> kmm_figures(const Cohort& cohort, const KmmResult& result) {
  return {balance_figure(cohort, result), weights_figure(result), convergence_figure(result)};
}

}  // namespace mmdkit::weighting
