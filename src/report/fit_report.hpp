#pragma once

#include "report/report.hpp"
#include "twosample/fit/fit.hpp"

namespace mmdkit {

Report fit_report(const Cohort& cohort, const FitOptions& options, const FitResult& result);

}  // namespace mmdkit
