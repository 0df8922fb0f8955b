#include "analyses/match/summaries/rounding.hpp"

#include <cmath>
#include <map>

#include "base/index.hpp"

namespace mmdkit::matching {
namespace {

using ValueCounts = std::map<double, Index>;

ValueCounts first_values(std::span<const double> values) {
  ValueCounts counts;
  for (const double value : values.first(std::min<std::size_t>(values.size(), 2000))) {
    if (std::isfinite(value)) ++counts[value];
  }
  return counts;
}

/// The one value within single precision of `centre`, or NaN if there are none or several.
double lone_value_near(const ValueCounts& counts, double centre) {
  const double reach = std::abs(centre) * std::numeric_limits<float>::epsilon();
  const auto first = counts.lower_bound(centre - reach);
  const auto last = counts.upper_bound(centre + reach);
  return first != last && std::next(first) == last ? first->first : not_a_number;
}

}  // namespace

bool undo_rounding(std::span<const double> a, std::span<double> b) {
  const ValueCounts in_a = first_values(a);
  const ValueCounts in_b = first_values(b);
  std::map<double, double> twins;
  for (const auto& [value, count] : in_b) {
    if (count == 1 || lone_value_near(in_b, value) != value) continue;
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
