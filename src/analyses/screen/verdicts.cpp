#include <cmath>
#include <map>

#include "analyses/screen/parts.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "inference/distributions.hpp"

namespace mmdkit::screen {
namespace {

/// The decoys fail if this interval for their rate of rejection lies wholly above some multiple of the
/// level. They have controls and draws in common, which moves that rate by a part of itself however many
/// they are.
constexpr double decoy_alpha = 0.05;
constexpr double decoy_margin = 1.3;

void rank(std::vector<ScreenTest>& tests) {
  std::ranges::stable_sort(tests, std::greater(), [&](const ScreenTest& test) {
    return std::tuple(test.obstacle.empty(), test.z, test.difference);
  });
}

void adjust(ScreenResult& result, const ScreenOptions& options) {
  const std::vector<twosample::TestOutcome*> tested =
      twosample::adjust_tests(result.tests, options.adjust, options.alpha);
  result.reject = twosample::any_rejects(tested);
  for (const twosample::TestOutcome* test : tested) {
    if (test->differs()) {
      ++result.discoveries;
    } else if (test->is_at_floor()) {
      ++(test->exact ? result.blocked_by_samples : result.blocked_by_permutations);
    }
  }
  if (result.blocked_by_permutations == 0) return;
  // Benjamini and Hochberg reject k tests together at k times the p-value that a lone one needs.
  const Index together = options.adjust == Adjust::bh ? result.blocked_by_permutations : 1;
  result.permutations_needed =
      permutations_needed(options.alpha * static_cast<double>(together), result.tested);
}

/// The rank among random sets holds its level near 5%, but further out a set of correlated features has a
/// longer tail than they have. So a small p-value is raised to that of the set's own test, unless that is a
/// discovery. Where nothing differs, a set then stands out no more often than one is discovered.
void judge_competition(ScreenResult& result, const ScreenOptions& options) {
  const std::span<ScreenTest> tested = std::span(result.tests).first(result.tested);
  std::vector<double> p_values;
  for (const ScreenTest& test : tested) {
    const double rank = test.p_competitive.value_or(1.0);
    const bool is_raised = rejects(rank, options.alpha) && !test.differs();
    p_values.push_back(is_raised ? std::max(rank, test.p_value.value_or(1.0)) : rank);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, options.adjust);
  for (Index i = 0; i < result.tested; ++i) {
    tested[i].p_competitive = p_values[i];
    tested[i].p_competitive_adjusted = adjusted[i];
    tested[i].stands_out = rejects(adjusted[i], options.alpha);
    result.above_random_sets += rejects(p_values[i], options.alpha) ? 1 : 0;
    result.standing_out += tested[i].stands_out ? 1 : 0;
  }
  result.is_ranked_competitively = result.tested > 1 && 2 * result.discoveries > result.tested;
  if (!result.is_ranked_competitively) return;
  std::stable_sort(tested.begin(), tested.end(), [](const ScreenTest& a, const ScreenTest& b) {
    return std::pair(a.p_competitive, b.z_competitive) < std::pair(b.p_competitive, a.z_competitive);
  });
}

void warn_of_floors(const ScreenResult& result, Log& log) {
  if (result.permutations_needed) {
    log.warn(
        fmt::format("{} reached the smallest p-value that their permutations allow, which is too large for "
                    "the correction of {}; give "
                    "--permutations {} or more",
                    count_of(result.blocked_by_permutations, "test"), count_of(result.tested, "test"),
                    *result.permutations_needed));
  }
  if (result.blocked_by_samples > 0) {
    log.warn(fmt::format(
        "{} reached the smallest p-value that so few samples or subjects allow, which is too large for the "
        "correction; more permutations cannot help",
        count_of(result.blocked_by_samples, "test")));
  }
}

void warn_of_doubts(const ScreenResult& result, const Cohort& cohort, Log& log) {
  std::map<std::string, Index> counts;
  Index unmatched = 0;
  for (const ScreenTest& test : result.tests) {
    for (const std::string& doubt : test.doubts) ++counts[doubt];
    if (test.unmatched_rows > 0) ++unmatched;
  }
  for (const auto& [doubt, count] : counts)
    log.warn(fmt::format("in {}, {}", count_of(count, "test"), doubt));
  if (unmatched == 0) return;
  log.warn(fmt::format("in {}, some rows lie in strata of \"{}\" that hold none of \"{}\", and add nothing",
                       count_of(unmatched, "test"), cohort.strata.column, cohort.groups.levels.back()));
}

void judge_decoys(DecoyCheck& decoys, const Cohort& cohort, const ScreenOptions& options, Log& log) {
  rank(decoys.tests);
  for (ScreenTest& test : decoys.tests) {
    if (!test.p_value) continue;
    test.reject = rejects(*test.p_value, options.alpha);
    ++decoys.tested;
    decoys.rejected += test.differs() ? 1 : 0;
  }
  if (decoys.tested == 0) {
    return log.warn(fmt::format(
        "no decoy could be tested; --decoys needs two or more levels of \"{}\" within the control, each with "
        "--min-size rows",
        cohort.decoys.column));
  }
  decoys.failed =
      binomial_interval(decoys.rejected, decoys.tested, decoy_alpha).front() > decoy_margin * options.alpha;
  if (!decoys.failed) return;
  log.warn(fmt::format(
      "{} of {} differ from the other controls at level {}, far more than chance explains, so the screen's "
      "p-values are too small; name the batches as --strata, or the replicates as --subject",
      with_commas(decoys.rejected), count_of(decoys.tested, "decoy"), options.alpha));
}

}  // namespace

void judge(ScreenResult& result, const Cohort& cohort, const ScreenOptions& options, Log& log) {
  rank(result.tests);
  result.tested =
      std::ranges::count_if(result.tests, [](const ScreenTest& test) { return test.obstacle.empty(); });
  if (result.tested == 0) throw input_error("no test can be made: {}", result.tests.front().obstacle);
  warn_of_doubts(result, cohort, log);
  if (options.permutations == 0) return;
  adjust(result, options);
  if (result.tests.front().p_competitive) judge_competition(result, options);
  warn_of_floors(result, log);
  if (result.decoys) judge_decoys(*result.decoys, cohort, options, log);
}

}  // namespace mmdkit::screen
