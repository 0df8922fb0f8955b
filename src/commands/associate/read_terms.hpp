#pragma once

#include "analyses/associate/term.hpp"
#include "base/log.hpp"
#include "data/cohort/cohort.hpp"
#include "io/columns/column_choice.hpp"

namespace mmdkit::associate {

/// Reads what --type says of each column under --with and then --covariates. Throws a usage error if there is
/// no term, or if a column has two roles.
std::vector<std::optional<DeclaredType>> declared_types(const CohortRequest& request,
                                                        std::span<const std::string> settings);

/// Types the cohort's terms. Text, and whole numbers of at most ten values, are categories.
std::vector<Term> read_terms(Log& log, const Cohort& cohort, const CohortRequest& request,
                             std::span<const std::optional<DeclaredType>> types);

}  // namespace mmdkit::associate
