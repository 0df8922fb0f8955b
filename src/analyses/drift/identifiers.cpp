#include "analyses/drift/column_drift.hpp"

#include <cmath>

#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"

namespace mmdkit::drift {
namespace {

/// Whether a name is like "id", "order_id", "OrderID" or "uuid", and not like "paid".
bool is_named_like_key(const std::string& name) {
  return ends_with_id(name) || is_named_like_id(name) || heads_samples(name);
}

/// A few distinct values, like the ids of five stores, are categories and not identifiers.
bool are_many(Index distinct, Index cells) { return distinct > std::min<Index>(50, cells / 2); }

Index distinct_whole_numbers(std::span<const double> sorted) {
  Index distinct = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (sorted[i] != std::floor(sorted[i])) return 0;
    distinct += i == 0 || sorted[i] != sorted[i - 1] ? 1 : 0;
  }
  return distinct;
}

}  // namespace

bool numbers_identify(const std::string& name, std::span<const double> sorted_a,
                      std::span<const double> sorted_b, bool leads) {
  const Index m = std::ssize(sorted_a);
  const Index n = std::ssize(sorted_b);
  const Index in_a = distinct_whole_numbers(sorted_a);
  const Index in_b = distinct_whole_numbers(sorted_b);
  if (in_a == 0 || in_b == 0) return false;
  if (is_named_like_key(name)) return are_many(in_a, m) || are_many(in_b, n);
  if (in_a < m || in_b < n) return false;
  const double places = sorted_a.back() - sorted_a.front() + sorted_b.back() - sorted_b.front() + 2.0;
  const double places_per_row = places / static_cast<double>(m + n);
  // Distinct numbers this dense are no accident: among 50, some would be equal.
  return std::min(m, n) >= 50 ? places_per_row <= 4.0 : leads && std::min(m, n) >= 5 && places_per_row == 1.0;
}

bool words_identify(const Column& column, Index cells) {
  const auto holds = [&](const char* letters) {
    return std::ranges::count_if(column.levels, [&](const std::string& level) {
      return level.find_first_of(letters) != std::string::npos;
    });
  };
  const Index distinct = std::ssize(column.levels);
  if (is_named_like_key(column.name)) return are_many(distinct, cells) && 2 * holds(" ") < distinct;
  return cells >= 10 && 20 * distinct >= 19 * cells && holds(" @") == 0 &&
         10 * holds("0123456789") >= 9 * distinct;
}

}  // namespace mmdkit::drift
