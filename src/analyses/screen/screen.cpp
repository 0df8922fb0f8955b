#include "analyses/screen/screen.hpp"

#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/control/control_tests.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index max_random_sets = 1'000'000;
constexpr Index max_screen_tests = 10'000'000;

/// The samples that a screen compares, by part. Each has its line of the result, before any sets.
struct ScreenPlan {
  RowsByLevel group_rows;
  RowsByLevel decoy_rows;
  std::vector<twosample::TestedRows> sides;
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
  const auto add = [&](const twosample::TestedRows& sides, Index group, Index part) {
    ScreenTest test{{}, group, part};
    static_cast<SampleSizes&>(test) = {sides.m(), sides.n(), cohort.values->columns()};
    if (std::min(test.m, test.n) < (bounds_rows ? options.min_size : 1)) {
      test.obstacle = too_small(fmt::format("\"{}\"", test.m <= test.n ? sides.x_name : sides.y_name),
                                std::min(test.m, test.n), "row", options.min_size);
    }
    plan.sides.push_back(sides);
    plan.tests.push_back(test);
  };
  auto decoy = plan.decoy_rows.begin();
  for (Index part = cohort.parts.empty() ? -1 : 0; part < std::ssize(cohort.parts.levels); ++part) {
    const std::string& control = cohort.groups.levels.back();
    const RowList y = plan.group_rows[{part, reference}];
    for (Index group = 0; group < reference; ++group)
      add({cohort.groups.levels[group], control, plan.group_rows[{part, group}], y}, group, part);
    for (; decoy != plan.decoy_rows.end() && decoy->first.first == part; ++decoy)
      add({cohort.decoys.levels[decoy->first.second], control, decoy->second, y, true}, decoy->first.second,
          part);
  }
  return plan;
}

void take_outcomes(ScreenPlan& plan, RowList listed, std::vector<twosample::TestOutcome> outcomes) {
  for (std::size_t i = 0; i < listed.size(); ++i) plan.tests[listed[i]].take(outcomes[i]);
}

/// The listed tests of one part: those that gain from a shared control, and the others.
std::array<std::vector<Index>, 2> split_by_method(const Cohort& cohort, const ScreenPlan& plan,
                                                  RowList listed) {
  const std::vector<Index> sharing =
      items_at(listed, twosample::gain_from_shared_control(cohort, items_at(plan.sides, listed)));
  std::vector<Index> others;
  std::ranges::set_difference(listed, sharing, std::back_inserter(others));
  return {sharing, others};
}

void test_one_by_one(const Context& context, const twosample::GroupTests& common,
                     const ScreenOptions& options, ScreenPlan& plan, RowList listed) {
  twosample::SharedSamples::Needs needs{.geometries = {common.kernels.front().kernel.geometry()},
                                        .precision = options.precision};
  twosample::TestSize size{0, common.cohort.values->columns(), options.permutations + 1};
  for (const Index i : listed) {
    const Index rows = plan.sides[i].m() + plan.sides[i].n();
    needs.pairs += 0.5 * std::pow(static_cast<double>(rows), 2);
    size.rows = std::max(size.rows, rows);
  }
  needs.test_bytes = screen_test_bytes(context, common.cohort, options, size.rows, size.features);
  const twosample::SharedSamples shared(context, common.cohort.values, needs);
  size.local = shared.local();
  const auto test = [&](Index i, const Context& team) {
    return common.run(team, shared, plan.sides[listed[i]]);
  };
  take_outcomes(plan, listed,
                twosample::distribute_tests<twosample::TestOutcome>(context.holding(shared.held_bytes()),
                                                                    "tests", std::ssize(listed), size, test));
}

std::map<Index, std::vector<Index>> tests_by_part(const ScreenPlan& plan) {
  std::map<Index, std::vector<Index>> by_part;
  for (Index i = 0; i < std::ssize(plan.tests); ++i) {
    if (plan.tests[i].obstacle.empty()) by_part[plan.tests[i].part].push_back(i);
  }
  return by_part;
}

void screen_groups(const Context& context, const twosample::GroupTests& common, const ScreenOptions& options,
                   ScreenPlan& plan, ScreenResult& result) {
  std::vector<Index> others;
  for (const auto& [part, listed] : tests_by_part(plan)) {
    const auto [sharing, left] = split_by_method(common.cohort, plan, listed);
    others.insert(others.end(), left.begin(), left.end());
    if (sharing.empty()) continue;
    take_outcomes(plan, sharing,
                  twosample::test_against_control(context.within(fmt::format("part {}/", part)), common,
                                                  items_at(plan.sides, sharing)));
  }
  if (!others.empty()) test_one_by_one(context, common, options, plan, others);

  if (!common.cohort.decoys.empty()) result.decoys.emplace();
  for (std::size_t i = 0; i < plan.tests.size(); ++i)
    (result.decoys && plan.sides[i].x_is_among_y ? result.decoys->tests : result.tests)
        .push_back(std::move(plan.tests[i]));
}

