#pragma once

#include "report/html/page.hpp"
#include "twosample/sample_map.hpp"

namespace mmdkit::html {

/// The null distribution with the observed value, and the samples in two kernel principal components.
Page test_page(const Cohort& cohort, const TestOptions& options, const TestResult& result,
               const SampleMap& map);

}  // namespace mmdkit::html
