#pragma once

#include "analyses/kmm/effect.hpp"
#include "analyses/kmm/learners.hpp"
#include "commands/common/parts.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// The cohort's first group is for training, and comes from its first input.
Document kmm_document(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                      bool wants_tables);

/// The document of a run that only weights the cohort's points, by an earlier fit.
Document further_rows_document(const Cohort& cohort, const KmmResult& fit, bool wants_tables);

/// Adds how far the outcome differs between the test rows and the weighted training rows.
void add_effect(Document& document, const Cohort& cohort, const OutcomeEffect& effect);

/// Adds a learner's predictions, and its error with and without the weights.
void add_learner(Document& document, const Cohort& cohort, const Targets& targets,
                 const LearnerOptions& options, const LearnerComparison& fits);

/// The balance of the features before and after weighting, the weights, and the solver's convergence.
std::vector<Figure> kmm_figures(const Cohort& cohort, const KmmResult& result);

}  // namespace mmdkit::weighting
