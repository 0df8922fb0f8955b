#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/twosample/many/driver.hpp"
#include "analyses/twosample/test.hpp"
#include "analyses/twosample/test_problem.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit::matching {
namespace {

/// The groups of one sample, in the order of their first rows.
struct RowGroups {
  std::vector<Attribute> attributes;
  std::vector<std::vector<Index>> rows;
  Index largest = 0;

  RowGroups(const Cohort& cohort, Index sample, Log& log) {
    std::vector<Index> position_of(cohort.labels.levels.size(), -1);
    Index unlabelled = 0;
    for (const Index row : indices(cohort.group_rows(sample))) {
      const Index level = cohort.labels.codes[row];
      unlabelled += level < 0 ? 1 : 0;
      if (level < 0) continue;
      if (position_of[level] < 0) {
        position_of[level] = std::ssize(rows);
        attributes.push_back({.name = cohort.labels.levels[level], .type = AttributeType::rows});
        rows.emplace_back();
      }
      rows[position_of[level]].push_back(row);
      largest = std::max(largest, ++attributes[position_of[level]].count);
    }
    const std::string& name = cohort.groups.levels[sample];
    if (largest < 2)
      throw input_error("{}: no two rows share a value of \"{}\"; give --by a column of groups", name,
                        cohort.labels.column);
    if (unlabelled > 0)
      log.warn(fmt::format("{}: left out {} with no \"{}\"", name, count_of(unlabelled, "row"),
                           cohort.labels.column));
    for (Attribute& attribute : attributes) {
      if (attribute.count == 1) attribute.status = AttributeStatus::constant;
    }
  }
};

struct GroupCost {
  double cost = not_a_number;
  double bandwidth = not_a_number;

  auto fields() { return MMDKIT_NAMED(cost, bandwidth); }
};

/// Collective. The least memory for the test of two groups that have `rows` rows together.
Index group_test_bytes(const Context& context, const Cohort& cohort, Index rows,
                       const MatchOptions& options) {
  const SourceShape shape{rows, cohort.values->columns(), 0, cohort.values->root_only()};
  return rows * Index{sizeof(Index)} +
         twosample::test_bytes(context, {shape, false},
                               twosample::one_kernel_test(options, options.bandwidth));
}

}  // namespace

MatchResult match_row_groups(const Context& context, const Cohort& cohort, const MatchOptions& options) {
  validate(options);
  const RowGroups a(cohort, 0, *context.log);
  const RowGroups b(cohort, 1, *context.log);
  MatchResult result{a.attributes, b.attributes};
  const Index width = std::ssize(b.rows);
  Context rest = holding_costs(context, std::ssize(a.rows), width);
  const Constraints constraints(result.a, result.b, options);
  const twosample::SharedSamples shared(
      rest.holding(cohort.values->held_bytes()), cohort.values,
      {.rows = true, .test_bytes = group_test_bytes(context, cohort, a.largest + b.largest, options)});
  // A test that reads the source itself also counts what that holds.
  if (shared.local()) rest = rest.holding(cohort.values->held_bytes() + shared.held_bytes());

  const auto test = [&](const Context& team, Index i, Index j, Index permutations) {
    TestOptions chosen = twosample::one_kernel_test(options, options.bandwidth);
    chosen.permutations = permutations;
    std::vector<Index> rows = a.rows[i];
    rows.insert(rows.end(), b.rows[j].begin(), b.rows[j].end());
    const TwoSamples samples{select_rows(shared.rows(), rows), std::ssize(a.rows[i])};
    return twosample::run_test(
        team, {{samples.rows, chosen.precision}, Design(samples), chosen, /*in_full=*/false});
  };
  const auto cost = [&](Index pair, const Context& team) {
    if (a.rows[pair / width].size() < 2 || b.rows[pair % width].size() < 2) return GroupCost();
    const TestResult found = test(team, pair / width, pair % width, 0);
    return GroupCost{found.mmd2_biased, found.kernel.bandwidth.value_or(not_a_number)};
  };
  twosample::TestSize size{
      .rows = a.largest + b.largest, .features = cohort.values->columns(), .local = shared.local()};
  const auto costs =
      twosample::distribute_tests<GroupCost>(rest, "pairs of groups", std::ssize(a.rows) * width, size, cost);
  for (const GroupCost& pair : costs) result.costs.push_back(pair.cost);

  choose_pairs(context, result, constraints, options.max_cost);
  const std::vector<Match*> pairs = chosen_pairs(result);
  for (Match* match : pairs) match->bandwidth = costs[match->a * width + match->b].bandwidth;
  if (options.permutations == 0) return result;
  size.labelings = options.permutations + 1;
  const auto p_value = [&](const Match& match, const Context& team) {
    return test(team, match.a, match.b, options.permutations).p_value;
  };
  test_chosen_pairs(rest, result, p_value, twosample::tasks_of_tests(rest, "", std::ssize(pairs), size));
  return result;
}

MemoryPlan match_memory(const Context& context, const Cohort& cohort, const MatchOptions& options) {
  const RowGroups a(cohort, 0, *context.log);
  const RowGroups b(cohort, 1, *context.log);
  const twosample::TestSize size{a.largest + b.largest, cohort.values->columns(), options.permutations + 1};
  MemoryPlan plan = pairing_memory(std::ssize(a.rows), std::ssize(b.rows));
  plan.input_bytes = cohort.values->held_bytes();
  plan.work_bytes += group_test_bytes(context, cohort, size.rows, options);
  plan.cache_bytes = twosample::side_by_side_bytes(context, *cohort.values, size);
  plan.remedy = "match fewer or smaller groups";
  return plan;
}

}  // namespace mmdkit::matching
