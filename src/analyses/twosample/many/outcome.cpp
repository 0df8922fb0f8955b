#include "analyses/twosample/many/outcome.hpp"

namespace mmdkit::twosample {

Index TestOutcome::bytes(Index null_statistics, Index view_count) {
  constexpr Index text_bytes = 256;
  return Index{sizeof(TestOutcome)} + text_bytes + 2 * null_statistics * Index{sizeof(double)} +
         view_count * Index{sizeof(ViewResult)};
}

void adjust_outcomes(std::span<TestOutcome* const> tested, Adjust method, double alpha) {
  std::vector<double> p_values;
  std::vector<double> floors;
  for (const TestOutcome* test : tested) {
    p_values.push_back(test->p_value.value_or(1.0));
    floors.push_back(test->exact ? test->smallest_p_value.value_or(1.0) : 0.0);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, method);
  const std::vector<double> at_best = adjust_p_values(floors, method);
  for (std::size_t i = 0; i < tested.size(); ++i) {
    TestOutcome& test = *tested[i];
    test.alpha = alpha;
    test.p_adjusted = adjusted[i];
    test.reject = rejects(adjusted[i], alpha);
    const bool could_reject = rejects(std::max(at_best[i], test.smallest_p_value.value_or(1.0)), alpha);
    if (!test.differs() && (test.is_at_floor() || !could_reject)) test.reject.reset();
  }
}

std::optional<bool> any_rejects(std::span<TestOutcome* const> tested) {
  if (std::ranges::any_of(tested, &TestOutcome::differs)) return true;
  const auto is_judged = [](const TestOutcome* test) { return test->reject.has_value(); };
  if (std::ranges::none_of(tested, is_judged) || std::ranges::any_of(tested, &TestOutcome::is_at_floor))
    return {};
  return false;
}

}  // namespace mmdkit::twosample
