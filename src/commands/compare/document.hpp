#pragma once

#include "analyses/twosample/many/compare.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::twosample {

Document compare_document(const Cohort& cohort, const CompareOptions& options, const CompareResult& result);

}  // namespace mmdkit::twosample
