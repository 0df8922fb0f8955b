#include "analyses/twosample/many/group_tests.hpp"
#include "analyses/twosample/views/separability.hpp"

#include <fmt/core.h>

#include <iterator>

namespace mmdkit::twosample {

Subset TestedRows::subset() const {
  Subset both{{x.begin(), x.end()}, m()};
  both.rows.reserve(x.size() + y.size());
  std::ranges::set_difference(y, x_is_among_y ? x : RowList(), std::back_inserter(both.rows));
  return both;
}

KernelPlan GroupTests::plan() const {
  KernelPlan all(kernels, views);
  if (views.are_several() && traits(kernel.kind).has_bandwidth() && !kernel.bandwidth)
    all.append(KernelPlan(kernel));
  return all;
}

GroupTests GroupTests::with_draws(Index permutations) const {
  GroupTests longer = *this;
  longer.options.permutations = permutations;
  longer.keeps_null_statistics = false;
  return longer;
}

TestOutcome GroupTests::start(const Design& design, const TestedRows& sides) const {
  TestOutcome outcome;
  std::optional<std::string> obstacle = design.obstacle(sides.x_name, sides.y_name);
  if (!obstacle) obstacle = faster_test_obstacle(design, options);
  if (const auto why = margin && !obstacle ? share_bound_obstacle(design) : std::nullopt)
    obstacle = fmt::format("for {} and {}, {}", sides.x_name, sides.y_name, *why);
  outcome.obstacle = obstacle.value_or("");
  if (obstacle) return outcome;

  outcome.m_units = design.m_units();
  outcome.n_units = design.n_units();
  if (in_full) {
    outcome.doubts = design.doubts();
  } else if (const auto& doubt = design.level_doubt()) {
    outcome.doubts.push_back(*doubt);
  }
  for (Index row = 0; row < design.m(); ++row)
    outcome.unmatched_rows += design.x_fraction(design.unit_of(row)) == 1.0 ? 1 : 0;
  return outcome;
}

void GroupTests::add_estimate(TestOutcome& outcome, std::span<const Measurement> found) const {
  static_cast<Estimate&>(outcome) = found.front().estimate;
  outcome.equivalence = judge_margin(found, margin, options.alpha, count);
  if (const auto doubt =
          rounding_doubt(views.are_several() ? found.back() : found.front(), options.precision))
    outcome.doubts.push_back(*doubt);
}

void GroupTests::add_verdict(TestOutcome& outcome, const DrawPlan& plan, const Tally& tally) const {
  static_cast<Verdict&>(outcome) = make_verdict(plan, tally.p_value(), options.alpha);
  outcome.permutations = tally.draws();
  outcome.z = tally.z();
}

TestOutcome GroupTests::complete(const Context& team, const Design& design, TestOutcome outcome,
                                 const PooledRows& rows, const KernelPlan& kernel_plan) const {
  if (!outcome.obstacle.empty()) return outcome;
  const TestLabelings labelings(design, kernel_plan, options, enough_reached);
  MeasureRequest wanted = request(design, *labelings);
  wanted.bins = labelings.bins();
  const std::vector<Measurement> found = measure_rows(team, rows, wanted, kernel_plan, options);
  add_estimate(outcome, found);

  const Measurement* tested = &found.back();
  if (labelings->count > 0 && kernels.size() > 1) {
    const Search search = adjust_for_search(std::span(found).subspan(1));
    static_cast<Verdict&>(outcome) = make_verdict(*labelings, search.p_value(), options.alpha);
    tested = &found[1 + search.best];
    outcome.best = kernels[1 + search.best];
  } else if (labelings->count > 0) {
    add_verdict(outcome, *labelings, tested->deciding_draws().tally(*labelings));
    outcome.views = tested->views;
    if (!outcome.views.empty()) outcome.z = tested->draws.tally({std::ssize(tested->draws.statistics)}).z();
  }
  outcome.bins = labelings.permuted_bins();
  if (keeps_null_statistics && labelings->count > 0) outcome.null_statistics = tested->draws.permuted();
  if (in_full && (margin || !outcome.views.empty()))
    outcome.separability = separability(team, rows, design, kernel, outcome.views, options.seed);
  return outcome;
}

TestOutcome GroupTests::run(const Context& team, const SharedSamples& shared, const TestedRows& sides) const {
  const Subset subset = sides.subset();
  const Design tested = design(subset);
  return complete(team, tested, start(tested, sides), shared.subset(subset.rows), plan());
}

}  // namespace mmdkit::twosample
