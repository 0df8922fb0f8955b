#include "test_options.hpp"

#include "base/error.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

void GroupTestArguments::declare(OptionSet& options, PermutationOptions& test) {
  options.section("Design");
  options.value("strata", "COL", request.strata, "sites or batches: compare the groups within each");
  options.value("subject", "COL", request.subject, "whose each row is, for replicates and paired designs");
  options.section("Test");
  options.value("permutations", "N", test.permutations,
                "random relabelings behind the p-value; 0 skips the test");
  options.value("alpha", "LEVEL", test.alpha, "reject when p is at most this");
  options.choice("precision", test.precision, precision_names,
                 "of distances and kernel values; single is faster");
  options.flag("fail-on-difference", fail_on_difference, "exit with status 6 if a difference is found");
}

Cohort GroupTestArguments::load(const Invocation& invocation) {
  request.inputs = invocation.inputs;
  request.seed = invocation.seed;
  return load_cohort(invocation.context, request);
}

void declare_grid_options(OptionSet& options, SweepOptions& sweep) {
  options.list("bandwidths", "A,B,...", sweep.bandwidths, "the bandwidths to try");
  options.value("grid", "N", sweep.grid, "or this many, spread from the smallest distances to the largest");
}

void check_grid_options(const OptionSet& options) {
  if (options.given("bandwidths") && options.given("grid")) {
    throw usage_error("--bandwidths and --grid both choose the bandwidths; keep one");
  }
}

}  // namespace mmdkit
