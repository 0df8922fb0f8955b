#pragma once

#include "analyses/associate/design/term.hpp"
#include "data/cohort/cohort_request.hpp"
#include "parallel/context.hpp"

namespace mmdkit::associate {

/// Collective. Expands the items under the request's `with` and `covariates` into terms, and leaves in their
/// place the columns that the terms' variables are. The terms have no names yet. Main effects come before
/// interactions, and the tested terms before the covariates.
///
/// As in R, a:b is an interaction, a*b is a + b + a:b, a/b is a + a:b, and brackets group. Text that is the
/// name of a column, or that stands in backticks, is not taken apart; the inputs are read to learn those
/// names.
std::vector<Term> expand_terms(const Context& context, CohortRequest& request);

}  // namespace mmdkit::associate
