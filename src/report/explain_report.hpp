#pragma once

#include "report/report.hpp"
#include "twosample/explain/explain.hpp"

namespace mmdkit {

Report explain_report(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result);

}  // namespace mmdkit
