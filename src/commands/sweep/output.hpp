#pragma once

#include "commands/common/page_parts.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

Report sweep_report(const Cohort& cohort, const SweepOptions& options, const SweepResult& result);

namespace html {

/// The statistic and the p-value against the bandwidth.
Page sweep_page(const Cohort& cohort, const SweepOptions& options, const SweepResult& result);

}  // namespace html
}  // namespace mmdkit
