#pragma once

#include "analyses/drift/drift.hpp"

// The change of one column in plain terms.

namespace mmdkit::drift {

/// Sets both sides' percentiles and moments, and where they part most. Either sample may be empty.
void describe_numbers(std::span<const double> sorted_a, std::span<const double> sorted_b,
                      ColumnDrift& column);

/// A level, and how many cells of each table hold it.
struct PooledLevel {
  std::string name;
  std::array<Index, 2> counts{};
};

std::vector<PooledLevel> pool_categories(const Column& a, const Column& b);

/// Sets the levels that changed most, and those that only one table has.
void describe_categories(std::vector<PooledLevel> levels, ColumnDrift& column);

/// The codes of some cells of each table's column, none of which is missing.
using CodeLists = std::array<std::vector<std::int32_t>, 2>;

/// Describes the lengths of the listed cells, and the words whose proportions changed most.
void describe_text(const Column& a, const Column& b, const CodeLists& codes, ColumnDrift& column);

}  // namespace mmdkit::drift
