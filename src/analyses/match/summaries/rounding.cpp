#include "analyses/match/summaries/rounding.hpp"

#include <cmath>
#include <map>

#include "kernel/sums/line_sums.hpp"

namespace mmdkit::matching {
namespace {

/// The finite ones among the first values, ascending.
std::vector<double> first_values(std::span<const double> values) {
  std::vector<double> sorted;
  std::ranges::copy_if(values.first(std::min<std::size_t>(values.size(), 2000)), std::back_inserter(sorted),
                       [](double value) { return std::isfinite(value); });
  sort_numbers(sorted);
  return sorted;
}

/// The one value within single precision of `centre`, or NaN if there are none or several.
double lone_value_near(std::span<const double> sorted, double centre) {
  const double reach = std::abs(centre) * std::numeric_limits<float>::epsilon();
  const auto first = std::ranges::lower_bound(sorted, centre - reach);
  const auto end = std::ranges::upper_bound(sorted, centre + reach);
  return first != end && *first == *std::prev(end) ? *first : not_a_number;
}

}  // namespace

bool undo_rounding(std::span<const double> a, std::span<double> b) {
  const std::vector<double> in_a = first_values(a);
  const std::vector<double> in_b = first_values(b);
  std::map<double, double> twins;
  for (auto recurring = in_b.begin();
       (recurring = std::adjacent_find(recurring, in_b.end())) != in_b.end();) {
    const double value = *recurring;
    recurring = std::upper_bound(recurring, in_b.end(), value);
    if (lone_value_near(in_b, value) != value) continue;
    const double twin = lone_value_near(in_a, value);
    // Whole numbers, such as times in seconds, can be so close without any rounding.
    const bool both_whole = value == std::floor(value) && twin == std::floor(twin);
    if (!std::isnan(twin) && twin != value && !both_whole) twins.emplace(value, twin);
  }
  if (twins.empty()) return false;
  for (double& value : b) {
    const auto twin = std::isnan(value) ? twins.end() : twins.find(value);
    if (twin != twins.end()) value = twin->second;
  }
  return true;
}

}  // namespace mmdkit::matching
