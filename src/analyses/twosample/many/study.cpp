#include "analyses/twosample/many/study.hpp"

#include <cmath>

#include "analyses/twosample/many/subsample.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/distributions.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

constexpr Index max_repeats = 1'000'000;
constexpr double interval_alpha = 0.05;

template <typename Enum, std::size_t count>
std::optional<Enum> named(const Names<Enum, count>& names, std::string_view word) {
  const auto found = std::ranges::find(names.words, word);
  if (found == names.words.end()) return {};
  return static_cast<Enum>(found - names.words.begin());
}

TestOptions options_of(const StudyOptions& study, const std::string& name) {
  TestOptions test = study;
  if (name == method_names[Method::mmd]) return test;
  test.method = named(method_names, name).value_or(Method::mmd);
  test.estimator = named(estimator_names, name);
  test.null = named(null_names, name);
  if (!uses_kernel(test.method) && test.kernel.kind != KernelKind::precomputed) test.kernel = {};
  return test;
}

/// What all repetitions share.
struct Common {
  const TwoSamples& samples;
  const Subsampler& subsampler;
  std::vector<TestOptions> tests;
  SourcePointer rows;
  /// What `rows` shows, if they fit on every rank.
  Matrix values;
  std::map<Geometry, SharedRows> shared;
  /// Whether a test needs no reading and no communication, and so can be a task for one thread.
  bool local = false;
};

Design design_of(const TwoSamples& samples, const Subsample& drawn) {
  return {drawn.m, std::ssize(drawn.rows) - drawn.m, subset_of(samples.strata, drawn.rows),
          subset_of(samples.subjects, drawn.rows)};
}

/// The p-value, or NaN if the strata that were drawn leave no comparison. Even trials take both samples from
/// one source.
double run_trial(const Context& context, const Common& common, Index trial, Index method) {
  const Subsample drawn = common.subsampler.draw(trial / 2, /*same=*/trial % 2 == 0);
  const Design design = design_of(common.samples, drawn);
  if (design.obstacle("X", "Y")) return not_a_number;
  TestOptions options = common.tests[method];
  options.seed = drawn.seed;
  const SourcePointer rows =
      select_samples(common.rows, drawn.rows, KernelPlan(options.kernel).geometries().front());
  const SharedSubset subset{common.shared, drawn.rows};
  return run_test(context, {rows, design, options, &subset}).p_value.value_or(1.0);
}

/// Keeps the rows and their pairs on every rank as far as they fit, and returns the context that is left.
Context share_rows(const Context& context, const StudyOptions& options, Index trial_rows, Common& common) {
  const RowSource& rows = *common.samples.rows;
  Context rest = context.holding(rows.held_bytes());
  const Index bytes = rows.rows() * rows.columns() * Index{sizeof(double)};
  common.local = bytes <= rest.memory_bytes / 3;
  if (common.local) {
    common.values = fetch_rows(context.comm, rows, indices({0, rows.rows()}));
    common.rows = view_source(common.values.view());
    rest = rest.holding(bytes);
  }
  const double pairs = std::pow(static_cast<double>(trial_rows), 2) * static_cast<double>(options.repeats);
  for (const TestOptions& test : common.tests) {
    const Geometry geometry = KernelPlan(test.kernel).geometries().front();
    if (common.shared.contains(geometry)) continue;
    const SharedRows& shared =
        common.shared
            .try_emplace(geometry, rest, common.rows, make_metric(context, rows, geometry, options.precision),
                         pairs)
            .first->second;
    rest = rest.holding(shared.held_bytes());
    common.local = common.local && shared.local();
  }
  return rest;
}

/// Whether a test is too large for one thread's share of the memory, or would run for long without a stop.
bool is_large(const Context& context, const Common& common, Index trial_rows, Index labelings) {
  const Index features = common.rows->columns();
  const bool classical =
      std::ranges::any_of(common.tests, [](const TestOptions& test) { return !uses_kernel(test.method); });
  const Index bytes = KernelSumsPass::bytes(Context(), Grid(trial_rows, features), labelings, 1) +
                      5 * round_up(trial_rows, max_tile_side) * (features + 1) * Index{sizeof(double)} +
                      (classical ? 32 * trial_rows * trial_rows : 0) + (Index{24} << 20);
  const double work = std::pow(static_cast<double>(trial_rows), 2) *
                      static_cast<double>(features + (classical ? 8 * labelings : labelings / 4));
  return context.comm.max(context.threads) * bytes > context.memory_bytes || work > 2e11;
}

