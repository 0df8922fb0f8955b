#include "analyses/twosample/many/compare.hpp"

#include <cmath>

#include "analyses/twosample/control/group_tasks.hpp"
#include "analyses/twosample/control/shared_control.hpp"
#include "analyses/twosample/faster/faster.hpp"
#include "analyses/twosample/many/driver.hpp"
#include "analyses/twosample/sums/kernel_plan.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

constexpr Index max_comparisons = 1'000'000;
/// Null statistics are returned only while they take less than this.
constexpr Index max_null_values = 4'000'000;

std::vector<Comparison> list_comparisons(const Cohort& cohort, const CompareOptions& options) {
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
  std::vector<Comparison> list;
  const auto add = [&](Index a, Index b) {
    const Index m = cohort.group_rows(a).size();
    list.push_back({a, b, m, b == rest_of_groups ? cohort.rows() - m : cohort.group_rows(b).size()});
  };
  for (Index a = 0; a < groups; ++a) {
    if (against == Against::all) {
      for (Index b = a + 1; b < groups; ++b) add(a, b);
    } else if (against == Against::rest) {
      add(a, rest_of_groups);
    } else if (a != reference) {
      add(a, reference);
    }
  }
  return list;
}

Subset samples_of(const Cohort& cohort, const Comparison& pair) {
  const Range first = cohort.group_rows(pair.a);
  std::vector<Index> rows = indices(first);
  const Range second = pair.b == rest_of_groups ? Range{0, cohort.rows()} : cohort.group_rows(pair.b);
  for (Index row = second.begin; row < second.end; ++row) {
    if (!first.contains(row)) rows.push_back(row);
  }
  return {std::move(rows), pair.m};
}

/// What all comparisons share.
struct Common {
  const Cohort& cohort;
  const CompareOptions& options;
  const SharedSamples& shared;
  /// The one that is reported, and then those of the sweep.
  std::vector<PassKernel> kernels;
  bool keep_null_statistics = false;
  Index comparisons = 1;
};

/// The pair has a shared control, which is its second group.
struct AgainstControl {
  const SharedControl& control;
  MatrixView first_group;
};

Comparison run_comparison(const Context& context, const Common& common, Comparison pair,
                          const AgainstControl* against = nullptr) {
  const Cohort& cohort = common.cohort;
  const CompareOptions& options = common.options;
  const Subset subset = samples_of(cohort, pair);
  const Design design = design_of(subset, cohort.strata, cohort.subjects);
  pair.obstacle = design.obstacle(group_name(cohort, pair.a), group_name(cohort, pair.b)).value_or("");
  if (pair.obstacle.empty()) pair.obstacle = faster_test_obstacle(design, options).value_or("");
  if (const auto why = share_bound_obstacle(design); why && options.margin && pair.obstacle.empty())
    pair.obstacle =
        fmt::format("for {} and {}, {}", group_name(cohort, pair.a), group_name(cohort, pair.b), *why);
  if (!pair.obstacle.empty()) return pair;
  pair.doubts = design.doubts();

  const TestLabelings labelings(design, options, options.permutations);
  const MeasureRequest request{design,        *labelings, default_contrast(design),
                               options.alpha, nullptr,    /*bounds_share=*/true};
  const std::vector<Measurement> found =
      against != nullptr ? std::vector{against->control.measure(request, against->first_group)}
      : is_faster_test(options)
          ? measure_faster(context, select_rows(cohort.values, subset.rows), request, common.kernels, options)
          : common.shared.measure(context, subset.rows, request, common.kernels);
  const Estimate& estimate = found.front().estimate;
  pair.mmd2 = estimate.mmd2;
  pair.mmd2_biased = estimate.mmd2_biased;
  pair.variance = estimate.variance.value_or(not_a_number);
  pair.statistic = estimate.statistic;
  pair.difference = estimate.difference.value_or(not_a_number);
  pair.share = estimate.share.value_or(not_a_number);
  pair.share_upper = estimate.share_upper.value_or(not_a_number);
  pair.units = design.units();
  if (const auto verdict = judge_margin(found, options.margin, options.alpha, common.comparisons))
    pair.equivalence = StoredEquivalence{*verdict};
  if (const auto doubt = rounding_doubt(found.front(), options.precision)) pair.doubts.push_back(*doubt);
  if (labelings->count() == 0) return pair;

  pair.p_value = found.front().draws.p_value();
  Index best = 0;
  if (options.sweep) {
    const Search search = adjust_for_search(std::span(found).subspan(1));
    pair.p_value = search.p_value();
    best = 1 + search.best;
  }
  pair.permutations = labelings->count() - 1;
  pair.exact = labelings->exact();
  pair.smallest_p_value = smallest_p_value(*labelings, pair.p_value);
  pair.best = common.kernels[best].kernel;
  if (common.keep_null_statistics) pair.null_statistics = found[best].draws.permuted();
  return pair;
}

