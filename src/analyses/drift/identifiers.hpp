#pragma once

#include "data/columns/column.hpp"

// Columns that name the rows, and so differ between any two batches.

namespace mmdkit {

/// Whole numbers that are many and have a name like customer_id, or that count the rows. `leads` says that
/// this is the first of several columns, where a short count is enough.
bool numbers_identify(const std::string& name, std::span<const double> sorted_a,
                      std::span<const double> sorted_b, bool leads);

/// Words without spaces that are many and have such a name, or that hardly recur and hold digits.
bool words_identify(const Column& column, Index cells);

}  // namespace mmdkit
