#include "data/prepare/value_warnings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

void warn_about_dominant_feature(Log& log, const Pool& pool, const Moments& moments) {
  const std::vector<double>& variances = moments.variances;
  const double total = std::accumulate(variances.begin(), variances.end(), 0.0);
  const auto largest = std::ranges::max_element(variances);
  const auto varying = std::ranges::count_if(variances, [](double variance) { return variance > 0.0; });
  if (varying < 2 || *largest < 0.9 * total) return;
  log.warn(fmt::format(
      "feature \"{}\" holds {:.0f}% of the variance, so the others hardly count; --transform zscore "
      "gives all the same weight",
      name_at(pool.features(), largest - variances.begin()), 100.0 * *largest / total));
}

/// By chance alone, a feature's variance between the groups is about its variance overall: their ratio is
/// near 1.
void warn_about_equal_means(Log& log, const PartedMoments& moments) {
  const Moments& pooled = moments.pooled;
  double ratios = 0.0;
  Index varying = 0;
  for (std::size_t j = 0; j < pooled.means.size(); ++j) {
    if (pooled.variances[j] == 0.0) continue;
    ++varying;
    for (const Moments& part : moments.parts) {
      if (part.rows > 0)
        ratios += static_cast<double>(part.rows) * std::pow(part.means[j] - pooled.means[j], 2) /
                  pooled.variances[j];
    }
  }
  if (varying == 0 || pooled.rows < 10) return;
  const double mean_ratio = ratios / static_cast<double>(varying * (std::ssize(moments.parts) - 1));
  // One feature falls below the smaller bound once in 10,000 times; many, even if correlated, hardly ever
  // below the larger.
  if (mean_ratio >= (varying < 5 ? 1e-8 : 1e-3)) return;
  log.warn(
      "the groups' means agree implausibly well, far better than chance allows; if each group was centred or "
      "standardised by itself, that hides real differences, so use the original values with --transform "
      "zscore");
}

double root_mean_square(const Moments& moments) {
  double sum = 0.0;
  for (std::size_t j = 0; j < moments.means.size(); ++j)
    sum += moments.means[j] * moments.means[j] + moments.variances[j];
  return std::sqrt(sum / static_cast<double>(moments.means.size()));
}

}  // namespace

void warn_about_values(Log& log, const Pool& pool, const PartedMoments& moments) {
  warn_about_dominant_feature(log, pool, moments.pooled);
  if (moments.parts.size() < 2) return;
  warn_about_equal_means(log, moments);
  // With few features, a difference in scale is more likely the finding than a fault.
  constexpr std::size_t many_features = 50;
  if (pool.inputs.size() < 2 || !pool.groups.column.empty() || moments.pooled.means.size() < many_features)
    return;
  for (std::size_t i = 1; i < moments.parts.size(); ++i) {
    warn_about_scales(log, pool.inputs.front().name, root_mean_square(moments.parts.front()),
                      pool.inputs[i].name, root_mean_square(moments.parts[i]));
  }
}

bool blanks_may_be_zeros(const Gaps& gaps, Index rows) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  const Index missing = gaps.missing_cells();
  return missing > 2 && 10 * missing >= rows * std::ssize(gaps.largest) && gaps.smallest > 0.0 &&
         is_whole(gaps.smallest) && std::ranges::all_of(gaps.largest, is_whole);
}

bool scales_differ(double first_size, double second_size) {
  return first_size > 10.0 * second_size || second_size > 10.0 * first_size;
}

void warn_about_scales(Log& log, const std::string& first, double first_size, const std::string& second,
                       double second_size) {
  if (!scales_differ(first_size, second_size)) return;
  log.warn(fmt::format(
      "the inputs are on different scales: values are about {:.3g} in size in {} and {:.3g} in {}, "
      "which alone tells them apart; --transform rank puts them on one",
      first_size, first, second_size, second));
}

}  // namespace mmdkit
