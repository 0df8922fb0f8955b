#include "analyses/drift/drift.hpp"

#include <cmath>

#include "analyses/drift/column_drift.hpp"
#include "analyses/match/evidence/joint.hpp"
#include "analyses/match/evidence/pair_test.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "inference/corrections.hpp"
#include "inference/driver.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::drift {
namespace {

/// The bytes for each row of both tables, to hold its place in the shuffle.
constexpr Index shuffle_bytes = 24;
/// The bytes for each column's findings, also as a task's result and in the journal.
constexpr Index finding_bytes = 4096;

constexpr Index first_permutations = 9'999;
/// A column has at most so many tests, whose least p-value is multiplied by their number.
constexpr Index tests_of_column = 3;

Index column_test_bytes(const ColumnTable& a, const ColumnTable& b) {
  return matching::pair_test_bytes(a.rows + b.rows, most_kept_draws);
}

std::vector<std::string> names_in(const ColumnTable& table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) names.push_back(column.name);
  return names;
}

std::vector<Match> pair_by_name(const ColumnTable& a, const ColumnTable& b, DriftResult& result) {
  const std::vector<Index> partner = pair_names(names_in(a), names_in(b));
  std::vector<bool> taken(b.columns.size());
  std::vector<Match> pairs;
  for (Index i = 0; i < std::ssize(partner); ++i) {
    if (partner[i] >= 0) {
      pairs.push_back({{i, partner[i]}});
      taken[partner[i]] = true;
    } else {
      result.only_a.push_back(a.columns[i].name);
    }
  }
  for (std::size_t j = 0; j < taken.size(); ++j) {
    if (!taken[j]) result.only_b.push_back(b.columns[j].name);
  }
  if (!pairs.empty()) return pairs;
  throw input_error("{} and {} have no column of one name; `mmdkit match` finds which columns correspond",
                    a.name, b.name);
}

double level_of_columns(double alpha) { return alpha * (1.0 - joint_fraction_of_alpha); }

/// Collective. Compares each pair of columns, and draws on as DrawingOn says. Sets `draws` to the most that
/// one column could take.
std::vector<ColumnDrift> compare_columns(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                         std::span<const Match> pairs, const DriftOptions& options,
                                         Index& draws) {
  std::array<matching::RowDraws, 2> rows;
  context.comm.all_or_none([&] { rows = matching::draw_rows(a.rows, b.rows, options.seed); });
  const Context rest = context.holding((a.rows + b.rows) * shuffle_bytes);
  DrawingOn rounds(
      {{options.permutations.value_or(first_permutations), level_of_columns(options.alpha) / tests_of_column},
       /*is_capped=*/options.permutations.has_value()},
      Adjust::bh, std::ssize(pairs));
  std::vector<ColumnDrift> found(pairs.size());
  std::vector<Index> open = indices({0, std::ssize(pairs)});
  for (std::string key = "columns";; key = rounds.key() + "columns") {
    draws = rounds.draws();
    const Tasks tasks{
        .key = key, .count = std::ssize(open), .thread_bytes = column_test_bytes(a, b), .are_alike = true};
    std::vector<ColumnDrift> again =
        distribute_tasks<ColumnDrift>(rest, tasks, [&](Index i, const Context& alone) {
          const Match& pair = pairs[open[i]];
          return compare_column(alone, a.columns[pair.a], b.columns[pair.b], rows,
                                /*leads=*/pair.a == 0 && a.columns.size() > 1,
                                {draws, options.alpha, options.seed});
        });
    for (std::size_t i = 0; i < open.size(); ++i) found[open[i]] = std::move(again[i]);
    if (!rounds.goes_on(
            open, [&](Index i) { return found[i].p_distribution; }, enough_reached))
      return found;
  }
}

/// Warns if a change in one column could never stand out among all of them.
void check_resolution(Log& log, const DriftResult& result, const DriftOptions& options) {
  const Index columns = std::ssize(result.columns);
  const double level = result.joint ? level_of_columns(options.alpha) : options.alpha;
  const Index needed = permutations_needed(level, tests_of_column * columns);
  // More rows than these allow more labelings than anyone draws.
  const Design design(std::min<Index>(result.m, 128), std::min<Index>(result.n, 128));
  const Labelings labelings(design, options.permutations.value_or(std::max(needed, first_permutations)),
                            options.seed);
  if (rejects(labelings.smallest_p_value() * static_cast<double>(columns), level)) return;
  log.warn(fmt::format(
      "p cannot go below {:.3g}, so a change in the values of only one of {} cannot be detected at level {}; "
      "{}",
      labelings.smallest_p_value(), count_of(columns, "column"), options.alpha,
      labelings.exact ? "more rows are needed" : fmt::format("give --permutations {} or more", needed)));
}

