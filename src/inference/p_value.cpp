#include "inference/p_value.hpp"

#include <cmath>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr Index max_permutations = 100'000'000;

}  // namespace

void Tally::add(double statistic) {
  if (taken++ == 0) first = statistic;
  if (statistic >= least_tie(observed, tolerance) && ++reached == enough) stopped_at = taken;
  const double gap = scaled(statistic);
  sum += gap;
  squares += gap * gap;
}

double Tally::p_value() const {
  return stopped_at > 0 ? static_cast<double>(enough) / static_cast<double>(stopped_at)
                        : static_cast<double>(1 + reached) / static_cast<double>(1 + taken);
}

std::optional<double> Tally::z() const {
  const auto count = static_cast<double>(taken);
  const double mean = sum / count;
  const double variance = (squares - sum * mean) / (count - 1.0);
  if (variance > 1.0) return (scaled(observed) - mean) / std::sqrt(variance);
  return std::abs(scaled(observed) - mean) <= 1.0 ? std::optional(0.0) : std::nullopt;
}

double Tally::scaled(double statistic) const {
  return (statistic - first) / std::max(tolerance, std::numeric_limits<double>::min());
}

Tally NullDraws::tally(const DrawPlan& plan) const {
  if (counted) return *counted;
  Tally found(plan, statistics.front(), tolerance);
  for (std::size_t number = 1; number < statistics.size() && found.wants_more(); ++number)
    found.add(statistics[number]);
  return found;
}

std::optional<double> NullDraws::threshold(double alpha) const {
  const auto count = static_cast<double>(statistics.size());
  auto allowed = static_cast<Index>(std::ceil(alpha * count));
  while (!rejects(static_cast<double>(allowed) / count, alpha)) --allowed;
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

Index permutations_needed(double alpha, Index tests) {
  // The quotient may land an ulp above a whole number, or far beyond any integer.
  const double labelings = std::ceil(static_cast<double>(tests) / alpha * (1.0 - 1e-12));
  return static_cast<Index>(std::min(labelings, 1e18)) - 1;
}

Verdict make_verdict(const DrawPlan& plan, double p_value, double alpha) {
  // p can be below the plan's smallest, since rows left over from bins keep the mirror image from being a
  // tie.
  const double smallest = std::min(plan.smallest_p_value(), p_value);
  Verdict verdict{plan.count - 1, plan.exact, p_value, smallest, alpha};
  if (rejects(smallest, alpha)) verdict.reject = rejects(p_value, alpha);
  return verdict;
}

void warn_of_floor(const Verdict& verdict, Log& log, std::string_view finding) {
  const double smallest = verdict.smallest_p_value.value_or(0.0);
  if (rejects(smallest, verdict.alpha)) return;
  log.warn(fmt::format(
      "p cannot go below {:.3g}, so no {} can be detected at level {}; {}", smallest, finding, verdict.alpha,
      verdict.exact ? "more samples are needed"
                    : fmt::format("give --permutations {} or more", permutations_needed(verdict.alpha))));
}

}  // namespace mmdkit
