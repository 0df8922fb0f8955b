#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/twosample/test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

/// Above this many rows, a pair of groups keeps all ranks busy by itself.
constexpr Index rows_for_all_ranks = 20'000;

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

  template <typename Archive>
  void fields(Archive& archive) {
    archive(cost, bandwidth);
  }
};

class GroupPairs {
 public:
  GroupPairs(const Context& context, const Cohort& cohort, const MatchOptions& options)
      : a(cohort, 0, *context.log),
        b(cohort, 1, *context.log),
        options_{options, {.bandwidth = options.bandwidth}} {
    in_turn_ = a.largest + b.largest > rows_for_all_ranks;
    // Tasks on worker threads cannot read files.
    values_ = in_turn_ ? cohort.values
                       : matrix_source(fetch_rows(context.comm, *cohort.values, indices({0, cohort.rows()})));
  }

  [[nodiscard]] std::vector<GroupCost> costs(const Context& context) const {
    TestOptions untested = options_;
    untested.permutations = 0;
    const Index width = std::ssize(b.rows);
    const Tasks tasks{"pairs of groups", std::ssize(a.rows) * width, in_turn_};
    return share_tasks<GroupCost>(context, tasks, [&](Index pair, const Context& own) {
      if (a.rows[pair / width].size() < 2 || b.rows[pair % width].size() < 2) return GroupCost();
      const TestResult found = test(own, pair / width, pair % width, untested);
      return GroupCost{std::max(found.mmd2_biased, 0.0), found.kernel.bandwidth.value_or(not_a_number)};
    });
  }

  void add_p_values(const Context& context, MatchResult& result) const {
    share_pair_tests(
        context, result,
        [&](const Match& match, const Context& own) { return test(own, match.a, match.b, options_).p_value; },
        in_turn_);
  }

  RowGroups a;
  RowGroups b;

 private:
  [[nodiscard]] TestResult test(Context context, Index i, Index j, const TestOptions& options) const {
    std::vector<Index> rows = a.rows[i];
    rows.insert(rows.end(), b.rows[j].begin(), b.rows[j].end());
    context.log = std::make_shared<Log>();  // One pair's warnings are not those of the matching.
    return two_sample_test(context, {select_rows(values_, std::move(rows)), std::ssize(a.rows[i])}, options);
  }

  TestOptions options_;
  bool in_turn_ = false;
  SourcePointer values_;
};

}  // namespace

MatchResult match_row_groups(const Context& context, const Cohort& cohort, const MatchOptions& options) {
  validate(options);
  const GroupPairs pairs(context, cohort, options);
  MatchResult result{pairs.a.attributes, pairs.b.attributes};
  const Context rest = holding_costs(context, std::ssize(result.a), std::ssize(result.b));
  const Constraints constraints(result.a, result.b, options);
  const std::vector<GroupCost> costs = pairs.costs(rest);
  for (const GroupCost& pair : costs) result.costs.push_back(pair.cost);
  choose_pairs(result, constraints, options.max_cost, *context.log);
  for (Match* match : chosen_pairs(result))
    match->bandwidth = costs[match->a * result.b.size() + match->b].bandwidth;
  if (options.permutations > 0) pairs.add_p_values(rest, result);
  return result;
}

}  // namespace mmdkit
