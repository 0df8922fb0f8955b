#pragma once

#include "cli/command.hpp"
#include "io/load_cohort.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// The command-line side of the commands that test groups of rows against each other.
struct GroupTestArguments {
  CohortRequest request;
  bool fail_on_difference = false;

  /// The sections on the design and the test. The command may add to the latter.
  void declare(OptionSet& options, PermutationOptions& test, bool has_verdict = true);
  [[nodiscard]] Cohort load(const Invocation& invocation, KernelKind kernel = KernelKind::gaussian);
  [[nodiscard]] Status status(bool rejected) const {
    return fail_on_difference && rejected ? Status::difference_found : Status::finished;
  }
};

/// --estimator and --null, in the current section.
void declare_null_options(OptionSet& options, TestOptions& test);

/// --bandwidths and --grid, in the current section.
void declare_grid_options(OptionSet& options, SweepOptions& sweep);
void check_grid_options(const OptionSet& options);

/// The section with --bins and --landmarks.
void declare_faster_options(OptionSet& options, PermutationOptions& test);

}  // namespace mmdkit
