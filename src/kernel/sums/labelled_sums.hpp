#pragma once

#include <cstdint>
#include <span>

#include "base/matrix.hpp"

// Vector loops that sum something over the rows which each of many labelings picks.

namespace mmdkit {

/// Bit r of element (w, l) says whether labeling l picks row 32 w + r.
using PickedRows = View<const std::uint32_t>;
inline constexpr Index rows_per_pick_word = 32;
inline constexpr Index terms_per_picked_row = 8;

/// counts[l] = how many of the rows labeling l picks.
void count_picked(PickedRows picked, Range rows, std::span<double> counts);

/// Adds to each word's 8 `sums` the rows of the 32 x 8 `terms` that the word picks. Tables of the subset sums
/// of five or six rows make that six additions for each word, not 32.
void add_picked_terms(std::span<const std::uint32_t> words, std::span<const double> terms,
                      std::span<double> sums);

inline constexpr Index picked_sum_columns = 16;

/// Sums each of the 16 columns of `values`, which has 32 rows for each word, over the rows that labeling l
/// picks, and raises largest[l] to the largest size among those sums. Only the sums must fit into 32 bits.
void raise_to_picked_sums(PickedRows picked, std::span<const std::int32_t> values,
                          std::span<std::int32_t> largest);

/// sums[j] = the sum of rows[i][j] over all i.
void sum_listed_rows(std::span<const double* const> rows, std::span<double> sums);

/// sums[i] += factor terms[i]
void add_multiple(double factor, std::span<const double> terms, std::span<double> sums);

}  // namespace mmdkit
