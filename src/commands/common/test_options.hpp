#pragma once

#include "commands/command.hpp"
#include "io/load/load_cohort.hpp"
#include "mmdkit/test.hpp"

namespace mmdkit {

/// A command that tests the rows of a cohort.
class TestingCommand : public Command {
 protected:
  /// Declares the sections on the design and the test. The command may add to the latter.
  void declare_test_options(OptionSet& options, PermutationOptions& test, bool has_verdict = true);

  /// Fills in the cohort, and returns its `inputs`.
  Value load_cohort(const Invocation& invocation, const KernelOptions& kernel = {});

  [[nodiscard]] Status status(bool rejected) const {
    return fail_on_difference_ && rejected ? Status::difference_found : Status::finished;
  }

  CohortRequest request_;
  Cohort cohort_;
  bool fail_on_difference_ = false;
};

/// Declares --estimator and --null, in the current section.
void declare_null_options(OptionSet& options, TestOptions& test);

/// Declares --margin, in the current section.
void declare_margin(OptionSet& options, std::optional<double>& margin);

/// Declares --bandwidths and --grid, in the current section.
void declare_grid_options(OptionSet& options, SweepOptions& sweep);
void check_grid_options(const OptionSet& options);

/// Declares the section with --bins and --landmarks.
void declare_faster_options(OptionSet& options, PermutationOptions& test);

}  // namespace mmdkit
