#pragma once

#include "report/report.hpp"
#include "twosample/fit/fit.hpp"

namespace mmdkit {

/// With enough digits to show a mean that is far larger than its error.
std::string estimate_text(double value, double error);

Report fit_report(const Cohort& cohort, const FitOptions& options, const FitResult& result);

}  // namespace mmdkit
