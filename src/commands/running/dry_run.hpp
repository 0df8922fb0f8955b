#pragma once

#include <functional>

#include "mmdkit/report.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

struct DryRun {
  /// Count the memory that checkpoints take.
  bool with_checkpoints = false;
  /// How often the main stage is taken to run.
  Index passes = 1;
};

/// Collective. --dry-run: starts the real work, stops it as soon as its pace is known, and reports the time
/// and memory that all of it would take. The report's fields belong under the result's `run` key.
Report dry_run(Context context, const DryRun& plan, const std::function<void(const Context&)>& work);

}  // namespace mmdkit
