#include "analyses/twosample/many/compare.hpp"

#include <cmath>

#include "analyses/twosample/control/control_tests.hpp"
#include "analyses/twosample/test.hpp"
#include "analyses/twosample/views/separability.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_comparisons = 1'000'000;
/// Null statistics are returned only while they take less than this.
constexpr Index max_null_values = 4'000'000;

/// Calls visit(a, b) for each pair of groups that is to be compared.
template <typename Visit>
void for_each_comparison(const Cohort& cohort, const CompareOptions& options, const Visit& visit) {
  const Against against = options.against;
  const std::vector<std::string>& levels = cohort.groups.levels;
  const Index groups = std::ssize(levels);
  const Index reference = std::find(levels.begin(), levels.end(), options.reference) - levels.begin();
  if (against == Against::level && reference == groups) {
    throw usage_error("--against \"{}\" is not a group; give all, rest, or one of {}", options.reference,
                      quoted_list(levels, 30));
  }
  if (against == Against::all && groups * (groups - 1) / 2 > max_comparisons) {
    throw usage_error("{} groups make more than {} pairs; check --by, or use --against rest",
                      with_commas(groups), with_commas(max_comparisons));
  }
  for (Index a = 0; a < groups; ++a) {
    if (against == Against::all) {
      for (Index b = a + 1; b < groups; ++b) visit(a, b);
    } else if (against == Against::rest) {
      visit(a, rest_of_groups);
    } else if (a != reference) {
      visit(a, reference);
    }
  }
}

/// `all_rows` counts the cohort's rows from 0.
TestedRows sides_of(const Cohort& cohort, RowList all_rows, Index a, Index b) {
  const auto rows_of = [&](Index group) {
    return all_rows.subspan(cohort.group_rows(group).begin, cohort.group_rows(group).size());
  };
  if (b == rest_of_groups) return {cohort.groups.levels[a], "rest", rows_of(a), all_rows, true};
  return {cohort.groups.levels[a], cohort.groups.levels[b], rows_of(a), rows_of(b)};
}

/// Sizes alone need no view but the kernel.
Views views_of(const CompareOptions& options) {
  const Views asked = asked_views(options, options.kernel, !options.sweep);
  return options.permutations > 0 || options.margin ? asked : Views{ViewKind::kernel};
}

/// A shared control serves one exact kernel, and every rank must hold its rows. It rounds otherwise than a
/// pass does, so the choice must not depend on the memory.
bool may_share_control(const Cohort& cohort, const CompareOptions& options, Index controls) {
  constexpr Index most_values = Index{1} << 22;
  return options.against == Against::level && !options.sweep && options.bins <= 0 && options.landmarks == 0 &&
         !options.margin && !views_of(options).are_several() && cohort.subjects.empty() && !cohort.is_gram &&
         controls * (cohort.values->columns() + std::ssize(cohort.strata.levels)) <= most_values;
}

/// The kernels whose bandwidths come from all rows.
KernelPlan kernels_of(const CompareOptions& options) {
  KernelPlan plan(options.kernel);
  if (options.sweep) plan.append(KernelPlan(*options.sweep));
  return plan;
}

