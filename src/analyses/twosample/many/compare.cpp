#include "analyses/twosample/many/compare.hpp"

#include <cmath>
#include <map>

#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/sweep.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

constexpr Index max_comparisons = 1'000'000;
/// Null statistics are returned only while they take less than this.
constexpr Index max_null_values = 4'000'000;

std::vector<Comparison> list_comparisons(const Cohort& cohort, const std::string& against) {
  const std::vector<std::string>& levels = cohort.groups.levels;
  const Index groups = std::ssize(levels);
  const Index reference = std::find(levels.begin(), levels.end(), against) - levels.begin();
  if (against != "all" && against != "rest" && reference == groups) {
    throw usage_error("--against \"{}\" is not a group; give all, rest, or one of {}", against,
                      quoted_list(levels, 30));
  }
  if (against == "all" && groups * (groups - 1) / 2 > max_comparisons) {
    throw usage_error("{} groups make more than {} pairs; check --by, or use --against rest",
                      with_commas(groups), with_commas(max_comparisons));
  }
  std::vector<Comparison> list;
  const auto add = [&](Index a, Index b) {
    const Index m = cohort.group_rows(a).size();
    list.push_back({a, b, m, b == rest_of_groups ? cohort.rows() - m : cohort.group_rows(b).size()});
  };
  for (Index a = 0; a < groups; ++a) {
    if (against == "all") {
      for (Index b = a + 1; b < groups; ++b) add(a, b);
    } else if (against == "rest") {
      add(a, rest_of_groups);
    } else if (a != reference) {
      add(a, reference);
    }
  }
  return list;
}

std::vector<Index> rows_of(const Cohort& cohort, const Comparison& pair) {
  const Range first = cohort.group_rows(pair.a);
  std::vector<Index> rows = indices(first);
  const Range second = pair.b == rest_of_groups ? Range{0, cohort.rows()} : cohort.group_rows(pair.b);
  for (Index row = second.begin; row < second.end; ++row) {
    if (!first.contains(row)) rows.push_back(row);
  }
  return rows;
}

/// What all comparisons share.
struct Common {
  const Cohort& cohort;
  const CompareOptions& options;
  std::map<Geometry, SharedRows> rows;
  /// The one that is reported, and then those of the sweep.
  std::vector<PassKernel> kernels;
  bool keep_null_statistics = false;
};

std::vector<Measurement> measure_pair(const Context& context, const Common& common,
                                      const std::vector<Index>& rows, const MeasureRequest& request) {
  const SourcePointer values = select_rows(common.cohort.values, rows);
  if (is_faster_test(common.options))
    return measure_faster(context, values, request, common.kernels, common.options);
  const Context rest =
      context.holding(measure_bytes(context, *values, request.labelings.count(), std::ssize(common.kernels)));
  const TileMaker make_tiles = [&](Geometry geometry) { return common.rows.at(geometry).subset(rest, rows); };
  return measure_all(context, make_tiles, request, common.kernels);
}

Comparison run_comparison(const Context& context, const Common& common, Comparison pair) {
  const Cohort& cohort = common.cohort;
  const std::vector<Index> rows = rows_of(cohort, pair);
  const Design design(pair.m, pair.n, subset_of(cohort.strata, rows), subset_of(cohort.subjects, rows));
  pair.obstacle = design.obstacle(group_name(cohort, pair.a), group_name(cohort, pair.b)).value_or("");
  if (pair.obstacle.empty()) pair.obstacle = faster_test_obstacle(design, common.options).value_or("");
  if (!pair.obstacle.empty()) return pair;
  pair.doubts = design.doubts();

  const TestLabelings relabelled(design, common.options, common.options.permutations);
  const Labelings& labelings = *relabelled;
  const std::vector<Measurement> found = measure_pair(
      context, common, rows, {design, labelings, default_contrast(design), common.options.alpha});
  const Estimate& estimate = found.front().estimate;
  pair.mmd2 = estimate.mmd2;
  pair.mmd2_biased = estimate.mmd2_biased;
  pair.variance = estimate.variance.value_or(not_a_number);
  pair.statistic = estimate.statistic;
  if (labelings.count() == 0) return pair;

  pair.permutations = labelings.count() - 1;
  pair.exact = labelings.exact();
  pair.smallest_p_value = labelings.smallest_p_value();
  pair.p_value = found.front().draws.p_value();
  Index best = 0;
  if (common.options.sweep) {
    const Search search = adjust_for_search(std::span(found).subspan(1));
    pair.p_value = *std::min_element(search.p_adjusted.begin(), search.p_adjusted.end());
    best = 1 + search.best;
  }
  pair.best = common.kernels[best].kernel;
  if (common.keep_null_statistics) pair.null_statistics = found[best].draws.permuted();
  return pair;
}

