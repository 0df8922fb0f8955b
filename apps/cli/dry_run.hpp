#pragma once

#include <functional>

#include "parallel/context.hpp"
#include "report/report.hpp"

namespace mmdkit {

/// Collective. --dry-run: starts the real work, stops it as soon as its pace is known, and reports the time
/// and memory that all of it would take. The report's fields belong under the result's `run` key.
/// `with_checkpoints` counts the memory that they take.
Report dry_run(Context context, bool with_checkpoints, const std::function<void(const Context&)>& work);

}  // namespace mmdkit
