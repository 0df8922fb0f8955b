#pragma once

#include "analyses/drift/drift.hpp"
#include "analyses/match/summaries/number_column.hpp"

namespace mmdkit::drift {

/// Compares one column of two tables, on one thread. `draws` puts their rows in random order. `leads` says
/// that it is the first of several columns.
ColumnDrift compare_column(const Context& alone, const Column& a, const Column& b,
                           const std::array<matching::RowDraws, 2>& draws, bool leads,
                           const PermutationOptions& options);

}  // namespace mmdkit::drift
