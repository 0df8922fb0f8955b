#include "data/prepare/value_warnings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "data/cohort/design_columns.hpp"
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

/// What chance makes of the ratio below, for two groups: about `level` chi-squared(`freedom`) / `freedom`.
struct ChanceRatio {
  double level = 0.0;
  double freedom = 0.0;
};

/// Collective. The mean products of the listed rows, over the features that vary, standardised.
Matrix standardised_products(const Context& context, const Pool& pool, const Moments& moments,
                             std::span<const Index> rows) {
  constexpr Index step = 16'384;
  const Index count = std::ssize(rows);
  const Index width = pool.values->columns();
  const auto varying = static_cast<double>(width - std::ranges::count(moments.variances, 0.0));
  Matrix products = zero_matrix(count, count);
  std::vector<double> scores(count);
  for (Index first = 0; first < width; first += step) {
    Matrix block(count, std::min(step, width - first));
    fetch_rows(context.comm, *pool.values, rows, {first, first + block.columns()}, block.view());
    for (Index j = first; j < first + block.columns(); ++j) {
      if (moments.variances[j] == 0.0) continue;
      const double unit = std::sqrt(moments.variances[j]) * std::sqrt(varying);
      for (Index a = 0; a < count; ++a) scores[a] = (block(a, j - first) - moments.means[j]) / unit;
      for (Index a = 0; a < count; ++a) {
        for (Index b = 0; b < count; ++b) products(a, b) += scores[a] * scores[b];
      }
    }
  }
  return products;
}

/// Collective. From a few rows at the same places in both groups. Correlated features leave less freedom; an
/// outlier that inflates the variances, or rows that are paired by their order, lower the level.
ChanceRatio chance_ratio(const Context& context, const Pool& pool, const Moments& moments) {
  const std::array groups{pool.groups.rows_of(0), pool.groups.rows_of(1)};
  const Index count = std::min({Index{32}, groups[0].size(), groups[1].size()});
  std::vector<Index> rows;
  for (const Range group : groups) {
    for (Index i = 0; i < count; ++i) rows.push_back(group.begin + i * group.size() / count);
  }
  const Matrix products = standardised_products(context, pool, moments, rows);
  const auto size = static_cast<double>(count);
  std::array<double, 2> own{};
  double paired = 0.0;
  double squares = 0.0;
  for (Index a = 0; a < 2 * count; ++a) {
    own[a / count] += products(a, a) / size;
    if (a < count) paired += products(a, a + count) / size;
    for (Index b = 0; b < a; ++b) squares += std::pow(products(a, b), 2) / (size * (2.0 * size - 1.0));
  }
  const auto varying =
      static_cast<double>(pool.values->columns() - std::ranges::count(moments.variances, 0.0));

  const double shared = groups[0].size() == groups[1].size() ? std::max(paired, 0.0) : 0.0;
  return {std::min({own[0], own[1], 1.0}) - shared,
          std::min(varying, std::pow((own[0] + own[1]) / 2.0, 2) / squares)};
}

/// Collective. Whether two groups of unrelated rows give so small a ratio less than once in a thousand times,
/// by Chernoff's bound.
bool is_below_chance(const Context& context, const Pool& pool, const PartedMoments& moments, double ratio) {
  const bool has_two_groups =
      moments.parts.size() == 2 && moments.parts[0].rows >= 5 && moments.parts[1].rows >= 5;
  // Strata and pairs are there to make the groups more alike than chance would.
  if (ratio >= 0.5 || !has_two_groups || !pool.strata.empty() || !pool.subjects.empty()) return false;
  const ChanceRatio chance = chance_ratio(context, pool, moments.pooled);
  if (ratio >= 0.5 * chance.level) return false;
  const double fraction = ratio / chance.level;
  return 0.5 * chance.freedom * (std::log(fraction) + 1.0 - fraction) < std::log(1e-3) &&
         !has_matched_groups(pool);
}

/// Collective. By chance alone, a feature's variance between the groups is about its variance overall: their
/// ratio is near 1.
void warn_about_equal_means(const Context& context, const Pool& pool, const PartedMoments& moments) {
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
  const bool are_equal = mean_ratio < (varying < 5 ? 1e-8 : 1e-3);
  if (!are_equal && (varying < 5 || !is_below_chance(context, pool, moments, mean_ratio))) return;
  context.log->warn(
      "the groups' means agree implausibly well, better than chance allows, as after a batch correction or "
      "after "
      "standardising each group by itself; a large p-value is then no sign of likeness: `mmdkit sweep` looks "
      "for the "
      "differences that remain, and the original values show those that were removed");
}

double root_mean_square(const Moments& moments) {
  double sum = 0.0;
  for (std::size_t j = 0; j < moments.means.size(); ++j)
    sum += moments.means[j] * moments.means[j] + moments.variances[j];
  return std::sqrt(sum / static_cast<double>(moments.means.size()));
}

}  // namespace

void warn_about_values(const Context& context, const Pool& pool, const PartedMoments& moments) {
  Log& log = *context.log;
  warn_about_dominant_feature(log, pool, moments.pooled);
  if (moments.parts.size() < 2) return;
  warn_about_equal_means(context, pool, moments);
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
         gaps.smallest < detection_limit && is_whole(gaps.smallest) &&
         std::ranges::all_of(gaps.largest, is_whole);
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
