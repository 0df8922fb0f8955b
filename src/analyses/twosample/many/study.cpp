#include "analyses/twosample/many/study.hpp"

#include <cmath>

#include "analyses/twosample/many/subsample.hpp"
#include "analyses/twosample/test.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "inference/corrections.hpp"
#include "inference/distributions.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_repeats = 1'000'000;
constexpr double interval_alpha = 0.05;

template <typename Enum, std::size_t count>
std::optional<Enum> named(const Names<Enum, count>& names, std::string_view word) {
  const auto found = std::ranges::find(names.words, word);
  if (found == names.words.end()) return {};
  return static_cast<Enum>(found - names.words.begin());
}

Geometry geometry_of(const TestOptions& test) { return contrast_kernel(test.kernel).geometry(); }

/// Once so many draws have reached the statistic, p is above the level whatever the other draws are. A longer
/// test that stops early would not keep all the draws behind its p-value.
Index reached_without_rejection(const TestOptions& options) {
  if (options.permutations >= most_kept_draws) return 0;
  return std::max<Index>(
      enough_reached_among_many,
      std::llround(std::ceil(options.alpha * static_cast<double>(options.permutations + 1))));
}

/// The p-value, or NaN if the strata that were drawn leave no comparison.
double run_trial(const Context& context, const TwoSamples& samples, const SharedSamples& shared,
                 const Subsample& drawn, TestOptions options) {
  const Design design = design_of(drawn, samples.strata, samples.subjects);
  if (design.obstacle("X", "Y")) return not_a_number;
  options.seed = drawn.seed;
  return run_test(context, {shared.subset(drawn.rows), design, options, /*in_full=*/false,
                            reached_without_rejection(options)})
      .p_value.value_or(1.0);
}

/// The interval is that of so many independent `trials`, between those of the two nearest whole counts.
RejectionRate rate_of(std::vector<double> p_values, double alpha, Index trials) {
  const Index rejected = std::ranges::count_if(p_values, [&](double p) { return rejects(p, alpha); });
  const Index repeats = std::ssize(p_values);
  const Index fewer = rejected * trials / repeats;
  const auto below = binomial_interval(fewer, trials, interval_alpha);
  const auto above = binomial_interval(std::min(fewer + 1, trials), trials, interval_alpha);
  const double rest = static_cast<double>(rejected * trials % repeats) / static_cast<double>(repeats);
  return {static_cast<double>(rejected) / static_cast<double>(repeats),
          {std::lerp(below[0], above[0], rest), std::lerp(below[1], above[1], rest)},
          std::move(p_values)};
}

/// Subsamples overlap, so however many are drawn, groups of n units tell as much of the power at a size as
/// about 2 n / size new studies would. The factor 2 comes from simulation.
Index effective_repeats(const Design& design, Index size, Index repeats) {
  const Index twice = 2 * std::min(design.m_units(), design.n_units());
  return std::max<Index>(1, twice * repeats / (size * repeats + twice));
}

/// One for each of the options' sizes, in ascending order.
std::vector<Subsampler> subsamplers_of(const TwoSamples& samples, const Design& design,
                                       const StudyOptions& options) {
  std::vector<Subsampler> all;
  for (const Index size : std::set(options.sizes.begin(), options.sizes.end()))
    all.emplace_back(samples, design, size, options.seed);
  if (all.empty()) all.emplace_back(samples, design, std::nullopt, options.seed);
  return all;
}

/// The checks of a test, on a subsample of the size that all have.
void check_trial(const Context& context, const TwoSamples& samples, const Subsampler& subsampler,
                 const TestOptions& test) {
  const Design design = design_of(subsampler.draw(0, /*same=*/false), samples.strata, samples.subjects);
  check_choice(test, design, samples.rows->columns());
  if (!uses_kernel(test.method)) {
    const Index rows = subsampler.most_rows();
    check_choice(test, Design(rows / 2, rows - rows / 2), samples.rows->columns());
  }
  if (null_of(test) == Null::permutation)
    warn_of_floor(make_verdict(Labelings(design, test.permutations, test.seed), 1.0, test.alpha),
                  *context.log);
}

/// Collective. The least for one test of any method.
Index trial_bytes(const Context& context, const TwoSamples& samples, Index rows,
                  const StudyOptions& options) {
  const RowSource& all = *samples.rows;
  Index bytes = 0;
  for (const std::string& name : options.methods) {
    const TestOptions test = options_of(options, name);
    const SourceShape shape{rows, is_given(geometry_of(test)) ? rows : all.columns(), 0, all.root_only()};
    bytes =
        std::max(bytes, test_bytes(context, TestShape::of(shape, samples.strata, samples.subjects), test));
  }
  return bytes;
}

