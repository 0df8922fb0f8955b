#pragma once

#include "analyses/fit/fit.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::fit {

Document fit_document(const Cohort& cohort, const FitOptions& options, const FitResult& result);

}  // namespace mmdkit::fit
