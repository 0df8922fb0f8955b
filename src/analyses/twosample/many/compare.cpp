#include "analyses/twosample/many/compare.hpp"

#include <cmath>

#include "analyses/twosample/control/control_tests.hpp"
#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test.hpp"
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

/// A shared control serves one exact kernel, and every rank must hold its rows. It rounds otherwise than a
/// pass does, so the choice must not depend on the memory.
bool may_share_control(const Cohort& cohort, const CompareOptions& options, Index controls) {
  constexpr Index most_values = Index{1} << 22;
  return options.against == Against::level && !options.sweep && !is_faster_test(options) &&
         cohort.subjects.empty() && !cohort.is_gram &&
         controls * (cohort.values->columns() + std::ssize(cohort.strata.levels)) <= most_values;
}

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

    const KernelPlan plan = kernels_of(options);
    size = {0, cohort.values->columns(), options.permutations + 1, plan.size()};
    for (Index i = 0; i < count; ++i) {
      if (std::ranges::binary_search(with_control, i)) continue;
      pairs += 0.5 * std::pow(static_cast<double>(sides[i].m() + sides[i].n()), 2);
      size.rows = std::max(size.rows, sides[i].m() + sides[i].n());
    }
    keeps_null_statistics = count * options.permutations <= max_null_values;
    result_bytes = count * TestOutcome::bytes(keeps_null_statistics ? options.permutations : 0) +
                   cohort.rows() * Index{sizeof(Index)};
    const Index control_bytes =
        with_control.empty() ? 0 : against_control_bytes({cohort, options}, items_at(sides, with_control));

    const auto shape_of = [&](Index rows) {
      return SourceShape{rows, cohort.is_gram ? rows : size.features, 0, cohort.values->root_only()};
    };
    const Index sampled = std::min(cohort.rows(), median_rows);
    test_bytes =
        std::max(control_bytes, least_tile_bytes(context, shape_of(sampled), *plan.geometries().begin()));
    if (size.rows > 0)
      test_bytes = std::max(test_bytes, measure_bytes(context, shape_of(size.rows), plan, options));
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
  const auto count = static_cast<double>(tested.size());
  const Index needed = permutations_needed(options.alpha, std::ssize(tested));
  if (!std::ranges::all_of(tested, &TestOutcome::exact) && options.permutations < needed) {
    context.log->warn(fmt::format(
        "{} permutations are too few for the correction of {}: {} are needed before {}; give --permutations "
        "{} or more",
        with_commas(options.permutations), count_of(std::ssize(tested), "comparison"), with_commas(needed),
        options.adjust == Adjust::holm ? "any pair can be rejected" : "a lone pair can be rejected", needed));
  }
  const auto coarse = std::ranges::count_if(tested, [&](const TestOutcome* pair) {
    return pair->exact && !rejects(pair->smallest_p_value.value_or(1.0) * count, options.alpha);
  });
  if (coarse > 0) {
    context.log->warn(
        fmt::format("in {} the groups are so small that even the smallest possible p-value may not survive "
                    "the correction",
                    count_of(coarse, "comparison")));
  }
}

}  // namespace

void validate(const CompareOptions& options) {
  validate_permutation_test(options);
  validate(options.kernel);
  validate_margin(options.margin);
  if (options.sweep) validate(*options.sweep);
}

CompareResult compare(const Context& context, const Cohort& cohort, const CompareOptions& options) {
  validate(options);
  const CompareExtent extent(context, cohort, options);
  const KernelPlan plan = kernels_of(options);
  const SharedSamples::Needs needs{false, plan.geometries(), extent.pairs, options.precision,
                                   extent.test_bytes};
  Context rest = context.holding(cohort.values->held_bytes() + extent.result_bytes);
  // The faster tests, and those with a shared control, read their rows from the input.
  // Without memory nothing is kept, and no test is local.
  const bool all_share = extent.with_control.size() == extent.sides.size();
  const bool keeps_nothing = is_faster_test(options) || all_share;
  const SharedSamples shared(keeps_nothing ? rest.holding(rest.memory_bytes) : rest, cohort.values, needs);
  rest = rest.holding(shared.held_bytes());

  DistanceSample sample;
  if (const Index count = plan.sample_rows(/*may_round=*/true); count > 0)
    sample = shared.sample(rest, geometry_of(options.kernel.distance), options.seed, count);
  const GroupTests tests{.cohort = cohort,
                         .options = options,
                         .kernels = plan.settle(context, sample),
                         .in_full = true,
                         .margin = options.margin,
                         .count = std::ssize(extent.sides),
                         .keeps_null_statistics = extent.keeps_null_statistics};

  std::vector<TestOutcome> sharing;
  if (!extent.with_control.empty())
    sharing =
        test_against_control(rest.within("control/"), tests, items_at(extent.sides, extent.with_control));
  TestSize size = extent.size;
  size.local = shared.local();
  CompareResult result{tests.kernels.front().kernel.describe()};
  result.comparisons = distribute_tests<Comparison>(
      rest, "comparisons", tests.count, all_share ? TestSize() : size, [&](Index i, const Context& team) {
        const auto found = std::ranges::lower_bound(extent.with_control, i);
        const bool is_done = found != extent.with_control.end() && *found == i;
        return Comparison{is_done ? sharing[found - extent.with_control.begin()]
                                  : tests.run(team, shared, extent.sides[i])};
      });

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
  if (tested.empty()) return result;
  warn_of_resolution(context, options, tested);
  const TestOutcome* strongest = std::ranges::min(tested, {}, &TestOutcome::p_adjusted);
  result.p_value = strongest->p_adjusted;
  result.reject = strongest->reject;
  return result;
}

MemoryPlan compare_memory(const Context& context, const Cohort& cohort, const CompareOptions& options) {
  const CompareExtent extent(context, cohort, options);
  const bool can_be_local = extent.size.rows > 0 && !is_faster_test(options);
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = extent.result_bytes + extent.test_bytes,
          .result_bytes = extent.result_bytes,
          .cache_bytes = can_be_local ? side_by_side_bytes(context, *cohort.values, extent.size) : 0,
          .table_cells = 20 * std::ssize(extent.sides),
          .remedy = "make fewer comparisons"};
}

}  // namespace mmdkit::twosample