/// How much there is to do, before any result is listed.
struct CompareExtent {
  CompareExtent(const Context& context, const Cohort& cohort, const CompareOptions& options)
      : all_rows(indices({0, cohort.rows()})) {
    for_each_comparison(cohort, options,
                        [&](Index a, Index b) { sides.push_back(sides_of(cohort, all_rows, a, b)); });
    const Index count = std::ssize(sides);
    if (may_share_control(cohort, options, sides.front().n()))
      with_control = gain_from_shared_control(cohort, sides);

    Index most_rows = 0;
    for (Index i = 0; i < count; ++i) {
      if (std::ranges::binary_search(with_control, i)) continue;
      pairs += 0.5 * std::pow(static_cast<double>(sides[i].m() + sides[i].n()), 2);
      most_rows = std::max(most_rows, sides[i].m() + sides[i].n());
    }
    const Views views = views_of(options);
    keeps_null_statistics = count * options.permutations <= max_null_values;
    result_bytes = count * TestOutcome::bytes(keeps_null_statistics ? options.permutations : 0,
                                              views.are_several() ? std::ssize(views) + most_scales : 0) +
                   cohort.rows() * Index{sizeof(Index)};
    const Index control_bytes =
        with_control.empty() ? 0 : against_control_bytes(cohort, items_at(sides, with_control));

    const auto shape_of = [&](Index rows) {
      return SourceShape{rows, cohort.is_gram ? rows : cohort.values->columns(), 0,
                         cohort.values->root_only()};
    };
    KernelPlan plan(options.kernel, views);
    if (views.are_several() || options.sweep)
      plan.append(options.sweep ? KernelPlan(*options.sweep) : KernelPlan(options.kernel));
    const TestShape shape =
        TestShape::of(shape_of(most_rows), cohort.strata, cohort.subjects, !options.sweep);
    size = size_of_tests(shape, plan, options);
    const Index sampled = std::min(cohort.rows(), median_rows);
    test_bytes =
        std::max(control_bytes, least_tile_bytes(context, shape_of(sampled), *plan.geometries().begin()));
    if (most_rows > 0) test_bytes = std::max(test_bytes, measure_bytes(context, shape, plan, options));
  }

  std::vector<Index> all_rows;
  std::vector<TestedRows> sides;
  /// The positions of the comparisons that have a shared control.
  std::vector<Index> with_control;
  /// The largest of the others, and their pairs of rows.
  TestSize size;
  double pairs = 0.0;
  bool keeps_null_statistics = false;
  Index result_bytes = 0;
  /// The least memory for any one comparison.
  Index test_bytes = 0;
};

void warn_of_comparisons(const Context& context, const Cohort& cohort, const std::vector<Comparison>& list) {
  for (const Comparison& pair : list) {
    if (!pair.obstacle.empty()) context.log->warn("skipped: " + pair.obstacle);
    for (const std::string& doubt : pair.doubts) {
      context.log->warn(cohort.groups.levels.size() > 2 ? "in some comparisons, " + doubt : doubt);
    }
  }
}

void warn_of_resolution(const Context& context, const CompareOptions& options,
                        const std::vector<TestOutcome*>& tested) {
  Index by_draws = 0;
  Index by_design = 0;
  for (const TestOutcome* pair : tested) {
    if (!pair->reject) ++(pair->exact ? by_design : by_draws);
  }
  if (by_draws > 0) {
    context.log->warn(
        fmt::format("the permutations are too few for the correction of {}, so {} cannot be tested; give "
                    "--permutations {} or more{}",
                    count_of(std::ssize(tested), "comparison"), with_commas(by_draws),
                    permutations_needed(options.alpha, std::ssize(tested)),
                    options.adjust == Adjust::holm ? ", or --adjust bh" : ""));
  }
  if (by_design > 0) {
    context.log->warn(
        fmt::format("in {} the groups are so small that even the smallest possible p-value does not survive "
                    "the correction",
                    count_of(by_design, "comparison")));
  }
}

/// Collective. The outcomes of the listed comparisons.
std::vector<TestOutcome> test_listed(const Context& context, const GroupTests& tests,
                                     const SharedSamples& shared, const CompareExtent& extent, RowList listed,
                                     ControlSums& within_control) {
  std::vector<Index> with_control;
  std::ranges::set_intersection(listed, extent.with_control, std::back_inserter(with_control));
  std::vector<TestOutcome> sharing;
  if (!with_control.empty())
    sharing = test_against_control(context.within("control/"), tests, items_at(extent.sides, with_control),
                                   within_control);
  TestSize size = with_control.size() == listed.size() ? TestSize() : extent.size;
  size.local = size.rows == 0 || shared.local();
  return distribute_tests<TestOutcome>(
      context, "comparisons", std::ssize(listed), size, [&](Index i, const Context& team) {
        const auto found = std::ranges::lower_bound(with_control, listed[i]);
        const bool is_done = found != with_control.end() && *found == listed[i];
        return is_done ? sharing[found - with_control.begin()]
                       : tests.run(team, shared, extent.sides[listed[i]]);
      });
}

}  // namespace

