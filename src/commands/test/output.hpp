#pragma once

#include "analyses/twosample/sample_map.hpp"
#include "commands/common/page_parts.hpp"
#include "mmdkit/test.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

Report test_report(const Cohort& cohort, const TestOptions& options, const TestResult& result);

/// Whether this is the permutation test of the unbiased MMD^2.
bool is_default_test(const TestOptions& options);

/// Whether the p-value is only an upper bound.
bool gives_bound(const TestOptions& options);

/// The statistic, its threshold and the verdict.
std::string other_test_lines(const Cohort& cohort, const TestOptions& options, const TestResult& result);

/// How far to trust the test. Empty for the default one.
std::string caveat_of(const TestOptions& options, const TestResult& result);

/// The result's `method`, `estimator`, `null`, `details` and `caveat`.
Record method_fields(const TestOptions& options, const TestResult& result);

namespace html {

/// Short enough for an axis: "MMD²", "Hotelling’s T²".
std::string statistic_name(const Cohort& cohort, const TestOptions& options);
/// For a sentence: "the Kolmogorov–Smirnov statistic".
std::string_view method_phrase(Method method);

std::vector<std::string> test_methods(const Cohort& cohort, const TestOptions& options,
                                      const TestResult& result);

/// The null distribution with the observed value, and the samples in two kernel principal components.
Page test_page(const Cohort& cohort, const TestOptions& options, const TestResult& result,
               const SampleMap& map);

}  // namespace html
}  // namespace mmdkit
