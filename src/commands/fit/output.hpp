#pragma once

#include "analyses/fit/fit.hpp"
#include "commands/common/page_parts.hpp"

namespace mmdkit {

/// With enough digits to show a mean that is far larger than its error.
std::string estimate_text(double value, double error);

Report fit_report(const Cohort& cohort, const FitOptions& options, const FitResult& result);

namespace html {

/// The data against the model, and the misfit against chance.
Page fit_page(const Cohort& cohort, const FitOptions& options, const FitResult& result);

}  // namespace html
}  // namespace mmdkit
