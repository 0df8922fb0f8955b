#pragma once

#include "data/cohort.hpp"
#include "mmdkit/kmm.hpp"
#include "report/html/page.hpp"

namespace mmdkit::html {

/// The weights, the solver's convergence, and the balance of the features before and after weighting.
Page kmm_page(const Cohort& cohort, const KmmOptions& options, const KmmResult& result);

}  // namespace mmdkit::html
