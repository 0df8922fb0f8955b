#include "analyses/screen/screen.hpp"

#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/control/control_tests.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "engine/tiles/row_tiles.hpp"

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
  /// The combinations of a group and a part that have no rows, and no line either.
  Index unlisted = 0;
  /// For each part with a shared control, once it has been tested.
  std::map<Index, twosample::ControlSums> control_sums;
};

Index groups_times_parts(const Cohort& cohort) {
  return (std::ssize(cohort.groups.levels) - 1) * std::max<Index>(1, std::ssize(cohort.parts.levels));
}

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
    ScreenTest test{{}, {}, group, part};
    static_cast<SampleSizes&>(test) = {sides.m(), sides.n(), cohort.values->columns()};
    if (std::min(test.m, test.n) < (bounds_rows ? options.min_size : 1)) {
      test.obstacle = too_small(fmt::format("\"{}\"", test.m <= test.n ? sides.x_name : sides.y_name),
                                std::min(test.m, test.n), "row", options.min_size);
    }
    plan.sides.push_back(sides);
    plan.tests.push_back(test);
  };
  // A group that a part lacks has a line, unless such lines could outgrow the data.
  const bool lists_absent = groups_times_parts(cohort) <= cohort.rows();
  plan.unlisted = groups_times_parts(cohort);
  auto decoy = plan.decoy_rows.begin();
  for (Index part = cohort.parts.empty() ? -1 : 0; part < std::ssize(cohort.parts.levels); ++part) {
    const std::string& control = cohort.groups.levels.back();
    const RowList y = plan.group_rows[{part, reference}];
    for (Index group = 0; lists_absent && group < reference; ++group)
      plan.group_rows.try_emplace({part, group});
    for (auto x = plan.group_rows.lower_bound({part, 0}); x->first.second < reference; ++x, --plan.unlisted)
      add({cohort.groups.levels[x->first.second], control, x->second, y}, x->first.second, part);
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
std::array<std::vector<Index>, 2> split_by_method(const twosample::GroupTests& common, const ScreenPlan& plan,
                                                  RowList listed) {
  const bool is_served =
      common.options.bins <= 0 && !common.views.has(ViewKind::scales) && !common.views.has(ViewKind::pairs);
  const std::vector<Index> sharing =
      is_served
          ? items_at(listed, twosample::gain_from_shared_control(common.cohort, items_at(plan.sides, listed)))
          : std::vector<Index>();
  std::vector<Index> others;
  std::ranges::set_difference(listed, sharing, std::back_inserter(others));
  return {sharing, others};
}

void test_one_by_one(const Context& context, const twosample::GroupTests& common, ScreenPlan& plan,
                     RowList listed) {
  twosample::SharedSamples::Needs needs{
      .rows = common.views.has(ViewKind::features) || common.views.has(ViewKind::pairs),
      .geometries = {common.kernels.front().geometry()},
      .precision = common.options.precision};
  Index most_rows = 0;
  for (const Index i : listed) {
    const Index rows = plan.sides[i].m() + plan.sides[i].n();
    needs.pairs += 0.5 * std::pow(static_cast<double>(rows), 2);
    most_rows = std::max(most_rows, rows);
  }
  const Index features = common.cohort.values->columns();
  needs.test_bytes = screen_test_bytes(context, common, most_rows, features);
  twosample::TestSize size =
      size_of_tests(screen_test_shape(common.cohort, most_rows, features), common.plan(), common.options);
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

void test_groups(const Context& context, const twosample::GroupTests& common, ScreenPlan& plan,
                 RowList listed) {
  std::vector<Index> others;
  // Each test has the same method in every round.
  for (const auto& [part, of_part] : tests_by_part(plan)) {
    const auto [all_sharing, left] = split_by_method(common, plan, of_part);
    std::vector<Index> sharing;
    std::ranges::set_intersection(all_sharing, listed, std::back_inserter(sharing));
    std::ranges::set_intersection(left, listed, std::back_inserter(others));
    if (sharing.empty()) continue;
    take_outcomes(plan, sharing,
                  twosample::test_against_control(context.within(fmt::format("part {}/", part)), common,
                                                  items_at(plan.sides, sharing), plan.control_sums[part]));
  }
  if (!others.empty()) test_one_by_one(context, common, plan, others);
}

void screen_groups(const Context& context, const twosample::GroupTests& common, const ScreenOptions& options,
                   ScreenPlan& plan, ScreenResult& result) {
  std::vector<Index> listed = indices({0, std::ssize(plan.tests)});
  test_groups(context, common, plan, listed);
  std::erase_if(listed, [&](Index i) { return plan.sides[i].x_is_among_y; });
  draw_on(context, options, options.adjust, plan.tests, listed,
          [&](const Context& round, RowList open, Index draws) {
            test_groups(round, common.with_draws(draws), plan, open);
          });

  if (!common.cohort.decoys.empty()) result.decoys.emplace();
  for (std::size_t i = 0; i < plan.tests.size(); ++i)
    (result.decoys && plan.sides[i].x_is_among_y ? result.decoys->tests : result.tests)
        .push_back(std::move(plan.tests[i]));
}

void screen_sets(const Context& context, const twosample::GroupTests& common, const ScreenOptions& options,
                 const ScreenPlan& plan, std::span<const FeatureSet> sets, ScreenResult& result) {
  result.tests.reserve(plan.tests.size() * sets.size());
  for (const ScreenTest& of_pair : plan.tests) {
    for (Index set = 0; set < std::ssize(sets); ++set) {
      ScreenTest& test = result.tests.emplace_back(of_pair);
      test.set = set;
      test.d = std::ssize(sets[set].features);
      if (test.d < options.min_size)
        test.obstacle = too_small("the set", test.d, "feature", options.min_size);
    }
  }
  const auto test_listed = [&](const Context& round, const twosample::GroupTests& tests, RowList listed) {
    std::map<Index, std::vector<ScreenTest*>> by_pair;
    for (const Index i : listed) {
      if (result.tests[i].obstacle.empty()) by_pair[i / std::ssize(sets)].push_back(&result.tests[i]);
    }
    for (const auto& [pair, of_pair] : by_pair) {
      // In the journal a pair is numbered among all groups and parts, listed or not.
      const Index number =
          std::max<Index>(0, plan.tests[pair].part) * (std::ssize(common.cohort.groups.levels) - 1) +
          plan.tests[pair].group;
      test_sets(round.within(fmt::format("pair {}/", number)), tests, plan.sides[pair], sets, of_pair);
    }
  };
  const std::vector<Index> all = indices({0, std::ssize(result.tests)});
  test_listed(context, common, all);
  draw_on(context, options, options.adjust, result.tests, all,
          [&](const Context& round, RowList open, Index draws) {
            test_listed(round, common.with_draws(draws), open);
          });
  add_set_evidence(context, common.cohort, plan.sides, sets, options, result.tests);
}

twosample::GroupTests common_of(const Cohort& cohort, const ScreenOptions& options) {
  return {.cohort = cohort,
          .options = options,
          .kernel = options.kernel,
          .kernels = {contrast_kernel(options.kernel)},
          .views = views_of(options, cohort),
          .enough_reached = enough_reached_among_many};
}

/// Collective. The kernel of all tests. Several views take the median among the pairs within parts and
/// strata.
Kernel shared_kernel(const Context& context, const twosample::GroupTests& common) {
  const Cohort& cohort = common.cohort;
  const twosample::KernelPlan plan(common.kernel);
  SampledRows chosen = sample_rows(cohort.rows(), common.options.seed, plan.sample_rows());
  if (chosen.rows.empty()) return common.kernels.front();
  const Index parts = std::max<Index>(1, std::ssize(cohort.parts.levels));
  const bool by_strata = !cohort.strata.empty() &&
                         twosample::strata_are_large(cohort.rows(), parts * std::ssize(cohort.strata.levels));
  if (common.views.are_several() &&
      (by_strata || (parts > 1 && twosample::strata_are_large(cohort.rows(), parts)))) {
    for (const Index row : chosen.rows)
      chosen.strata.push_back((parts > 1 ? cohort.parts.codes[row] : 0) +
                              (by_strata ? parts * cohort.strata.codes[row] : 0));
  }
  const Metric metric = make_metric(context, *cohort.values, common.kernels.front().geometry());
  DistanceSample sample = sample_distances(context, cohort.values, metric, chosen);
  return plan.settle(context, sample).front();
}

/// Throws a usage error if there are too many.
Index count_screen_tests(Index pairs, std::span<const FeatureSet> sets) {
  const Index count = pairs * std::max<Index>(1, std::ssize(sets));
  if (count <= max_screen_tests) return count;
  throw usage_error("the screen would have {}, and {} is the most; check --by and --each",
                    count_of(count, "test"), with_commas(max_screen_tests));
}

/// The memory of the tests' rows and results.
Index screen_bytes(const twosample::GroupTests& common, Index tests) {
  const twosample::Views& views = common.views;
  const Index view_count =
      views.are_several() ? std::ssize(views) + (views.has(ViewKind::scales) ? most_scales : 0) : 0;
  return tests * (twosample::TestOutcome::bytes(0, view_count) + 2 * Index{sizeof(ScreenTest)}) +
         2 * common.cohort.rows() * Index{sizeof(Index)};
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

twosample::TestShape screen_test_shape(const Cohort& cohort, Index rows, Index features) {
  return twosample::TestShape::of({rows, features, 0, cohort.values->root_only()}, cohort.strata,
                                  cohort.subjects, /*is_sequential=*/true);
}

Index screen_test_bytes(const Context& context, const twosample::GroupTests& common, Index rows,
                        Index features) {
  return measure_bytes(context, screen_test_shape(common.cohort, rows, features), common.plan(),
                       common.options);
}

twosample::Views views_of(const ScreenOptions& options, const Cohort& cohort) {
  twosample::Views asked = twosample::asked_views(options, options.kernel);
  if (!options.views.empty() && options.views.size() < twosample::Views::all().size()) return asked;
  return cohort.subjects.empty() ? asked.without({ViewKind::scales, ViewKind::pairs})
                                 : twosample::Views{ViewKind::kernel};
}

Index first_draws(const ScreenOptions& options, const Cohort& cohort, std::span<const FeatureSet> sets) {
  constexpr Index many_tests = 100;
  constexpr Index draws_of_many_groups = 1999;
  if (options.is_capped) return options.permutations;
  // The sets together are a long test, whose rows are binned sooner.
  if (!sets.empty() && cohort.rows() > twosample::most_unbinned_rows_of_long_tests)
    return twosample::permutations_of_long_tests;
  if (groups_times_parts(cohort) * std::max<Index>(1, std::ssize(sets)) <= many_tests)
    return options.permutations;
  // Where many of many tests differ, the correction needs no small p-value of any.
  return sets.empty() ? draws_of_many_groups : PermutationOptions().permutations;
}

void validate(const ScreenOptions& options) {
  twosample::validate_permutation_test(options);
  twosample::asked_views(options, options.kernel);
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
  twosample::GroupTests common = common_of(cohort, options);
  ScreenPlan plan = plan_screen(cohort, options, !sets.empty());
  const Index count = count_screen_tests(std::ssize(plan.tests), sets);
  const Context rest = context.holding(cohort.values->held_bytes() + screen_bytes(common, count));
  if (plan.unlisted > 0) {
    context.log->warn(
        fmt::format("{} of a group and a level of \"{}\" have no rows, and are not listed among the tests",
                    count_of(plan.unlisted, "combination"), cohort.parts.column));
  }

  ScreenResult result;
  if (sets.empty()) {
    common.kernels = {shared_kernel(rest, common)};
    result.kernel = common.kernels.front().describe();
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
  const ScreenPlan plan = plan_screen(cohort, options, !sets.empty());
  const Index count = count_screen_tests(std::ssize(plan.tests), sets);
  const twosample::GroupTests common = common_of(cohort, options);
  Index features = sets.empty() ? cohort.values->columns() : 1;
  for (const FeatureSet& set : sets) features = std::max(features, std::ssize(set.features));
  const SourceShape sampled{std::min(cohort.rows(), median_rows), features, 0, cohort.values->root_only()};
  Index one_stage = distance_sample_bytes(sampled.rows) +
                    least_tile_bytes(context, sampled, common.kernels.front().geometry());
  Index most_rows = 0;
  for (const auto& [part, listed] : tests_by_part(plan)) {
    const auto [sharing, others] =
        sets.empty() ? split_by_method(common, plan, listed) : std::array{std::vector<Index>(), listed};
    for (const Index i : others) most_rows = std::max(most_rows, plan.sides[i].m() + plan.sides[i].n());
    if (!sharing.empty())
      one_stage =
          std::max(one_stage, twosample::against_control_bytes(cohort, items_at(plan.sides, sharing)));
  }
  if (most_rows > 0) one_stage = std::max(one_stage, screen_test_bytes(context, common, most_rows, features));
  const twosample::TestSize size =
      size_of_tests(screen_test_shape(cohort, most_rows, features), common.plan(), options);
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = screen_bytes(common, count) + one_stage,
          .cache_bytes = most_rows > 0 ? twosample::side_by_side_bytes(context, *cohort.values, size) : 0,
          .remedy = "make fewer tests, or use fewer controls or features"};
}

}  // namespace mmdkit::screen
