#pragma once

#include <array>

#include "kernel/sums/labelled_sums.hpp"

// Vector loops that standardise a strip of a table's columns, and find its largest sum under each labeling.

namespace mmdkit {

inline constexpr Index strip_columns = picked_sum_columns;
using StripRow = std::array<double, strip_columns>;

/// Takes the means of the listed rows from those rows, and returns their sums of squares. A constant column
/// becomes exactly 0.
StripRow centre_rows(MutableMatrixView strip, std::span<const Index> rows);

/// Sets the listed rows of `integers` to those of the strip times the factors, rounded towards 0.
void round_rows(MatrixView strip, std::span<const Index> rows, const StripRow& factors,
                std::span<std::int32_t> integers);

/// Sums each column of one or two strips over the rows that labeling l picks, and raises largest[l] to the
/// largest size among those sums, which may be up to 1.02 x 2^30. Each strip has 32 rows for each word, of
/// which all from number `rows` on are 0.
///
/// This gives what raise_to_picked_sums does, and is quicker for many strips of few rows. Few columns come
/// near the largest sum so far. So the sums are first taken of the values' upper 16 bits, from tables of
/// subset sums, and exactly only where that leaves a doubt.
void raise_to_largest_sums(PickedRows picked, Index rows, std::span<const std::int32_t> strips,
                           std::span<std::int32_t> largest);

}  // namespace mmdkit