/// Whether summing each labeling's few marked rows is well ahead of a pass over all pairs. The two differ in
/// their rounding, so this must not depend on the memory.
bool shares_control(const Cohort& cohort, const CompareOptions& options, const Comparison& pair) {
  constexpr Index fewest_rows = 1000;
  constexpr Index most_values = Index{1} << 22;
  const Index features = cohort.values->columns();
  const Index strata = std::ssize(cohort.strata.levels);
  if (options.against != Against::level || cohort.groups.levels.size() < 3 || options.sweep ||
      is_faster_test(options) || !cohort.subjects.empty() || cohort.is_gram)
    return false;
  if (pair.m == 0 || pair.n < std::max(fewest_rows, 4 * strata) || pair.n * (features + strata) > most_values)
    return false;
  // In cycles for one labeling. A pass also computes its kernel values, once for all labelings.
  const auto m = static_cast<double>(pair.m);
  const auto d = static_cast<double>(features);
  const double per_value = 4.0 + d / 16.0;
  const double pass = 0.5 * std::pow(m + static_cast<double>(pair.n), 2) *
                      (0.03 + per_value / static_cast<double>(options.permutations + 1));
  return pair.m <= pair.n && 0.5 * m * m * per_value + 3.0 * (m + tile_step) * d + 1e4 < pass;
}

