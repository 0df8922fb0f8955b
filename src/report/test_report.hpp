#pragma once

#include "data/cohort.hpp"
#include "mmdkit/test.hpp"
#include "report/report.hpp"

namespace mmdkit {

Report test_report(const Cohort& cohort, const TestOptions& options, const TestResult& result);

}  // namespace mmdkit
