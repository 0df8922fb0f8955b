#pragma once

#include "data/cohort.hpp"
#include "mmdkit/test.hpp"
#include "report/report.hpp"

namespace mmdkit {

Report sweep_report(const Cohort& cohort, const SweepOptions& options, const SweepResult& result);

}  // namespace mmdkit
