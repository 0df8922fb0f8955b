#pragma once

#include "analyses/twosample/sample_map.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::twosample {

Document test_document(const Cohort& cohort, const TestOptions& options, const TestResult& result,
                       const SampleMap& map);

/// A test's statistic for the methods: "Parzen distance, the squared L2 distance between ...".
std::string method_phrase(Method method);

}  // namespace mmdkit::twosample
