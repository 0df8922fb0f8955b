#pragma once

#include "report/html/page.hpp"
#include "twosample/fit/fit.hpp"

namespace mmdkit::html {

/// The data against the model, and the misfit against chance.
Page fit_page(const Cohort& cohort, const FitOptions& options, const FitResult& result);

}  // namespace mmdkit::html
