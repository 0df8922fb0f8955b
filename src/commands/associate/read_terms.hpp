#pragma once

#include "analyses/associate/design/model.hpp"
#include "base/log.hpp"
#include "data/cohort/cohort.hpp"
#include "io/columns/column_choice.hpp"

namespace mmdkit::associate {

/// Reads what --type says of each column under --with and then --covariates.
std::vector<std::optional<DeclaredType>> declared_types(const CohortRequest& request,
                                                        std::span<const std::string> settings);

/// Gives the formula the cohort's `terms` as its variables, and names its terms after them. Text, and whole
/// numbers of at most ten values, are categories.
void read_variables(Log& log, const Cohort& cohort, const CohortRequest& request,
                    std::span<const std::optional<DeclaredType>> types, Formula& formula);

}  // namespace mmdkit::associate
