#include "analyses/screen/screen.hpp"

#include <cmath>

#include "analyses/screen/one_test.hpp"
#include "analyses/screen/verdicts.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

constexpr Index max_random_sets = 1'000'000;
constexpr Index max_screen_tests = 10'000'000;
constexpr Index bytes_per_screen_test = 2048;

/// The samples that a screen compares, by part. Each has its line of the result, before any sets.
struct ScreenPlan {
  RowsByLevel group_rows;
  RowsByLevel decoy_rows;
  std::vector<TestedRows> sides;
  std::vector<ScreenTest> tests;
};

std::string too_small(std::string_view name, Index size, std::string_view noun, Index min_size) {
  return fmt::format("{} has {}, fewer than --min-size {}", name, count_of(size, noun), min_size);
}

ScreenPlan plan_screen(const Cohort& cohort, const ScreenOptions& options, bool has_sets) {
  const Index reference = std::ssize(cohort.groups.levels) - 1;
  ScreenPlan plan{rows_by_level(cohort, cohort.groups, {0, cohort.rows()})};
  if (!cohort.decoys.empty())
    plan.decoy_rows = rows_by_level(cohort, cohort.decoys, cohort.group_rows(reference));
  // Sets of a single pair of groups are bounded in their features alone.
  const bool bounds_rows = !has_sets || !cohort.parts.empty() || reference > 1;
  const auto add = [&](const TestedRows& sides, Index group, Index part) {
    ScreenTest test{{}, group, part, -1, sides.m(), sides.n(), cohort.values->columns()};
    if (std::min(test.m, test.n) < (bounds_rows ? options.min_size : 1)) {
      test.obstacle = too_small('"' + (test.m <= test.n ? sides.x_name : cohort.groups.levels.back()) + '"',
                                std::min(test.m, test.n), "row", options.min_size);
    }
    plan.sides.push_back(sides);
    plan.tests.push_back(test);
  };
  auto decoy = plan.decoy_rows.begin();
  for (Index part = cohort.parts.empty() ? -1 : 0; part < std::ssize(cohort.parts.levels); ++part) {
    const RowList y = plan.group_rows[{part, reference}];
    for (Index group = 0; group < reference; ++group)
      add({cohort.groups.levels[group], plan.group_rows[{part, group}], y}, group, part);
    for (; decoy != plan.decoy_rows.end() && decoy->first.first == part; ++decoy)
      add({cohort.decoys.levels[decoy->first.second], decoy->second, y, true}, decoy->first.second, part);
  }
  return plan;
}

Context within_stage(Context context, const std::string& name, Index number) {
  context.journal = context.journal.within(fmt::format("{} {}/", name, number));
  return context;
}

/// Makes those of the listed tests of one part that gain from a shared control, and returns the others.
std::vector<Index> test_with_shared_control(const Context& context, const Screening& screening,
                                            ScreenPlan& plan, const std::vector<Index>& listed) {
  const std::vector<bool> gains = gain_from_shared_control(screening, items_at(plan.sides, listed));
  std::vector<Index> sharing;
  std::vector<Index> others;
  for (std::size_t i = 0; i < listed.size(); ++i) (gains[i] ? sharing : others).push_back(listed[i]);
  if (sharing.empty()) return others;
  std::vector<TestOutcome> outcomes = test_against_control(context, screening, items_at(plan.sides, sharing));
  for (std::size_t i = 0; i < sharing.size(); ++i)
    static_cast<TestOutcome&>(plan.tests[sharing[i]]) = std::move(outcomes[i]);
  return others;
}

