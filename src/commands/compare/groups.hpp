#pragma once

#include "data/cohort/cohort.hpp"
#include "render/chart/heat_map.hpp"
#include "render/data_table.hpp"

// What a cohort's `shown` columns say of each of its groups: the value that all the group's rows have, if
// they have any.
namespace mmdkit::twosample {

/// Throws an input error if a column has two values within a group.
void check_shown_columns(const Cohort& cohort);

/// A row for each group, which can serve as the sample sheet of the distances.
DataTable groups_table(const Cohort& cohort);

/// Gives the map of the groups in this order a strip for each column, and returns the strips' legends. Many
/// numbers are marked by their quarter.
std::vector<html::Chart> add_strips(html::HeatMap& map, const Cohort& cohort, std::span<const Index> order);

}  // namespace mmdkit::twosample
