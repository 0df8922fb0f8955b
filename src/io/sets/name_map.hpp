#pragma once

#include "data/cohort/cohort.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/columns/name_set.hpp"
#include "parallel/context.hpp"

// What --map names: a table, or an annotation of the first input's features, that gives them other names.
namespace mmdkit {

using Texts = std::vector<std::string>;

/// A message shows so many names of each side that did not meet.
inline constexpr Index names_shown = 4;

/// The rows of a map that list one of the cohort's features: that feature, and the cell with its other names.
using NameMap = std::vector<std::array<std::string, 2>>;

Texts feature_names(const Cohort& cohort);

/// The names in a cell of a map. GEO writes several as "A /// B", and pandas writes the id 780 as 780.0.
Texts names_in(std::string_view cell);

/// Collective; the map is on the root alone. Of a table it takes the column with the most of the `wanted`
/// names, or if there are none, that of the symbols. Throws an input error if it lists none of the features.
NameMap load_name_map(const Context& context, const std::string& map, const Cohort& cohort,
                      const CohortRequest& request, const NameSet& wanted = NameSet());

/// Collective. Replaces the cohort's symbols by the names that a map gives.
void take_symbols_from(const Context& context, const std::string& map, const CohortRequest& request,
                       Cohort& cohort);

/// The symbol of each feature, which is empty if it has none or that is its name. There is no list if none
/// has one.
Texts feature_symbols(const Cohort& cohort);

}  // namespace mmdkit
