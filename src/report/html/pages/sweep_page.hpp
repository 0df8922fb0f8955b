#pragma once

#include "data/cohort.hpp"
#include "mmdkit/test.hpp"
#include "report/html/page.hpp"

namespace mmdkit::html {

/// The statistic and the p-value against the bandwidth.
Page sweep_page(const Cohort& cohort, const SweepOptions& options, const SweepResult& result);

}  // namespace mmdkit::html
