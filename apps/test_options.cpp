#include "test_options.hpp"

#include "base/error.hpp"
#include "kernel/kernel.hpp"
#include "twosample/test_choice.hpp"

namespace mmdkit {
namespace {

/// A choice whose default depends on the other options.
template <typename Enum, std::size_t count>
void declare_implied_choice(OptionSet& options, const char* name, std::optional<Enum>& variable,
                            const Names<Enum, count>& names, std::function<Value()> current,
                            const char* help) {
  const std::vector<std::string> words(names.words.begin(), names.words.end());
  const auto read = [name, words, &variable](const std::string& text) {
    variable = static_cast<Enum>(OptionSet::read_choice(name, text, words));
  };
  options.add({name, "NAME", help, Option::Arity::one, read, std::move(current), words});
}

}  // namespace

void GroupTestArguments::declare(OptionSet& options, PermutationOptions& test, bool has_verdict) {
  options.section("Design");
  options.value("strata", "COL", request.strata, "sites or batches: compare the groups within each");
  options.value("subject", "COL", request.subject, "whose each row is, for replicates and paired designs");
  options.section("Test");
  options.value("permutations", "N", test.permutations,
                "random relabelings behind the p-value; 0 skips the test");
  options.value("alpha", "LEVEL", test.alpha, "reject when p is at most this");
  options.choice("precision", test.precision, precision_names,
                 "of distances and kernel values; single is faster");
  if (has_verdict)
    options.flag("fail-on-difference", fail_on_difference, "exit with status 6 if a difference is found");
}

Cohort GroupTestArguments::load(const Invocation& invocation, KernelKind kernel) {
  request.is_gram = kernel == KernelKind::precomputed;
  request.inputs = invocation.inputs;
  request.seed = invocation.seed;
  return load_cohort(invocation.context, request);
}

void declare_null_options(OptionSet& options, TestOptions& test) {
  declare_implied_choice(
      options, "estimator", test.estimator, estimator_names,
      [&test] { return Value(estimator_names[estimator_of(test)]); }, "of MMD^2; a --null brings its own");
  declare_implied_choice(
      options, "null", test.null, null_names, [&test] { return Value(null_names[null_of(test)]); },
      "where p comes from; only permutation has the exact level");
}

void declare_faster_options(OptionSet& options, PermutationOptions& test) {
  options.section("Faster tests for many rows, at the exact level");
  options.value("bins", "S", test.bins,
                "permute S bins of rows, at about the cost of one statistic; 0 permutes rows");
  options.value("landmarks", "R", test.landmarks,
                "approximate the kernel on R rows, in linear time; 0 is exact");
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
