#include "analyses/screen/one_test.hpp"

#include <iterator>

#include "analyses/twosample/sums/kernel_plan.hpp"

namespace mmdkit {
namespace {

/// With the observed one, these fill whole words of labels. Most tests with nothing to find need no more.
constexpr Index first_permutations = 127;
constexpr Index most_growth = 100;

/// Twice as many draws as the tally seems to need.
Index next_permutations(const SequentialTally& tally) {
  if (tally.reached() == 0) return most_growth * tally.draws();
  return 2 * SequentialTally::enough_reached * tally.draws() / tally.reached();
}

}  // namespace

Subset TestedRows::subset() const {
  Subset both{{x.begin(), x.end()}, m()};
  both.rows.reserve(x.size() + y.size());
  std::ranges::set_difference(y, is_decoy ? x : RowList(), std::back_inserter(both.rows));
  return both;
}

TestOutcome Screening::outcome_of(const Design& design, const TestedRows& sides) const {
  TestOutcome outcome{design.obstacle(sides.x_name, cohort.groups.levels.back()).value_or("")};
  if (!outcome.obstacle.empty()) return outcome;
  // Its other doubt would name the strata that a group misses, as in a screen nearly every group does.
  if (const auto& doubt = design.level_doubt()) outcome.doubts.push_back(*doubt);
  for (Index row = 0; row < design.m(); ++row)
    outcome.unmatched_rows += design.x_share(design.unit_of(row)) == 1.0 ? 1 : 0;
  return outcome;
}

void add_measurement(TestOutcome& outcome, const Measurement& found, Precision precision) {
  const Estimate& estimate = found.estimate;
  outcome.bandwidth = estimate.kernel.bandwidth.value_or(not_a_number);
  outcome.mmd2 = estimate.mmd2;
  outcome.mmd2_biased = estimate.mmd2_biased;
  outcome.difference = estimate.difference.value_or(not_a_number);
  outcome.share = estimate.share.value_or(not_a_number);
  outcome.statistic = estimate.statistic;
  if (const auto doubt = rounding_doubt(found, precision)) outcome.doubts.push_back(*doubt);
}

void add_tally(TestOutcome& outcome, const SequentialTally& tally, const ScreenOptions& options) {
  if (tally.draws() == 0) return;
  outcome.z = tally.z();
  outcome.permutations = tally.draws();
  outcome.p_value = tally.p_value();
  outcome.smallest_p_value = 1.0 / static_cast<double>(1 + options.permutations);
}

TestOutcome test_in_passes(const Context& context, const Design& design, const ScreenOptions& options,
                           TestOutcome outcome, const Measurer& measurer) {
  const Labelings all(design, options.permutations, options.seed);
  const Index most = std::max<Index>(0, all.count() - 1);
  for (Index permutations = all.exact() ? most : std::min(most, first_permutations);;) {
    Context pass = context;
    pass.journal = context.journal.within(std::to_string(permutations) + '/');
    const Labelings labelings(design, permutations, options.seed);
    const Measurement found = measurer(pass, {design, labelings, default_contrast(design), options.alpha});
    const std::vector<double>& statistics = found.draws.statistics;
    SequentialTally tally;
    if (most > 0) tally = {statistics.front(), found.draws.tolerance, most, !all.exact()};
    while (tally.wants_more() && tally.draws() < permutations) tally.add(statistics[tally.draws() + 1]);
    if (tally.wants_more()) {
      permutations = std::min(most, next_permutations(tally));
      continue;
    }
    add_measurement(outcome, found, options.precision);
    add_tally(outcome, tally, options);
    outcome.exact = all.exact();
    if (outcome.exact) outcome.smallest_p_value = all.smallest_p_value();
    return outcome;
  }
}

RowsByLevel rows_by_level(const Cohort& cohort, const Factor& factor, Range rows) {
  RowsByLevel lists;
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (factor.codes[row] >= 0)
      lists[{cohort.parts.empty() ? -1 : cohort.parts.codes[row], factor.codes[row]}].push_back(row);
  }
  return lists;
}

Index screen_test_bytes(const Context& context, const Screening& screening, Index rows, Index features) {
  return measure_bytes(context, {rows, features, 0, screening.cohort.values->root_only()},
                       KernelPlan(screening.options.kernel), screening.options);
}

}  // namespace mmdkit