/// Collective. Each method's rates at one size.
std::vector<MethodRates> rates_at(const Context& context, const TwoSamples& samples, const Design& design,
                                  const Subsampler& subsampler, const StudyOptions& options) {
  TestSize size{subsampler.most_rows(), samples.rows->columns(), options.permutations + 1};
  size.least_bytes = trial_bytes(Context(), samples, size.rows, options);
  SharedSamples::Needs needs{
      .rows = true,
      .pairs = std::pow(static_cast<double>(size.rows), 2) * static_cast<double>(options.repeats),
      .precision = options.precision,
      .test_bytes = trial_bytes(context, samples, size.rows, options)};
  std::vector<TestOptions> tests;
  for (const std::string& name : options.methods) {
    const TestOptions& test = tests.emplace_back(options_of(options, name));
    check_trial(context, samples, subsampler, test);
    needs.geometries.insert(geometry_of(test));
    size.classical = size.classical || !uses_kernel(test.method);
  }
  const Context rest = context.holding(samples.rows->held_bytes());
  const SharedSamples shared(rest, samples.rows, needs);
  size.local = shared.local();

  // Each repetition has two trials. The first takes both samples from one source.
  const Index methods = std::ssize(tests);
  const auto run = [&](Index task, const Context& team) {
    const Index trial = task / methods;
    return run_trial(team, samples, shared, subsampler.draw(trial / 2, /*same=*/trial % 2 == 0),
                     tests[task % methods]);
  };
  const auto outcomes = distribute_tests<double>(rest.holding(shared.held_bytes()), "tests",
                                                 2 * options.repeats * methods, size, run);
  if (const Index blocked = std::ranges::count_if(outcomes, [](double p) { return std::isnan(p); });
      blocked > 0) {
    context.log->warn(
        fmt::format("in {} no stratum held both samples, which counts as no rejection; give a larger --size",
                    count_of(blocked / methods, "subsample")));
  }

  std::vector<MethodRates> rates;
  const Index trials = effective_repeats(design, subsampler.size(), options.repeats);
  for (Index method = 0; method < methods; ++method) {
    std::array<std::vector<double>, 2> p_values;
    for (Index trial = 0; trial < 2 * options.repeats; ++trial) {
      p_values[trial % 2].push_back(outcomes[trial * methods + method]);
    }
    rates.push_back({options.methods[method], subsampler.size(),
                     rate_of(p_values[0], options.alpha, options.repeats),
                     rate_of(p_values[1], options.alpha, trials)});
  }
  return rates;
}

}  // namespace

TestOptions options_of(const StudyOptions& study, const std::string& name) {
  TestOptions test = study;
  if (name == method_names[Method::mmd]) return test;
  test.views = {};
  test.bins = std::min<Index>(test.bins, 0);
  test.method = named(method_names, name).value_or(Method::mmd);
  test.estimator = named(estimator_names, name);
  test.null = named(null_names, name);
  // Where the input or the distance would be misread, the kernel stays and the method is refused.
  if (!uses_kernel(test.method) && !is_given(geometry_of(test)))
    test.kernel = {.distance = test.kernel.distance};
  return test;
}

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
  for (const Index size : options.sizes) {
    if (size < 2) throw usage_error("--size is {}; a test needs 2 or more a side", size);
  }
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
  const std::vector<Subsampler> subsamplers = subsamplers_of(samples, design, options);
  StudyResult result{design.sizes(samples.rows->columns()), {}, subsamplers.back().same_sources()};
  for (const Subsampler& subsampler : subsamplers) {
    const std::string key = result.sizes.empty() ? "" : fmt::format("size {}/", subsampler.size());
    result.sizes.push_back(subsampler.size());
    std::ranges::move(rates_at(context.within(key), samples, design, subsampler, options),
                      std::back_inserter(result.methods));
  }
  return result;
}

MemoryPlan study_memory(const Context& context, const TwoSamples& samples, const StudyOptions& options) {
  const RowSource& all = *samples.rows;
  const Design design = checked_design(context, samples);
  const Index rows = subsamplers_of(samples, design, options).back().most_rows();
  const Index result_bytes =
      2 * options.repeats * std::ssize(options.methods) * std::max<Index>(1, std::ssize(options.sizes)) * 128;
  // A trial's rows also count what their source holds.
  return {
      .input_bytes = all.held_bytes(),
      .work_bytes = result_bytes + all.held_bytes() + trial_bytes(context, samples, rows, options),
      .cache_bytes = 2 * side_by_side_bytes(context, all, {rows, all.columns(), options.permutations + 1}),
      .remedy = "give a smaller --size"};
}

}  // namespace mmdkit::twosample