void test_one_by_one(const Context& context, const Screening& screening, ScreenPlan& plan, RowList listed) {
  const ScreenOptions& options = screening.options;
  SharedSamples::Needs needs{.geometries = {screening.kernel.geometry()}, .precision = options.precision};
  TestSize size{0, screening.cohort.values->columns(), options.permutations + 1};
  for (const Index i : listed) {
    const Index rows = plan.sides[i].m() + plan.sides[i].n();
    needs.pairs += 0.5 * std::pow(static_cast<double>(rows), 2);
    size.rows = std::max(size.rows, rows);
  }
  needs.test_bytes = screen_test_bytes(context, screening, size.rows, size.features);
  const SharedSamples shared(context, screening.cohort.values, needs);
  size.local = shared.local();
  const auto test = [&](Index i, const Context& team) {
    const TestedRows& sides = plan.sides[listed[i]];
    const Subset subset = sides.subset();
    const Design design = screening.design(subset);
    TestOutcome outcome = screening.outcome_of(design, sides);
    if (!outcome.obstacle.empty()) return outcome;
    return test_in_passes(
        team, design, options, outcome, [&](const Context& pass, const MeasureRequest& request) {
          return std::move(shared.measure(pass, subset.rows, request, {{screening.kernel}}).front());
        });
  };
  std::vector<TestOutcome> outcomes =
      share_tests<TestOutcome>(context.holding(shared.held_bytes()), "tests", std::ssize(listed), size, test);
  for (std::size_t i = 0; i < listed.size(); ++i)
    static_cast<TestOutcome&>(plan.tests[listed[i]]) = std::move(outcomes[i]);
}

std::map<Index, std::vector<Index>> tests_by_part(const ScreenPlan& plan) {
  std::map<Index, std::vector<Index>> by_part;
  for (Index i = 0; i < std::ssize(plan.tests); ++i) {
    if (plan.tests[i].obstacle.empty()) by_part[plan.tests[i].part].push_back(i);
  }
  return by_part;
}

void screen_groups(const Context& context, const Screening& screening, ScreenPlan& plan,
                   ScreenResult& result) {
  std::vector<Index> others;
  for (const auto& [part, listed] : tests_by_part(plan)) {
    const std::vector<Index> left =
        test_with_shared_control(within_stage(context, "part", part), screening, plan, listed);
    others.insert(others.end(), left.begin(), left.end());
  }
  if (!others.empty()) test_one_by_one(context, screening, plan, others);

  if (!screening.cohort.decoys.empty()) result.decoys.emplace();
  for (std::size_t i = 0; i < plan.tests.size(); ++i)
    (result.decoys && plan.sides[i].is_decoy ? result.decoys->tests : result.tests)
        .push_back(std::move(plan.tests[i]));
}

void screen_sets(const Context& context, const Screening& screening, const ScreenPlan& plan,
                 std::span<const FeatureSet> sets, ScreenResult& result) {
  const Index min_size = screening.options.min_size;
  const auto is_tested = [&](const FeatureSet& set) { return std::ssize(set.features) >= min_size; };
  std::vector<FeatureSet> tested;
  std::ranges::copy_if(sets, std::back_inserter(tested), is_tested);
  for (Index i = 0; i < std::ssize(plan.tests); ++i) {
    std::vector<TestOutcome> outcomes;
    if (plan.tests[i].obstacle.empty() && !tested.empty())
      outcomes = test_sets(within_stage(context, "pair", i), screening, plan.sides[i], tested);
    auto next = outcomes.begin();
    for (Index set = 0; set < std::ssize(sets); ++set) {
      ScreenTest& test = result.tests.emplace_back(plan.tests[i]);
      test.set = set;
      test.d = std::ssize(sets[set].features);
      if (!is_tested(sets[set])) {
        test.obstacle = too_small("the set", test.d, "feature", min_size);
      } else if (!outcomes.empty()) {
        static_cast<TestOutcome&>(test) = std::move(*next++);
      }
    }
  }
}

/// Throws a usage error if there are too many.
Index count_screen_tests(const Cohort& cohort, std::span<const FeatureSet> sets) {
  const Index count = (std::ssize(cohort.groups.levels) - 1) *
                      std::max<Index>(1, std::ssize(cohort.parts.levels)) *
                      std::max<Index>(1, std::ssize(sets));
  if (count <= max_screen_tests) return count;
  throw usage_error("the screen would have {}, and {} is the most; check --by and --each",
                    count_of(count, "test"), with_commas(max_screen_tests));
}

