#include "mmdkit/mmdkit.hpp"

#include "analyses/kmm/kmm.hpp"
#include "analyses/match/match.hpp"
#include "analyses/match/pairing/constraints.hpp"
#include "analyses/twosample/test.hpp"
#include "api/call.hpp"
#include "api/distributed_samples.hpp"
#include "base/error.hpp"
#include "base/memory_budget.hpp"
#include "commands/common/choices.hpp"

namespace mmdkit {
namespace {

template <typename Analysis>
auto run_analysis(const Resources& resources, const Analysis& analysis) {
  WithWarnings<std::invoke_result_t<Analysis, Context, Choices&>> result;
  run_call(resources, [&](const Context& context) {
    const MemoryBudget budget(context.memory_bytes);
    Choices choices;
    result = {analysis(context, choices), context.log->warnings(), choice_lines(choices)};
    context.comm.broadcast(result.warnings);
  });
  return result;
}

void refuse_gram_matrix(KernelKind kind, Distance distance) {
  if (kind == KernelKind::precomputed || distance == Distance::precomputed)
    throw usage_error(
        "this function takes samples, not a Gram matrix; give a precomputed kernel or distance to "
        "mmdkit::run");
}

void refuse_design(const Samples& first, const Samples& second, std::string_view analysis) {
  if (first.strata.empty() && first.subjects.empty() && second.strata.empty() && second.subjects.empty())
    return;
  throw usage_error("{} has no use for strata or subjects; leave them empty", analysis);
}

}  // namespace

WithWarnings<TestResult> test(const Samples& x, const Samples& y, const TestOptions& options,
                              const Resources& resources) {
  twosample::validate(options);
  refuse_gram_matrix(options.kernel.kind, options.kernel.distance);
  return run_analysis(resources, [&](const Context& context, Choices& choices) {
    TestResult result = twosample::two_sample_test(
        context, two_samples(cohort_of(context, {"x", x}, {"y", y}, options.seed, options.kernel, choices)),
        options);
    for (std::vector<double>* sums : {&result.row_sums_x, &result.row_sums_y})
      *sums = callers_row_sums(context.comm, std::move(*sums), result, x, y);
    return result;
  });
}

WithWarnings<SweepResult> sweep(const Samples& x, const Samples& y, const SweepOptions& options,
                                const Resources& resources) {
  twosample::validate(options);
  for (const KernelKind kind : options.kernels) refuse_gram_matrix(kind, options.distance);
  return run_analysis(resources, [&](const Context& context, Choices& choices) {
    KernelOptions named{.distance = options.distance};
    for (const KernelKind kind : options.kernels)
      named.kind = kind == KernelKind::gaussian ? named.kind : kind;
    if (!options.bandwidths.empty()) named.bandwidth = options.bandwidths.front();
    return twosample::sweep(
        context, two_samples(cohort_of(context, {"x", x}, {"y", y}, options.seed, named, choices)), options);
  });
}

WithWarnings<MatchResult> match(const Samples& a, const Samples& b, const MatchOptions& options,
                                const Resources& resources) {
  matching::validate(options);
  refuse_design(a, b, "match");
  return run_analysis(resources, [&](const Context& context, Choices& /*none*/) {
    Sides<ColumnTable> sides = columns_of(context, {"a", a}, {"b", b});
    return matching::match_columns(context, std::move(sides.a), std::move(sides.b), options);
  });
}

WithWarnings<KmmResult> kmm(const Samples& train, const Samples& test, const KmmOptions& options,
                            const Resources& resources) {
  weighting::validate(options);
  refuse_gram_matrix(options.kernel.kind, options.kernel.distance);
  refuse_design(train, test, "kmm");
  return run_analysis(resources, [&](const Context& context, Choices& choices) {
    const Cohort cohort =
        cohort_of(context, {"train", train}, {"test", test}, options.seed, options.kernel, choices);
    return weighting::match_means(context, {cohort.values, cohort.group_rows(0).size()}, options);
  });
}

}  // namespace mmdkit