void validate(const CompareOptions& options) {
  validate_permutation_test(options);
  validate(options.kernel);
  validate_margin(options.margin);
  views_of(options);
  if (options.sweep) validate(*options.sweep);
}

CompareResult compare(const Context& context, const Cohort& cohort, const CompareOptions& options) {
  validate(options);
  const CompareExtent extent(context, cohort, options);
  const KernelPlan plan = kernels_of(options);
  const Views views = views_of(options);
  const SharedSamples::Needs needs{views.has(ViewKind::features) || views.has(ViewKind::pairs),
                                   plan.geometries(), extent.pairs, options.precision, extent.test_bytes};
  Context rest = context.holding(cohort.values->held_bytes() + extent.result_bytes);
  // Landmarks and a shared control read their rows from the input. Without memory nothing is kept, and no
  // test is local.
  const bool keeps_nothing = options.landmarks > 0 || extent.with_control.size() == extent.sides.size();
  const SharedSamples shared(keeps_nothing ? rest.holding(rest.memory_bytes) : rest, cohort.values, needs);
  rest = rest.holding(shared.held_bytes());

  const GroupTests tests{.cohort = cohort,
                         .options = options,
                         .kernel = options.kernel,
                         .kernels = shared.settle(rest, plan, options.seed),
                         .views = views,
                         .enough_reached = options.sweep ? 0 : enough_reached_among_many,
                         .in_full = true,
                         .margin = options.margin,
                         .count = std::ssize(extent.sides),
                         .keeps_null_statistics = extent.keeps_null_statistics};
  CompareResult result{tests.kernels.front().describe(), std::vector<Comparison>(tests.count)};
  ControlSums within_control;
  const auto run = [&](const Context& round, RowList listed, const GroupTests& common) {
    std::vector<TestOutcome> found = test_listed(round, common, shared, extent, listed, within_control);
    for (std::size_t k = 0; k < listed.size(); ++k) {
      Comparison& pair = result.comparisons[listed[k]];
      // The null statistics that are kept are those of the first round.
      if (pair.p_value) found[k].null_statistics = std::move(pair.null_statistics);
      pair.take(found[k]);
    }
  };
  const std::vector<Index> all = indices({0, tests.count});
  run(rest, all, tests);
  draw_on(
      rest, options, options.adjust, result.comparisons, all,
      [&](const Context& round, RowList open, Index draws) { run(round, open, tests.with_draws(draws)); });

  Index i = 0;
  for_each_comparison(cohort, options, [&](Index a, Index b) {
    Comparison& pair = result.comparisons[i];
    pair.a = a;
    pair.b = b;
    pair.m = extent.sides[i].m();
    pair.n = extent.sides[i].n();
    pair.d = cohort.values->columns();
    ++i;
  });
  const auto skipped = [](const Comparison& pair) { return !pair.obstacle.empty(); };
  if (std::ranges::all_of(result.comparisons, skipped)) {
    throw input_error("no comparison can be made: {}", result.comparisons.front().obstacle);
  }
  warn_of_comparisons(context, cohort, result.comparisons);
  const std::vector<TestOutcome*> tested = adjust_tests(result.comparisons, options.adjust, options.alpha);
  for (Comparison& pair : result.comparisons) {
    allow_for_separability(pair.equivalence, pair.separability, pair.differs());
    if (options.margin)
      result.equivalent =
          result.equivalent.value_or(true) && pair.equivalence && pair.equivalence->is_under();
  }
  if (tested.empty()) return result;
  warn_of_resolution(context, options, tested);
  result.p_value = std::ranges::min(tested, {}, &TestOutcome::p_adjusted)->p_adjusted;
  result.reject = any_rejects(tested);
  return result;
}

MemoryPlan compare_memory(const Context& context, const Cohort& cohort, const CompareOptions& options) {
  const CompareExtent extent(context, cohort, options);
  const bool can_be_local = extent.size.rows > 0 && options.landmarks == 0;
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = extent.result_bytes + extent.test_bytes,
          .cache_bytes = can_be_local ? side_by_side_bytes(context, *cohort.values, extent.size) : 0,
          .remedy = "make fewer comparisons"};
}

}  // namespace mmdkit::twosample
