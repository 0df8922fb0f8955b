#include "commands/common/test_options.hpp"

#include "analyses/twosample/test_choice.hpp"
#include "base/error.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

void TestingCommand::declare_test_options(OptionSet& options, PermutationOptions& test, bool has_verdict) {
  options.section("Design");
  request_.is_for_test = true;
  options.value("strata", "COL,...", request_.strata,
                "sites or batches: compare the groups within each; several are crossed");
  options.value("subject", "COL", request_.subject, "whose each row is, for replicates and paired designs");
  options.value("replicates", "N", request_.replicates, "keep N random rows of each subject in each group");
  options.section("Test");
  options.value("permutations", "N", test.permutations,
                "random relabelings behind the p-value; 0 skips the test");
  options.value("alpha", "LEVEL", test.alpha, "reject when p is at most this");
  options.choice("precision", test.precision, precision_names.words,
                 "of distances and kernel values; single is faster");
  if (has_verdict)
    options.flag("fail-on-difference", fail_on_difference_, "exit with status 6 if a difference is found");
}

Value TestingCommand::load_cohort(const Invocation& invocation, const KernelOptions& kernel) {
  request_.compare_by(kernel);
  cohort_ = mmdkit::load_cohort(invocation.context, invocation.completed(request_));
  return cohort_.inputs;
}

void declare_null_options(OptionSet& options, TestOptions& test) {
  // The default of each of these two depends on the other options.
  options
      .choice("estimator", test.estimator, twosample::estimator_names.words,
              "of MMD^2; a --null brings its own")
      .current = [&test] { return Value(twosample::estimator_names[twosample::estimator_of(test)]); };
  options
      .choice("null", test.null, twosample::null_names.words,
              "where p comes from; only permutation has the exact level")
      .current = [&test] { return Value(twosample::null_names[twosample::null_of(test)]); };
}

void declare_margin(OptionSet& options, std::optional<double>& margin) {
  options.value("margin", "SHARE", margin,
                "also ask whether the groups account for less of the variation than this, such as 0.02");
}

void declare_faster_options(OptionSet& options, PermutationOptions& test) {
  options.section("Faster tests for many rows, at the exact level");
  options.value("bins", "S", test.bins,
                "permute S bins of rows, at about the cost of one statistic; 0 permutes rows");
  options.value("landmarks", "R", test.landmarks,
                "approximate the kernel on R rows, in linear time; 0 is exact");
}

void declare_grid_options(OptionSet& options, SweepOptions& sweep) {
  options.value("bandwidths", "A,B,...", sweep.bandwidths, "the bandwidths to try");
  options.value("grid", "N", sweep.grid, "or this many, spaced from the smallest distances to the largest");
}

void check_grid_options(const OptionSet& options) {
  if (options.given("bandwidths") && options.given("grid")) {
    throw usage_error("--bandwidths and --grid both choose the bandwidths; keep one");
  }
}

}  // namespace mmdkit
