#pragma once

#include "data/columns/column.hpp"

// Columns that name the rows, and so differ between any two batches.

namespace mmdkit::drift {

/// Whether whole numbers are identifiers: they are many and have a name like customer_id, or count the rows.
/// `leads` says that this is the first of several columns, where a short count is enough.
bool numbers_identify(const std::string& name, std::span<const double> sorted_a,
                      std::span<const double> sorted_b, bool leads);

/// Whether spaceless words are identifiers: many under a name like customer_id, or near unique with digits.
bool words_identify(const Column& column, Index cells);

}  // namespace mmdkit::drift
