#pragma once

#include "analyses/kmm/effect.hpp"
#include "analyses/kmm/learners.hpp"
#include "commands/common/page_parts.hpp"
#include "mmdkit/kmm.hpp"
#include "render/draft.hpp"

namespace mmdkit {

/// The cohort's first group is for training, and comes from its first input. Tables need `wants_tables`.
Draft kmm_report(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                 const std::optional<OutcomeEffect>& effect, bool wants_tables);

/// The worst imbalance that remains, and the effective sample size: the headline of summary and page.
std::string balance_sentence(const Cohort& cohort, const KmmResult& result);
/// Which group is weighted, and how far the outcome differs.
std::string effect_sentence(const Cohort& cohort, const OutcomeEffect& effect);

/// Adds a learner's scores and predictions to that report.
void add_learner(Draft& report, const Cohort& cohort, const Targets& targets, const LearnerOptions& options,
                 const LearnerComparison& comparison);

namespace html {

/// The weights, the solver's convergence, and the balance of the features before and after weighting.
Page kmm_page(const Cohort& cohort, const KmmOptions& options, const KmmResult& result);

/// Adds a learner's error with and without the weights to that page.
void add_learner(Page& page, const Cohort& cohort, const Targets& targets, const LearnerOptions& options,
                 const LearnerComparison& fits);

void add_effect(Page& page, const Cohort& cohort, const OutcomeEffect& effect);

}  // namespace html
}  // namespace mmdkit
