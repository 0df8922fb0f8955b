#pragma once

#include <string>

#include "base/value.hpp"
#include "mmdkit/test.hpp"

// What a summary says of the tests other than the default one.

namespace mmdkit {

/// Whether this is the permutation test of the unbiased MMD^2.
bool is_default_test(const TestOptions& options);

/// The statistic, its threshold and the verdict.
std::string other_test_lines(const TestOptions& options, const TestResult& result);

/// How far to trust the test. Empty for the default one.
std::string caveat_of(const TestOptions& options, const TestResult& result);

/// The result's `method`, `estimator`, `null`, `details` and `caveat`.
Record method_fields(const TestOptions& options, const TestResult& result);

}  // namespace mmdkit
