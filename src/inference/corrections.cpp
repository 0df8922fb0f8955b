#include "inference/corrections.hpp"

#include <cmath>
#include <utility>

namespace mmdkit {
namespace {

/// Counts as a Tally does, for many observed values and the same draws.
class SortedDraws {
 public:
  explicit SortedDraws(std::vector<double> draws) : sorted_(std::move(draws)) { std::ranges::sort(sorted_); }

  [[nodiscard]] double fraction_from(double least) const {
    return static_cast<double>(sorted_.end() - std::ranges::lower_bound(sorted_, least)) /
           static_cast<double>(sorted_.size());
  }

 private:
  std::vector<double> sorted_;
};

/// How extreme a labelling is under one kernel.
struct Standing {
  double p_value = HUGE_VAL;
  double z = 0.0;

  [[nodiscard]] bool beats(const Standing& other) const {
    return p_value < other.p_value || (p_value == other.p_value && z > other.z);
  }
};

}  // namespace

std::vector<double> adjust_p_values(std::span<const double> p_values, Adjust method) {
  const Index count = std::ssize(p_values);
  std::vector<Index> order = indices({0, count});
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return p_values[a] < p_values[b]; });
  std::vector<double> adjusted(count);
  double bound = method == Adjust::holm ? 0.0 : 1.0;
  for (Index step = 0; step < count; ++step) {
    const Index rank = method == Adjust::holm ? step : count - 1 - step;
    const double p = p_values[order[rank]];
    // Most p-values are ratios of counts. Fifteen decimals keep 190 / 3800 from landing an ulp above 0.05.
    const double factor = method == Adjust::holm ? static_cast<double>(count - rank)
                                                 : static_cast<double>(count) / static_cast<double>(rank + 1);
    const double scaled =
        factor == 1.0 || p < 1e-9 ? p * factor : std::max(p, std::round(p * factor * 1e15) / 1e15);
    bound = method == Adjust::holm ? std::max(bound, scaled) : std::min(bound, scaled);
    adjusted[order[rank]] = std::min(1.0, bound);
  }
  return adjusted;
}

bool DrawingOn::goes_on(std::vector<Index>& open, const std::function<double(Index)>& p_value, Index enough) {
  constexpr Index most_draws_of_round = 1'000'000'000;
  if (is_over_) return false;
  const double reach = static_cast<double>(is_at_last_rounds_ ? 1 : enough) / static_cast<double>(draws_);
  std::erase_if(open, [&](Index test) { return !(p_value(test) < reach); });
  const Index count = std::ssize(open);
  if (count == 0) return false;

  const Index needed = draws_to_reject(static_cast<double>(count));
  const Index wanted = std::max(needed, draws_for_power(count, reach));
  const bool lengthens = draws_ + 1 < needed || (!is_at_last_rounds_ && 2 * (draws_ + 1) <= wanted);
  if (lengthens && needed <= most_draws_of_round / count) {
    draws_ = std::max(wanted, 2 * (draws_ + 1)) - 1;
    return true;
  }
  return !std::exchange(is_at_last_rounds_, true) && goes_on(open, p_value, enough);
}

Index DrawingOn::draws_to_reject(double hits) const {
  // Benjamini and Hochberg reject k tests together at k times the p-value that a lone one needs.
  return 1 + permutations_needed(alpha_ * (method_ == Adjust::bh ? hits : 1.0), tests_);
}

// With just the draws that it needs, a test is lost if a single one reaches it. With 4 times as many,
// Benjamini and Hochberg's correction still finds a tenth less than exact p-values would, and with 16 times a
// hundredth.
Index DrawingOn::draws_for_power(Index open, double reach) const {
  constexpr Index cheap_draws = 4'000'000;
  constexpr Index most_fine_draws = 20'000;
  const double beyond_chance = std::max(1.0, static_cast<double>(open) - reach * static_cast<double>(tests_));
  const Index fine =
      method_ == Adjust::bh ? std::min(most_fine_draws, 16 * draws_to_reject(beyond_chance)) : 0;
  return std::min(cheap_draws / open, std::max(fine, 4 * draws_to_reject(static_cast<double>(open))));
}

void LargestZ::add(const NullDraws& draws) {
  const NullDraws z = draws.standardised();
  merge({{least_tie(z.statistics.front(), z.tolerance)}, z.statistics});
}

void LargestZ::merge(const LargestZ& other) {
  least.insert(least.end(), other.least.begin(), other.least.end());
  largest.resize(std::max(largest.size(), other.largest.size()), -HUGE_VAL);
  for (std::size_t b = 0; b < other.largest.size(); ++b) largest[b] = std::max(largest[b], other.largest[b]);
}

std::vector<double> LargestZ::adjust(std::vector<double> p_values) const {
  const SortedDraws sorted(largest);
  for (std::size_t j = 0; j < p_values.size(); ++j)
    p_values[j] = std::max(p_values[j], sorted.fraction_from(least[j]));
  return p_values;
}

Search adjust_for_search(std::span<const Measurement> measurements) {
  std::vector<Standing> best(measurements.front().draws.statistics.size());
  std::vector<Standing> observed;
  Search search;
  for (const Measurement& measurement : measurements) {
    const NullDraws& draws = measurement.draws;
    const NullDraws z = draws.standardised();
    const SortedDraws sorted(draws.statistics);
    for (std::size_t b = 0; b < best.size(); ++b) {
      const Standing standing{sorted.fraction_from(least_tie(draws.statistics[b], draws.tolerance)),
                              z.statistics[b]};
      if (!standing.beats(best[b])) continue;
      best[b] = standing;
      if (b == 0) search.best = std::ssize(observed);
    }
    observed.push_back({draws.p_value(), least_tie(z.statistics.front(), z.tolerance)});
  }
  for (const Standing& standing : observed) {
    const auto as_extreme =
        std::ranges::count_if(best, [&](const Standing& other) { return !standing.beats(other); });
    search.p_adjusted.push_back(static_cast<double>(as_extreme) / static_cast<double>(best.size()));
  }
  return search;
}

}  // namespace mmdkit
