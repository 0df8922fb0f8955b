#pragma once

#include <string>
#include <vector>

#include "data/cohort.hpp"
#include "mmdkit/test.hpp"

/// How a page names and describes the two-sample test that the options choose.
namespace mmdkit::html {

/// Short enough for an axis: "MMD²", "Hotelling’s T²".
std::string statistic_name(const Cohort& cohort, const TestOptions& options);
/// For a sentence: "the Kolmogorov–Smirnov statistic".
std::string_view method_phrase(Method method);
/// Whether the p-value is only an upper bound.
bool gives_bound(const TestOptions& options);

std::vector<std::string> test_methods(const Cohort& cohort, const TestOptions& options,
                                      const TestResult& result);

}  // namespace mmdkit::html