/// Whether the comparisons are too large or too few to keep every thread busy with one of its own.
bool should_take_turns(const Context& context, const Common& common, const std::vector<Comparison>& list) {
  // The faster tests read their rows from the input, which a task on a thread may not.
  if (is_faster_test(common.options)) return true;
  Index most_rows = 0;
  for (const Comparison& pair : list) most_rows = std::max(most_rows, pair.m + pair.n);
  const Index features = common.cohort.values->columns();
  const Index labelings = common.options.permutations + 1;
  const auto kernels = std::ssize(common.kernels);
  const Index task_bytes = KernelSumsPass::bytes(Context(), Grid(most_rows, features), labelings, kernels) +
                           round_up(most_rows, max_tile_side) * (features + 1) * Index{sizeof(double)} +
                           (Index{16} << 20);
  const Index threads = context.comm.max(context.threads);
  if (threads * task_bytes > context.memory_bytes) return true;
  for (const auto& [geometry, rows] : common.rows) {
    if (!rows.local()) return true;
  }
  // In multiply-adds. A task cannot be stopped, so none may take more than a few seconds.
  const double work = 0.5 * std::pow(static_cast<double>(most_rows), 2) *
                      (static_cast<double>(features) + static_cast<double>(kernels * (80 + labelings)) / 4.0);
  return work > 1e11 || (work > 1e9 && std::ssize(list) < 3 * threads * context.comm.size());
}

void warn_of_comparisons(const Context& context, const Cohort& cohort, const std::vector<Comparison>& list) {
  for (const Comparison& pair : list) {
    if (!pair.obstacle.empty()) context.log->warn("skipped: " + pair.obstacle);
    for (const std::string& doubt : pair.doubts) {
      context.log->warn(cohort.groups.levels.size() > 2 ? "in some comparisons, " + doubt : doubt);
    }
  }
}

void warn_of_resolution(const Context& context, const CompareOptions& options,
                        const std::vector<Comparison*>& tested) {
  const auto count = static_cast<double>(tested.size());
  const auto needed = static_cast<Index>(std::ceil(count / options.alpha * (1.0 - 1e-12))) - 1;
  const auto sampled =
      std::count_if(tested.begin(), tested.end(), [](const Comparison* pair) { return !pair->exact; });
  if (sampled > 0 && options.permutations < needed) {
    context.log->warn(fmt::format(
        "{} permutations are too few for the correction of {}: {} are needed before {}; give --permutations "
        "{} or more",
        with_commas(options.permutations), count_of(std::ssize(tested), "comparison"), with_commas(needed),
        options.adjust == Adjust::holm ? "any pair can be rejected" : "a lone pair can be rejected", needed));
  }
  const auto coarse = std::count_if(tested.begin(), tested.end(), [&](const Comparison* pair) {
    return pair->exact && pair->smallest_p_value * count > options.alpha;
  });
  if (coarse > 0) {
    context.log->warn(
        fmt::format("in {} the groups are so small that even the smallest possible p-value may not survive "
                    "the correction",
                    count_of(coarse, "comparison")));
  }
}

