#pragma once

#include "commands/common/parts.hpp"

namespace mmdkit::twosample {

Document sweep_document(const Cohort& cohort, const SweepOptions& options, const SweepResult& result);

}  // namespace mmdkit::twosample
