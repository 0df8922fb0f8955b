#pragma once

#include "report/report.hpp"
#include "twosample/compare.hpp"

namespace mmdkit {

Report compare_report(const Cohort& cohort, const CompareOptions& options, const CompareResult& result);

}  // namespace mmdkit
