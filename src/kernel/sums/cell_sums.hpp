#pragma once

#include <array>
#include <span>

namespace mmdkit {

/// The sums of 1, t, t^2 and t^3 over the values in one cell of a line, where t is a value's distance from
/// the cell's middle, in cells.
using CellSums = std::array<double, 4>;

/// Adds values in any order to the sums of their cells, which have one width and start at `origin`. The
/// values must lie in those cells.
void add_cell_sums(std::span<const double> values, double origin, double width, std::span<CellSums> cells);

}  // namespace mmdkit
