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

/// So many keys are no accident: among 50 dense numbers or codes, some would be equal.
constexpr Index plainly_keys = 50;

bool numbers_identify(const std::string& name, std::span<const double> sorted, bool leads) {
  const Index cells = std::ssize(sorted);
  const Index distinct = distinct_whole_numbers(sorted);
  if (distinct == 0) return false;
  if (is_named_like_key(name)) return are_many(distinct, cells);
  const double places_per_row = (sorted.back() - sorted.front() + 1.0) / static_cast<double>(cells);
  return distinct == cells &&
         (cells >= plainly_keys ? places_per_row <= 4.0 : leads && cells >= 5 && places_per_row == 1.0);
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

}  // namespace

bool look_like_keys(const ColumnSample& sample, bool leads) {
  const Column& column = *sample.column;
  if (column.type_given || column.type == AttributeType::date) return false;
  return column.is_numeric() ? numbers_identify(column.name, sample.sorted, leads)
                             : words_identify(column, sample.side.count);
}

bool is_identifier(const ColumnSample& a, const ColumnSample& b) {
  if (!a.are_keys || b.are_keys) return b.are_keys && (a.are_keys || a.side.count == 0);
  return a.side.count >= plainly_keys && (b.sorted.empty() || distinct_whole_numbers(b.sorted) > 0);
}

}  // namespace mmdkit::drift
