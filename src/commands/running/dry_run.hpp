#pragma once

#include <functional>

#include "mmdkit/report.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

struct DryRun {
  /// Whether to count the memory that checkpoints take.
  bool with_checkpoints = false;
  /// How often the main stage is taken to run, where that depends on its results.
  Index passes = 1;
};

/// Collective. --dry-run: rehearses the real work, and reports the time and memory that all of it would
/// take. At a long stage that cannot be cut short, it stops as soon as the pace is known. The report's fields
/// belong under the result's `run` key.
Report dry_run(Context context, const DryRun& plan, const std::function<void(const Context&)>& work);

}  // namespace mmdkit
