#include "analyses/twosample/many/group_tests.hpp"

#include <fmt/core.h>

#include <iterator>

#include "analyses/twosample/faster/faster.hpp"
#include "data/sources/views.hpp"

namespace mmdkit::twosample {

Index TestOutcome::bytes(Index null_statistics) {
  constexpr Index text_bytes = 256;
  static const Index stored = std::ssize(to_bytes(TestOutcome()));
  return Index{sizeof(TestOutcome)} + 2 * stored + text_bytes + 3 * null_statistics * Index{sizeof(double)};
}

Subset TestedRows::subset() const {
  Subset both{{x.begin(), x.end()}, m()};
  both.rows.reserve(x.size() + y.size());
  std::ranges::set_difference(y, x_is_among_y ? x : RowList(), std::back_inserter(both.rows));
  return both;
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
  if (const auto doubt = rounding_doubt(found.front(), options.precision)) outcome.doubts.push_back(*doubt);
}

void GroupTests::add_verdict(TestOutcome& outcome, const DrawPlan& plan, const Tally& tally) const {
  static_cast<Verdict&>(outcome) = make_verdict(plan, tally.p_value(), options.alpha);
  outcome.permutations = tally.draws();
  outcome.z = tally.z();
}

TestOutcome GroupTests::complete(const Design& design, TestOutcome outcome, const Measurer& measurer) const {
  if (!outcome.obstacle.empty()) return outcome;
  const TestLabelings labelings(design, options, options.permutations, enough_reached);
  const std::vector<Measurement> found = measurer(request(design, *labelings));
  add_estimate(outcome, found);
  if (labelings->count == 0) return outcome;

  Index best = 0;
  if (found.size() == 1) {
    add_verdict(outcome, *labelings, found.front().draws.tally(*labelings));
  } else {
    const Search search = adjust_for_search(std::span(found).subspan(1));
    static_cast<Verdict&>(outcome) = make_verdict(*labelings, search.p_value(), options.alpha);
    best = 1 + search.best;
    outcome.best = kernels[best].kernel;
  }
  if (keeps_null_statistics) outcome.null_statistics = found[best].draws.permuted();
  return outcome;
}

TestOutcome GroupTests::run(const Context& team, const SharedSamples& shared, const TestedRows& sides) const {
  const Subset subset = sides.subset();
  const Design tested = design(subset);
  return complete(tested, start(tested, sides), [&](const MeasureRequest& wanted) {
    return is_faster_test(options)
               ? measure_faster(team, select_rows(cohort.values, subset.rows), wanted, kernels, options)
               : shared.measure(team, subset.rows, wanted, kernels);
  });
}

}  // namespace mmdkit::twosample
