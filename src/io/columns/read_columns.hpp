#pragma once

#include "io/columns/column_choice.hpp"
#include "io/reader.hpp"

namespace mmdkit {

/// All rows of one input.
struct ColumnInput {
  ColumnTable table;
  /// What is needed to select rows: the ids and some columns as metadata, but no values.
  Dataset rows;
  std::vector<std::string> left_out;
  /// The checksum covers the columns that take part.
  std::uint64_t checksum = 0;
};

/// What a command wants kept of its tables, beside their typed columns.
struct TableExtras {
  /// Cells that spoil a column of numbers or dates, which are otherwise refused.
  bool strays = false;
  /// A table's `cells`.
  bool cells = false;
  /// A column of categories that the tables take from a sheet, if they lack it.
  std::string from_sheets;
};

/// Collective. Reads any input, and gives a type to each of its features and then each column of its
/// metadata.
ColumnInput read_columns(const Context& context, const std::string& input, const ReadOptions& options,
                         ColumnChoice& choice, const TableExtras& extras);

}  // namespace mmdkit