void screen_sets(const Context& context, const twosample::GroupTests& common, const ScreenOptions& options,
                 const ScreenPlan& plan, std::span<const FeatureSet> sets, ScreenResult& result) {
  result.tests.reserve(plan.tests.size() * sets.size());
  for (Index i = 0; i < std::ssize(plan.tests); ++i) {
    for (Index set = 0; set < std::ssize(sets); ++set) {
      ScreenTest& test = result.tests.emplace_back(plan.tests[i]);
      test.set = set;
      test.d = std::ssize(sets[set].features);
      if (test.d < options.min_size)
        test.obstacle = too_small("the set", test.d, "feature", options.min_size);
    }
    test_sets(context.within(fmt::format("pair {}/", i)), common, options, plan.sides[i], sets,
              std::span(result.tests).last(sets.size()));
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

/// The memory of the tests' rows and results.
Index screen_bytes(const Cohort& cohort, Index tests) {
  return tests * (twosample::TestOutcome::bytes() + 2 * Index{sizeof(ScreenTest)}) +
         2 * cohort.rows() * Index{sizeof(Index)};
}

}  // namespace

RowsByLevel rows_by_level(const Cohort& cohort, const Factor& factor, Range rows) {
  RowsByLevel lists;
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (factor.codes[row] >= 0)
      lists[{cohort.parts.empty() ? -1 : cohort.parts.codes[row], factor.codes[row]}].push_back(row);
  }
  return lists;
}

Index screen_test_bytes(const Context& context, const Cohort& cohort, const ScreenOptions& options,
                        Index rows, Index features) {
  return twosample::measure_bytes(context, {rows, features, 0, cohort.values->root_only()},
                                  twosample::KernelPlan(options.kernel), options);
}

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

  twosample::GroupTests common{.cohort = cohort, .options = options, .enough_reached = screen_enough_reached};
  ScreenResult result;
  if (sets.empty()) {
    const double bandwidth = settle_kernel(rest, cohort.values, options.kernel, options.seed).bandwidth;
    common.kernels = {{contrast_kernel(options.kernel, bandwidth)}};
    result.kernel = common.kernels.front().kernel.describe();
    screen_groups(rest, common, options, plan, result);
  } else {
    result.kernel = kernel_of(options.kernel).describe();
    result.kernel.bandwidth = options.kernel.bandwidth;
    screen_sets(rest, common, options, plan, sets, result);
  }
  judge(result, cohort, options, *context.log);
  return result;
}

MemoryPlan screen_memory(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                         const ScreenOptions& options) {
  const Index count = count_screen_tests(cohort, sets);
  const ScreenPlan plan = plan_screen(cohort, options, !sets.empty());
  twosample::TestSize size{0, sets.empty() ? cohort.values->columns() : 1, options.permutations + 1};
  for (const FeatureSet& set : sets) size.features = std::max(size.features, std::ssize(set.features));
  Index one_stage =
      screen_test_bytes(context, cohort, options, std::min(cohort.rows(), median_rows), size.features);
  for (const auto& [part, listed] : tests_by_part(plan)) {
    const auto [sharing, others] =
        sets.empty() ? split_by_method(cohort, plan, listed) : std::array{std::vector<Index>(), listed};
    for (const Index i : others) size.rows = std::max(size.rows, plan.sides[i].m() + plan.sides[i].n());
    if (!sharing.empty())
      one_stage = std::max(
          one_stage, twosample::against_control_bytes({cohort, options}, items_at(plan.sides, sharing)));
  }
  if (size.rows > 0)
    one_stage = std::max(one_stage, screen_test_bytes(context, cohort, options, size.rows, size.features));
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = screen_bytes(cohort, count) + one_stage,
          .result_bytes = screen_bytes(cohort, count),
          .cache_bytes = size.rows > 0 ? twosample::side_by_side_bytes(context, *cohort.values, size) : 0,
          .table_cells = 23 * count,
          .remedy = "make fewer tests, or use fewer controls or features"};
}

}  // namespace mmdkit::screen
