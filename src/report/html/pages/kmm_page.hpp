#pragma once

#include "data/cohort.hpp"
#include "kmm/learners.hpp"
#include "mmdkit/kmm.hpp"
#include "report/html/page.hpp"

namespace mmdkit::html {

/// The weights, the solver's convergence, and the balance of the features before and after weighting.
Page kmm_page(const Cohort& cohort, const KmmOptions& options, const KmmResult& result);

/// Adds a learner's error with and without the weights to that page.
void add_learner(Page& page, const Cohort& cohort, const Targets& targets, const LearnerComparison& fits);

}  // namespace mmdkit::html
