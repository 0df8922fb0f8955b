#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"

// Signs, in the first cells of a table, that it may mean something other than what it is read as.

namespace mmdkit {

/// The first cells of one column of numbers.
using ColumnCells = std::vector<std::string_view>;

/// Whether the cells run 0, 1, 2, ... or 1, 2, 3, ...
bool counts_rows(const ColumnCells& cells);

/// Warnings, each with its remedy, for a table whose columns of numbers start with these cells.
std::vector<std::string> doubts_about_numbers(std::span<const ColumnCells> columns, char separator);
std::vector<std::string> doubts_about_missing_header(std::span<const ColumnCells> columns);

}  // namespace mmdkit
