#pragma once

#include <functional>

#include "mmdkit/report.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Collective. --dry-run: rehearses the real work, and reports the time and memory that all of it would
/// take. At a long stage that cannot be cut short, it stops as soon as the pace is known. The report's fields
/// belong under the result's `run` key. The main stage is taken to run `passes` times.
Report dry_run(Context context, Index passes, const std::function<void(const Context&)>& work);

}  // namespace mmdkit
