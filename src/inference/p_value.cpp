#include "inference/p_value.hpp"

#include <cmath>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr Index max_permutations = 100'000'000;

}  // namespace

double NullDraws::p_value() const {
  const double observed = statistics.front();
  const auto at_least = std::count_if(statistics.begin(), statistics.end(),
                                      [&](double value) { return value >= observed - tolerance; });
  return static_cast<double>(at_least) / static_cast<double>(statistics.size());
}

std::optional<double> NullDraws::threshold(double alpha) const {
  const auto count = static_cast<double>(statistics.size());
  auto allowed = static_cast<Index>(std::ceil(alpha * count));
  while (static_cast<double>(allowed) / count > alpha) --allowed;
  if (allowed == 0) return {};
  std::vector<double> others = permuted();
  std::nth_element(others.begin(), others.begin() + allowed - 1, others.end(), std::greater());
  return others[allowed - 1] + tolerance;
}

NullDraws NullDraws::standardised() const {
  const auto count = static_cast<double>(statistics.size());
  const auto [lowest, highest] = std::ranges::minmax(statistics);
  const double range = highest - lowest;
  if (range <= tolerance) return {std::vector<double>(statistics.size())};
  const double mean = std::accumulate(statistics.begin(), statistics.end(), 0.0) / count;
  // In units of the range, since a narrow kernel's statistics would underflow when squared.
  double squares = 0.0;
  for (const double value : statistics) squares += std::pow((value - mean) / range, 2);
  const double deviation = range * std::sqrt(squares / count);
  NullDraws z{statistics, tolerance / deviation};
  for (double& value : z.statistics) value = (value - mean) / deviation;
  return z;
}

void validate(const PermutationOptions& options) {
  if (!(options.alpha > 0.0 && options.alpha < 1.0)) {
    throw usage_error("--alpha is {}; give a level between 0 and 1, such as 0.05", options.alpha);
  }
  if (options.permutations < 0 || options.permutations > max_permutations) {
    throw usage_error("--permutations is {}; give a number from 0 to {}", options.permutations,
                      with_commas(max_permutations));
  }
}

Verdict make_verdict(const Labelings& labelings, std::optional<double> p_value, double alpha, Log& log) {
  if (!p_value) return {.alpha = alpha};
  // Rows that are left over from bins keep the mirror image from being a tie.
  const double smallest = std::min(labelings.smallest_p_value(), *p_value);
  if (smallest > alpha) {
    log.warn(fmt::format(
        "p cannot go below {:.3g}, so no difference can be detected at level {}; {}", smallest, alpha,
        labelings.exact() ? "more samples are needed"
                          : fmt::format("give --permutations {} or more", std::ceil(1.0 / alpha) - 1.0)));
  }
  return {labelings.count() - 1, labelings.exact(), p_value, smallest, alpha, *p_value <= alpha};
}

std::vector<double> adjust_p_values(std::span<const double> p_values, Adjust method) {
  const Index count = std::ssize(p_values);
  std::vector<Index> order = indices({0, count});
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return p_values[a] < p_values[b]; });
  std::vector<double> adjusted(count);
  double bound = method == Adjust::holm ? 0.0 : 1.0;
  for (Index step = 0; step < count; ++step) {
    const Index rank = method == Adjust::holm ? step : count - 1 - step;
    const double p = p_values[order[rank]];
    // A p-value is a ratio of counts. Fifteen digits keep 190 / 3800 from landing an ulp above 0.05.
    const double factor = method == Adjust::holm ? static_cast<double>(count - rank)
                                                 : static_cast<double>(count) / static_cast<double>(rank + 1);
    const double scaled = factor == 1.0 ? p : std::max(p, std::round(p * factor * 1e15) / 1e15);
    bound = method == Adjust::holm ? std::max(bound, scaled) : std::min(bound, scaled);
    adjusted[order[rank]] = std::min(1.0, bound);
  }
  return adjusted;
}

}  // namespace mmdkit