/// Of the tests' rows and results.
Index screen_bytes(const Cohort& cohort, Index tests) {
  return tests * bytes_per_screen_test + 2 * cohort.rows() * Index{sizeof(Index)};
}

}  // namespace

void validate(const ScreenOptions& options) {
  validate(static_cast<const PermutationOptions&>(options));
  validate(options.kernel);
  if (is_given(kernel_of(options.kernel).geometry()))
    throw usage_error("screen does not take a precomputed kernel or distance; give it the samples' features");
  if (options.min_size < 1) throw usage_error("--min-size is {}; give 1 or more", options.min_size);
  if (options.random_sets < 0 || options.random_sets > max_random_sets) {
    throw usage_error("--random-sets is {}; give a number from 0 to {}", options.random_sets,
                      with_commas(max_random_sets));
  }
}

ScreenResult screen(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                    const ScreenOptions& options) {
  validate(options);
  if (!sets.empty() && options.kernel.distance != Distance::euclidean &&
      options.kernel.distance != Distance::manhattan) {
    throw usage_error(
        "within a small set a sample may have no {} distance from the others; with --sets use --distance "
        "euclidean or manhattan",
        distance_titles[options.kernel.distance]);
  }
  const Context rest =
      context.holding(cohort.values->held_bytes() + screen_bytes(cohort, count_screen_tests(cohort, sets)));
  ScreenPlan plan = plan_screen(cohort, options, !sets.empty());

  ScreenResult result;
  if (sets.empty()) {
    const double bandwidth = settle_kernel(rest, cohort.values, options.kernel, options.seed).bandwidth;
    const Screening screening{cohort, options, contrast_kernel(options.kernel, bandwidth)};
    result.kernel = screening.kernel.describe();
    screen_groups(rest, screening, plan, result);
  } else {
    result.kernel = kernel_of(options.kernel).describe();
    result.kernel.bandwidth = options.kernel.bandwidth;
    screen_sets(rest, {cohort, options}, plan, sets, result);
  }
  judge(result, cohort, options, *context.log);
  return result;
}

MemoryPlan screen_memory(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                         const ScreenOptions& options) {
  const Index count = count_screen_tests(cohort, sets);
  const Screening screening{cohort, options};
  const ScreenPlan plan = plan_screen(cohort, options, !sets.empty());
  TestSize size{0, sets.empty() ? cohort.values->columns() : 1, options.permutations + 1};
  for (const FeatureSet& set : sets) size.features = std::max(size.features, std::ssize(set.features));
  Index one_stage =
      screen_test_bytes(context, screening, std::min(cohort.rows(), median_rows), size.features);
  for (const auto& [part, listed] : tests_by_part(plan)) {
    const std::vector<TestedRows> tests = items_at(plan.sides, listed);
    const std::vector<bool> gains =
        sets.empty() ? gain_from_shared_control(screening, tests) : std::vector<bool>(tests.size());
    std::vector<TestedRows> sharing;
    for (std::size_t i = 0; i < tests.size(); ++i) {
      if (gains[i]) sharing.push_back(tests[i]);
      if (!gains[i]) size.rows = std::max(size.rows, tests[i].m() + tests[i].n());
    }
    if (!sharing.empty()) one_stage = std::max(one_stage, against_control_bytes(screening, sharing));
  }
  if (size.rows > 0)
    one_stage = std::max(one_stage, screen_test_bytes(context, screening, size.rows, size.features));
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = screen_bytes(cohort, count) + one_stage,
          .result_bytes = screen_bytes(cohort, count),
          .cache_bytes = size.rows > 0 ? side_by_side_bytes(context, *cohort.values, size) : 0,
          .table_cells = 23 * count,
          .remedy = "make fewer tests, or use fewer controls or features"};
}

}  // namespace mmdkit
