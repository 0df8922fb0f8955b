#pragma once

#include "data/cohort.hpp"
#include "kmm/learners.hpp"
#include "report/report.hpp"

namespace mmdkit {

/// The cohort's first group is for training, and comes from its first input. Tables need `writes_files`.
Report kmm_report(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                  bool writes_files);

/// Adds a learner's scores and predictions to that report.
void add_learner(Report& report, const Cohort& cohort, const Targets& targets,
                 const LearnerComparison& comparison);

}  // namespace mmdkit
