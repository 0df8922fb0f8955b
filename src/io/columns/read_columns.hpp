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
  /// Of the columns that take part.
  std::uint64_t checksum = 0;
};

/// Collective. A delimited table is typed cell by cell. Other formats give their features and annotations,
/// and data in memory their matrix and their typed columns.
ColumnInput read_columns(const Context& context, const std::string& input, const ReadOptions& options,
                         ColumnChoice& choice);

}  // namespace mmdkit