/// Bonferroni's correction within each column, Benjamini and Hochberg's over them, and a fixed division of
/// the level between them and the joint test. So the overall test rejects just when one of its parts does.
void decide_drift(DriftResult& result, double alpha) {
  std::vector<ColumnDrift*> tested;
  std::vector<double> p_values;
  for (ColumnDrift& column : result.columns) {
    std::vector<double> own{column.p_distribution, column.p_missing, column.p_levels};
    std::erase_if(own, [](double p) { return std::isnan(p); });
    if (own.empty()) continue;
    column.p_value = std::min(1.0, std::ranges::min(own) * static_cast<double>(own.size()));
    tested.push_back(&column);
    p_values.push_back(column.p_value);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, Adjust::bh);
  const double fraction = result.joint ? 1.0 - joint_fraction_of_alpha : 1.0;
  for (std::size_t i = 0; i < tested.size(); ++i) {
    tested[i]->p_adjusted = std::min(1.0, adjusted[i] / fraction);
    tested[i]->drifted = rejects(tested[i]->p_adjusted, alpha);
    result.p_value = std::fmin(result.p_value, tested[i]->p_adjusted);
  }
  if (result.joint) {
    result.joint_p_adjusted = std::min(1.0, result.joint->p_value / joint_fraction_of_alpha);
    result.joint->reject = rejects(result.joint_p_adjusted, alpha);
    result.p_value = std::fmin(result.p_value, result.joint_p_adjusted);
  }
  result.reject = rejects(result.p_value, alpha);
}

}  // namespace

double ColumnDrift::size() const {
  return std::fmax(status == DriftStatus::compared ? mmd2 : not_a_number,
                   2.0 * std::pow(b.missing - a.missing, 2));
}

void validate(const DriftOptions& options) {
  validate(PermutationOptions{options.permutations.value_or(0), options.alpha});
}

DriftResult find_drift(const Context& context, const ColumnTable& a, const ColumnTable& b,
                       const DriftOptions& options) {
  validate(options);
  for (const ColumnTable* table : {&a, &b}) {
    if (table->rows < 2)
      throw input_error("{} has only one row, and a comparison needs two or more", table->name);
  }
  DriftResult result{{a.name, b.name}, a.rows, b.rows};
  const std::vector<Match> pairs = pair_by_name(a, b, result);
  const Context rest = context.holding(a.bytes() + b.bytes());
  std::vector<ColumnDrift> found = compare_columns(rest, a, b, pairs, options, result.permutations);

  std::vector<Match> together;
  for (std::size_t i = 0; i < found.size(); ++i) {
    ColumnDrift& column = found[i];
    if (!std::isnan(column.p_distribution) && column.type != AttributeType::text)
      together.push_back(pairs[i]);
    if (column.status == DriftStatus::identifier) {
      result.identifiers.push_back(column.name);
    } else {
      (column.status == DriftStatus::changed_type ? result.changed_type : result.columns)
          .push_back(std::move(column));
    }
  }
  if (together.size() > 1) {
    std::array<ColumnTable, 2> samples;
    context.comm.all_or_none([&] {
      samples = {matching::joint_sample(a, options.seed, 0), matching::joint_sample(b, options.seed, 1)};
    });
    // The joint test takes ten times the fewest permutations that can reject, or 999 at the usual level.
    const Index enough = permutations_needed(options.alpha * joint_fraction_of_alpha, 10);
    const PermutationOptions joint{std::min(options.permutations.value_or(enough), enough), options.alpha,
                                   options.seed};
    Context quiet = rest;
    quiet.log = std::make_shared<Log>(rest.log->for_part());
    result.joint = matching::joint_test(quiet, samples[0], samples[1], together, joint);
  }
  if (result.permutations > 0) check_resolution(*context.log, result, options);
  decide_drift(result, options.alpha);
  std::ranges::stable_sort(result.columns, std::greater(), [](const ColumnDrift& column) {
    return std::pair(column.drifted, column.size());
  });
  return result;
}

MemoryPlan drift_memory(const Context& context, const ColumnTable& a, const ColumnTable& b,
                        const DriftOptions& options) {
  const Index columns = std::min(std::ssize(a.columns), std::ssize(b.columns));
  const Index one_by_one = (a.rows + b.rows) * shuffle_bytes + column_test_bytes(a, b);
  const Index together = matching::joint_bytes(
      context, a, b, {permutations_needed(options.alpha * joint_fraction_of_alpha, 10)});
  return {.input_bytes = a.bytes() + b.bytes(),
          .work_bytes = columns * finding_bytes + std::max(one_by_one, columns > 1 ? together : 0),
          .result_bytes = columns * finding_bytes,
          .cache_bytes = (context.comm.max(context.threads) - 1) * column_test_bytes(a, b),
          .table_cells = 40 * columns,
          .remedy = "use fewer rows or columns"};
}

}  // namespace mmdkit::drift
