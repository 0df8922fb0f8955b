#pragma once

#include "analyses/match/conversions/recoding.hpp"
#include "analyses/match/summaries/level_column.hpp"
#include "analyses/match/summaries/number_column.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// One table, ready for matching. Each column has an entry in either `numbers` or `levels`.
struct PreparedTable {
  /// Collective. Without `draws` there is no median bandwidth, and the numbers stay unsorted.
  PreparedTable(const Context& context, ColumnTable columns, const RowDraws* draws);

  [[nodiscard]] bool is_numeric(Index j) const { return table.columns[j].is_numeric(); }
  /// Collective. Standardises each column of numbers by itself.
  void standardise(const Context& context, std::vector<Attribute>& described);

  ColumnTable table;
  std::vector<Attribute> attributes;
  std::vector<NumberColumn> numbers;
  std::vector<LevelColumn> levels;
  std::vector<LevelCounts> counts;
  /// The memory that the n-grams of all text take, which no plan can foresee.
  Index text_bytes = 0;

 private:
  void prepare(Index j, const RowDraws* draws);
};

}  // namespace mmdkit::matching