/// Runs the listed comparisons, which all have one second group, in their places in the list.
void compare_with_control(const Context& context, const Common& common, const std::vector<Index>& listed,
                          std::vector<Comparison>& list) {
  const Cohort& cohort = common.cohort;
  const std::vector<Index> all_rows = indices({0, cohort.rows()});
  const auto rows_of = [&](Index group) {
    return RowList(all_rows).subspan(cohort.group_rows(group).begin, cohort.group_rows(group).size());
  };
  const RowList controls = rows_of(list.front().b);
  const PassKernel& kernel = common.kernels.front();
  const SharedControl control(context, *cohort.values, controls, items_at(cohort.strata.codes, controls),
                              common.shared.pairs(kernel.kernel.geometry()).metric(), kernel);
  GroupTasks tasks{"comparisons with the reference", *cohort.values};
  for (const Index i : listed) {
    tasks.rows.push_back(rows_of(list[i].a));
    tasks.thread_bytes =
        std::max(tasks.thread_bytes, control.group_bytes(list[i].m) + 32 * common.options.permutations);
  }
  std::vector<Comparison> done = share_groups<Comparison>(
      context.holding(control.held_bytes()), tasks, [&](Index i, MatrixView own, const Context& alone) {
        const AgainstControl against{control, own};
        return run_comparison(alone, common, list[listed[i]], &against);
      });
  for (std::size_t i = 0; i < listed.size(); ++i) list[listed[i]] = std::move(done[i]);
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
  const Index needed = permutations_needed(options.alpha, std::ssize(tested));
  if (!std::ranges::all_of(tested, &Comparison::exact) && options.permutations < needed) {
    context.log->warn(fmt::format(
        "{} permutations are too few for the correction of {}: {} are needed before {}; give --permutations "
        "{} or more",
        with_commas(options.permutations), count_of(std::ssize(tested), "comparison"), with_commas(needed),
        options.adjust == Adjust::holm ? "any pair can be rejected" : "a lone pair can be rejected", needed));
  }
  const auto coarse = std::ranges::count_if(tested, [&](const Comparison* pair) {
    return pair->exact && !rejects(pair->smallest_p_value * count, options.alpha);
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
  return std::ranges::min(adjusted);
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
  std::vector<Comparison> list = list_comparisons(cohort, options);
  KernelPlan plan(options.kernel);
  if (options.sweep) plan.append(KernelPlan(*options.sweep));
  SharedSamples::Needs needs{.geometries = plan.geometries(), .precision = options.precision};
  Index most_rows = 0;
  std::vector<Index> with_control;
  for (const Comparison& pair : list) {
    if (shares_control(cohort, options, pair)) {
      with_control.push_back(&pair - list.data());
    } else {
      needs.pairs += 0.5 * std::pow(static_cast<double>(pair.m + pair.n), 2);
    }
    most_rows = std::max(most_rows, pair.m + pair.n);
  }
  const bool keep_null_statistics = std::ssize(list) * options.permutations <= max_null_values;
  const Index result_bytes = std::ssize(list) * (512 + (keep_null_statistics ? 8 * options.permutations : 0));
  Context rest = context.holding(cohort.values->held_bytes() + 3 * result_bytes);
  // The faster tests, and those with a shared control, read their rows from the input.
  // Without memory nothing is kept, and no test is local.
  const bool all_share = with_control.size() == list.size();
  const bool keeps_nothing = is_faster_test(options) || all_share;
  const SharedSamples shared(keeps_nothing ? rest.holding(rest.memory_bytes) : rest, cohort.values, needs);
  rest = rest.holding(shared.held_bytes());

  DistanceSample sample;
  if (const Index count = plan.sample_rows(/*may_round=*/true); count > 0)
    sample = shared.pairs(geometry_of(options.kernel.distance)).sample(rest, options.seed, count);
  const Common common{cohort,          options, shared, plan.settle(context, sample), keep_null_statistics,
                      std::ssize(list)};

  CompareResult result{common.kernels.front().kernel.describe()};
  const TestSize size{most_rows, cohort.values->columns(), options.permutations + 1, plan.size(),
                      shared.local()};
  if (!with_control.empty()) compare_with_control(rest, common, with_control, list);
  result.comparisons = share_tests<Comparison>(
      rest, "comparisons", std::ssize(list), all_share ? TestSize() : size,
      [&](Index i, const Context& team) {
        return std::ranges::binary_search(with_control, i) ? list[i] : run_comparison(team, common, list[i]);
      });
  if (std::ranges::any_of(result.comparisons, &Comparison::lacks_sizes)) {
    CompareOptions untested = options;
    untested.permutations = 0;
    const Common sizing{cohort, untested, shared, {common.kernels.front()}};
    const auto sized =
        share_tests<Comparison>(rest, "sizes", std::ssize(list), size, [&](Index i, const Context& team) {
          return result.comparisons[i].lacks_sizes ? run_comparison(team, sizing, list[i])
                                                   : result.comparisons[i];
        });
    for (std::size_t i = 0; i < list.size(); ++i) {
      result.comparisons[i].difference = sized[i].difference;
      result.comparisons[i].share = sized[i].share;
      result.comparisons[i].share_upper = sized[i].share_upper;
    }
  }
  const auto skipped = [](const Comparison& pair) { return !pair.obstacle.empty(); };
  if (std::ranges::all_of(result.comparisons, skipped)) {
    throw input_error("no comparison can be made: {}", result.comparisons.front().obstacle);
  }
  warn_of_comparisons(context, cohort, result.comparisons);
  result.p_value = adjust_comparisons(context, options, result.comparisons);
  if (result.p_value) result.reject = rejects(*result.p_value, options.alpha);
  return result;
}

}  // namespace mmdkit
