#pragma once

#include "analyses/screen/screen.hpp"

namespace mmdkit {

/// Corrects and ranks the result's tests and decoys, counts what they found, and warns of what weakens that.
void judge(ScreenResult& result, const Cohort& cohort, const ScreenOptions& options, Log& log);

}  // namespace mmdkit
