#pragma once

#include "analyses/kmm/learners.hpp"
#include "commands/common/page_parts.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit {

/// The cohort's first group is for training, and comes from its first input. Tables need `wants_tables`.
Report kmm_report(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                  bool wants_tables);

/// Adds a learner's scores and predictions to that report.
void add_learner(Report& report, const Cohort& cohort, const Targets& targets,
                 const LearnerComparison& comparison);

namespace html {

/// The weights, the solver's convergence, and the balance of the features before and after weighting.
Page kmm_page(const Cohort& cohort, const KmmOptions& options, const KmmResult& result);

/// Adds a learner's error with and without the weights to that page.
void add_learner(Page& page, const Cohort& cohort, const Targets& targets, const LearnerComparison& fits);

}  // namespace html
}  // namespace mmdkit
