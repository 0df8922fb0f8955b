#include "mmdkit/mmdkit.hpp"

#include "api/inputs.hpp"
#include "base/error.hpp"
#include "kernel/simd.hpp"
#include "kmm/kmm.hpp"
#include "match/constraints.hpp"
#include "match/match.hpp"
#include "parallel/resources.hpp"
#include "twosample/sweep.hpp"
#include "twosample/test.hpp"

namespace mmdkit {
namespace {

Context make_context(const Resources& resources) {
  const Communicator comm =
      resources.communicator ? Communicator::duplicate(*resources.communicator) : Communicator();
  comm.all_or_none([&] {
    if (resources.threads.value_or(1) < 1 || resources.memory_bytes.value_or(1) < 1)
      throw usage_error(
          "Resources::threads and memory_bytes must be positive; leave them empty for the defaults");
  });
  // Ranks must agree on the instruction set. One rank leaves this setting of the whole process alone.
  if (comm.size() > 1) use_simd(comm, "auto");
  return {.comm = comm,
          .threads = resources.threads.value_or(default_threads(comm)),
          .memory_bytes = comm.min(resources.memory_bytes.value_or(default_memory_bytes(comm))),
          .log = std::make_shared<Log>(resources.verbose && comm.is_root())};
}

template <typename Analysis>
auto run_analysis(const Resources& resources, const Analysis& analysis) {
  const Context context = make_context(resources);
  WithWarnings<decltype(analysis(context))> result{analysis(context), context.log->warnings()};
  context.comm.broadcast(result.warnings);
  return result;
}

void refuse_gram_matrix(KernelKind kind) {
  if (kind == KernelKind::precomputed)
    throw usage_error(
        "the library takes samples, not a Gram matrix; give a precomputed kernel to the mmdkit command");
}

void refuse_design(const Samples& first, const Samples& second, std::string_view analysis) {
  if (first.strata.empty() && first.subjects.empty() && second.strata.empty() && second.subjects.empty())
    return;
  throw usage_error("{} has no use for strata or subjects; leave them empty", analysis);
}

}  // namespace

WithWarnings<TestResult> test(const Samples& x, const Samples& y, const TestOptions& options,
                              const Resources& resources) {
  validate(options);
  refuse_gram_matrix(options.kernel.kind);
  return run_analysis(resources, [&](const Context& context) {
    return two_sample_test(context, two_samples(cohort_of(context, {"x", x}, {"y", y}, options.seed)),
                           options);
  });
}

WithWarnings<SweepResult> sweep(const Samples& x, const Samples& y, const SweepOptions& options,
                                const Resources& resources) {
  validate(options);
  std::ranges::for_each(options.kernels, refuse_gram_matrix);
  return run_analysis(resources, [&](const Context& context) {
    return sweep(context, two_samples(cohort_of(context, {"x", x}, {"y", y}, options.seed)), options);
  });
}

WithWarnings<MatchResult> match(const Samples& a, const Samples& b, const MatchOptions& options,
                                const Resources& resources) {
  validate(options);
  refuse_design(a, b, "match");
  return run_analysis(resources, [&](const Context& context) {
    ColumnTable first = columns_of(context, {"a", a});
    ColumnTable second = columns_of(context.holding(first.bytes()), {"b", b});
    return match_columns(context, std::move(first), std::move(second), options);
  });
}

WithWarnings<KmmResult> kmm(const Samples& train, const Samples& test, const KmmOptions& options,
                            const Resources& resources) {
  validate(options);
  refuse_gram_matrix(options.kernel.kind);
  refuse_design(train, test, "kmm");
  return run_analysis(resources, [&](const Context& context) {
    return match_means(context, cohort_of(context, {"train", train}, {"test", test}, options.seed).values,
                       train.rows(), options);
  });
}

}  // namespace mmdkit
