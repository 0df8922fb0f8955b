#pragma once

#include "report/html/page.hpp"
#include "twosample/compare.hpp"

namespace mmdkit::html {

/// All pairs of groups as a clustered heat map, or each group against one reference as a row of dots.
Page compare_page(const Cohort& cohort, const CompareOptions& options, const CompareResult& result);

}  // namespace mmdkit::html
