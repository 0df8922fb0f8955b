#pragma once

#include "commands/command.hpp"
#include "inference/corrections.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {

/// A command that tests the rows of a cohort.
class TestingCommand : public Command {
 protected:
  /// Declares the sections on the design and the test. The command may add to the latter.
  void declare_test_options(OptionSet& options, PermutationOptions& test, bool has_verdict = true);

  /// Fills in the cohort, and returns its `inputs`.
  Value load_cohort(const Invocation& invocation, const KernelOptions& kernel = {});

  [[nodiscard]] Status status(bool fails) const {
    return fail_on_difference_ && fails ? Status::difference_found : Status::finished;
  }
  /// Gives the document its status and the key `testable`. A test that was made and has no verdict is not
  /// testable. With a margin, the groups fail unless they are `equivalent`.
  void set_status(Document& document, const PermutationOptions& test, std::optional<bool> reject,
                  std::optional<bool> equivalent = {}) const;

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

/// Lets an option of one number also take the word `auto`. `set` learns which of the two was given.
void allow_auto(Option& option, const std::function<bool()>& is_auto, const std::function<void(bool)>& set);

/// Makes --permutations a cap, and gives it the default `auto`, under which tests draw on.
void declare_drawing_on(OptionSet& options, ManyTestOptions& test);

/// Declares the section with --bins, and --landmarks if the command `has_landmarks`.
void declare_faster_options(OptionSet& options, PermutationOptions& test, bool has_landmarks = true);

/// Declares --views. Call it last, since an option that names one kernel or another test changes its default.
void declare_views(OptionSet& options, PermutationOptions& test);

}  // namespace mmdkit