/// Returns the overall p-value.
std::optional<double> adjust_comparisons(const Context& context, const CompareOptions& options,
                                         std::vector<Comparison>& list) {
  std::vector<Comparison*> tested;
  std::vector<double> p_values;
  for (Comparison& pair : list) {
    if (std::isnan(pair.p_value)) continue;
    tested.push_back(&pair);
    p_values.push_back(pair.p_value);
  }
  if (tested.empty()) return {};
  warn_of_resolution(context, options, tested);
  const std::vector<double> adjusted = adjust_p_values(p_values, options.adjust);
  for (std::size_t i = 0; i < tested.size(); ++i) {
    tested[i]->p_adjusted = adjusted[i];
    tested[i]->reject = rejects(adjusted[i], options.alpha);
  }
  const std::vector<double> holm = adjust_p_values(p_values, Adjust::holm);
  return *std::min_element(holm.begin(), holm.end());
}

}  // namespace

void validate(const CompareOptions& options) {
  check_faster_test(static_cast<const PermutationOptions&>(options));
  validate(static_cast<const PermutationOptions&>(options));
  validate(options.kernel);
  if (options.kernel.kind == KernelKind::precomputed) {
    throw usage_error(
        "compare does not take a precomputed kernel; run `mmdkit test` with --groups on each pair");
  }
  if (options.sweep) validate(*options.sweep);
}

CompareResult compare(const Context& context, const Cohort& cohort, const CompareOptions& options) {
  validate(options);
  const std::vector<Comparison> list = list_comparisons(cohort, options.against);
  KernelPlan plan(options.kernel);
  if (options.sweep) plan.append(KernelPlan(*options.sweep));
  double pairs = 0.0;
  for (const Comparison& pair : list) pairs += 0.5 * std::pow(static_cast<double>(pair.m + pair.n), 2);

  Common common{cohort, options};
  common.keep_null_statistics = std::ssize(list) * options.permutations <= max_null_values;
  const Index result_bytes =
      std::ssize(list) * (512 + (common.keep_null_statistics ? 8 * options.permutations : 0));
  Context rest = context.holding(cohort.values->held_bytes() + 3 * result_bytes);
  for (const Geometry geometry : plan.geometries()) {
    const Metric metric = make_metric(context, *cohort.values, geometry, options.precision);
    // The faster tests have no use for shared rows, and without memory none are kept.
    const Context sharing = is_faster_test(options) ? rest.holding(rest.memory_bytes) : rest;
    rest = rest.holding(
        common.rows.try_emplace(geometry, sharing, cohort.values, metric, pairs).first->second.held_bytes());
  }
  const Index sample_rows = plan.sample_rows(/*may_round=*/true);
  DistanceSample sample =
      sample_rows == 0 ? DistanceSample()
                       : common.rows.at(Geometry::squared_distance).sample(rest, options.seed, sample_rows);
  common.kernels = plan.settle(context, sample);

  const Tasks tasks{"comparisons", std::ssize(list), should_take_turns(rest, common, list)};
  CompareResult result{common.kernels.front().kernel.describe()};
  result.comparisons = share_tasks<Comparison>(
      rest, tasks, [&](Index i, const Context& team) { return run_comparison(team, common, list[i]); });
  const auto skipped = [](const Comparison& pair) { return !pair.obstacle.empty(); };
  if (std::all_of(result.comparisons.begin(), result.comparisons.end(), skipped)) {
    throw input_error("no comparison can be made: {}", result.comparisons.front().obstacle);
  }
  warn_of_comparisons(context, cohort, result.comparisons);
  result.p_value = adjust_comparisons(context, options, result.comparisons);
  if (result.p_value) result.reject = rejects(*result.p_value, options.alpha);
  return result;
}

}  // namespace mmdkit