RejectionRate rate_of(std::vector<double> p_values, double alpha) {
  const Index rejected = std::ranges::count_if(p_values, [&](double p) { return p <= alpha; });
  return {static_cast<double>(rejected) / static_cast<double>(p_values.size()),
          binomial_interval(rejected, std::ssize(p_values), interval_alpha), std::move(p_values)};
}

/// The checks of a test, on a subsample of the size that all have. Returns its rows.
Index check_trial(const Context& context, const Common& common, const StudyOptions& options) {
  const Subsample drawn = common.subsampler.draw(0, /*same=*/false);
  const Design design = design_of(common.samples, drawn);
  const Index most_rows = common.subsampler.most_rows();
  for (const TestOptions& test : common.tests) {
    check_choice(test, design, common.rows->columns());
    if (!uses_kernel(test.method))
      check_choice(test, Design(most_rows / 2, most_rows - most_rows / 2), common.rows->columns());
  }
  const bool permutes = std::ranges::any_of(
      common.tests, [](const TestOptions& test) { return null_of(test) == Null::permutation; });
  // Only for its warning, if no p-value can reach the level.
  if (permutes)
    make_verdict(Labelings(design, options.permutations, options.seed), 1.0, options.alpha, *context.log);
  return most_rows;
}

}  // namespace

std::vector<std::string> study_method_names() {
  std::vector<std::string> names(method_names.words.begin(), method_names.words.end());
  names.insert(names.end(), estimator_names.words.begin() + 1, estimator_names.words.end());
  names.insert(names.end(), null_names.words.begin() + 1, null_names.words.end());
  return names;
}

void validate(const StudyOptions& options) {
  if (options.repeats < 1 || options.repeats > max_repeats) {
    throw usage_error("--repeats is {}; give a number from 1 to {}", options.repeats,
                      with_commas(max_repeats));
  }
  if (options.size && *options.size < 2)
    throw usage_error("--size is {}; a test needs 2 or more a side", *options.size);
  const std::vector<std::string> known = study_method_names();
  if (options.methods.empty()) throw usage_error("--methods is empty; name some of {}", join(known, ", "));
  for (const std::string& name : options.methods) {
    if (std::ranges::count(known, name) == 0)
      throw usage_error("\"{}\" is no method; choose from {}", name, join(known, ", "));
    const TestOptions test = options_of(options, name);
    validate(test);
    if (options.permutations == 0 && null_of(test) == Null::permutation) {
      throw usage_error("--permutations is 0, so {} makes no test to study; give 99 or more", name);
    }
  }
}

StudyResult study(const Context& context, const TwoSamples& samples, const StudyOptions& options) {
  validate(options);
  const Design design = checked_design(context, samples);
  const Subsampler subsampler(samples, design, options.size, options.seed);
  Common common{samples, subsampler, {}, samples.rows};
  for (const std::string& name : options.methods) common.tests.push_back(options_of(options, name));
  const Index trial_rows = check_trial(context, common, options);
  const Context rest = share_rows(context, options, trial_rows, common);

  const Index methods = std::ssize(common.tests);
  const Tasks tasks{"tests", 2 * options.repeats * methods,
                    !common.local || is_large(rest, common, trial_rows, options.permutations + 1)};
  const auto outcomes = share_tasks<double>(rest, tasks, [&](Index task, const Context& team) {
    return run_trial(team, common, task / methods, task % methods);
  });
  if (const Index blocked = std::ranges::count_if(outcomes, [](double p) { return std::isnan(p); });
      blocked > 0) {
    context.log->warn(
        fmt::format("in {} no stratum held both samples, which counts as no rejection; give a larger --size",
                    count_of(blocked / methods, "subsample")));
  }

  StudyResult result{design.sizes(samples.rows->columns()), subsampler.size(), subsampler.same_sources()};
  for (Index method = 0; method < methods; ++method) {
    std::array<std::vector<double>, 2> p_values;
    for (Index trial = 0; trial < 2 * options.repeats; ++trial) {
      p_values[trial % 2].push_back(outcomes[trial * methods + method]);
    }
    result.methods.push_back(
        {options.methods[method], rate_of(p_values[0], options.alpha), rate_of(p_values[1], options.alpha)});
  }
  return result;
}

}  // namespace mmdkit
