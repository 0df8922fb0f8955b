#include "analyses/drift/table_drift.hpp"

#include <cmath>

#include "analyses/drift/relations.hpp"
#include "analyses/match/evidence/joint.hpp"
#include "analyses/match/evidence/pair_test.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "inference/corrections.hpp"
#include "inference/driver.hpp"
#include "parallel/tasks.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::drift {
namespace {

constexpr Index first_permutations = 9'999;
/// A column has at most so many tests, whose least p-value is multiplied by their number.
constexpr Index tests_of_column = 3;

/// The joint test takes these permutations first, and all that it needs only if its p-value is then small.
constexpr Index first_joint_permutations = 199;
constexpr double open_joint_p_value = 0.02;

std::vector<Index> random_order(Index rows, std::uint64_t seed, int side) {
  std::vector<Index> order = indices({0, rows});
  Stream(seed, "drift rows", side).shuffle(std::span(order));
  return order;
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
      "p cannot go below {:.3g}, so a change in the values of only one of {} cannot be detected at level "
      "{:.3g}; "
      "{}",
      labelings.smallest_p_value(), count_of(columns, "column"), options.alpha,
      labelings.exact ? "more rows are needed" : fmt::format("give --permutations {} or more", needed)));
}

/// Collective. Tests the columns together, at the level of one comparison. If that rejects, the relations
/// that changed are sought at the level `alpha`.
void test_jointly(const Context& context, const ColumnTable& a, const ColumnTable& b,
                  const std::vector<Match>& pairs, const DriftOptions& options, double alpha,
                  DriftResult& result) {
  std::array<ColumnTable, 2> samples;
  context.comm.all_or_none([&] {
    samples = {matching::joint_sample(a, options.seed, 0), matching::joint_sample(b, options.seed, 1)};
  });
  Context quiet = context;
  quiet.log = std::make_shared<Log>(context.log->for_part());
  const auto capped = [&](Index draws) {
    return PermutationOptions{std::min(options.permutations.value_or(draws), draws), alpha, options.seed};
  };
  const Index most = capped(joint_permutations(options.alpha)).permutations;
  for (const Index draws : {std::min(most, first_joint_permutations), most}) {
    result.joint = matching::joint_test(quiet.within(fmt::format("{} draws/", draws)), samples[0], samples[1],
                                        pairs, capped(draws));
    if (!result.joint) return;
    if (draws == most ||
        result.joint->p_value > std::max(open_joint_p_value, options.alpha * joint_fraction_of_alpha))
      break;
  }
  result.joint->reject = rejects(result.joint->p_value / joint_fraction_of_alpha, options.alpha);
  if (result.joint->reject)
    result.relations =
        find_relations(quiet, samples[0], samples[1], pairs, capped(joint_permutations(alpha)));
}

/// Whether a change counts at any size: it brings oddities or gaps whose p-value is at most `clear`, or a
/// level or word that doubles or halves by a hundredth of the rows.
bool is_gross(const ColumnDrift& column, double clear) {
  const auto is_large = [](const LevelChange& level) {
    return differ_twofold(level.a, level.b) && std::abs(level.b - level.a) >= 0.01;
  };
  return column.is_broken() || column.p_levels <= clear ||
         (column.p_missing <= clear && differ_twofold(column.a.missing, column.b.missing)) ||
         std::ranges::any_of(column.levels, is_large);
}

/// Bonferroni's correction within each column, Benjamini and Hochberg's over them, and a fixed division of
/// the level between them and the joint test. So the overall test rejects just when one of its parts does.
void decide_drift(DriftResult& result, const DriftOptions& options, double comparisons) {
  std::vector<ColumnDrift*> tested;
  std::vector<double> p_values;
  for (ColumnDrift& column : result.columns) {
    std::vector<double> own{column.p_distribution, column.p_missing, column.p_levels};
    std::erase_if(own, [](double p) { return std::isnan(p); });
    if (column.is_broken()) own.push_back(0.0);
    if (own.empty()) continue;
    column.p_value = std::min(1.0, std::ranges::min(own) * static_cast<double>(own.size()));
    tested.push_back(&column);
    p_values.push_back(column.p_value);
  }
  const std::vector<double> adjusted = adjust_p_values(p_values, Adjust::bh);
  const double fraction = result.joint ? 1.0 - joint_fraction_of_alpha : 1.0;
  const double lone_level =
      options.alpha / comparisons / static_cast<double>(tests_of_column * std::ssize(tested));
  for (std::size_t i = 0; i < tested.size(); ++i) {
    ColumnDrift& column = *tested[i];
    column.p_adjusted = std::min(1.0, comparisons * adjusted[i] / fraction);
    const bool is_small = column.size() < options.min_size * column.reach &&
                          !is_gross(column, std::max(column.p_value, lone_level));
    column.negligible = rejects(column.p_adjusted, options.alpha) && is_small;
    column.drifted = rejects(column.p_adjusted, options.alpha) && !is_small;
    result.p_alone =
        std::fmin(result.p_alone, column.negligible ? 1.0 : std::min(1.0, adjusted[i] / fraction));
  }
  if (result.joint) {
    result.joint_p_adjusted = std::min(1.0, comparisons * result.joint->p_value / joint_fraction_of_alpha);
    result.p_alone =
        std::fmin(result.p_alone, std::min(1.0, result.joint->p_value / joint_fraction_of_alpha));
  }
  result.p_value = std::min(comparisons * result.p_alone, 1.0);
  result.reject = rejects(result.p_value, options.alpha);
}

}  // namespace

Index column_test_bytes(Index rows) { return matching::pair_test_bytes(rows, most_kept_draws); }

Index joint_permutations(double alpha) {
  // Ten times the fewest that can reject are 999 at the usual level. At a far lower one, twice as many must
  // do.
  const double level = alpha * joint_fraction_of_alpha;
  return std::clamp<Index>(999, permutations_needed(level, 2), permutations_needed(level, 10));
}

Reference::Reference(const Context& context, const ColumnTable& table, std::uint64_t seed, bool keeps_samples)
    : table_(table), samples_(keeps_samples ? table.columns.size() : 0) {
  context.comm.all_or_none([&] {
    order_ = random_order(table.rows, seed, 0);
    parallel_for(context.threads, std::ssize(samples_),
                 [&](Index j, int /*thread*/) { samples_[j] = ColumnSample(table, j, order_); });
  });
}

/// Collective. Compares each pair of columns, and draws on as DrawingOn says. Sets `draws` to the most that
/// one column could take.
std::vector<ColumnDrift> Reference::compare_columns(const Context& context, const ColumnTable& b,
                                                    std::span<const Match> pairs, const DriftOptions& options,
                                                    Index& draws) const {
  std::vector<Index> order;
  context.comm.all_or_none([&] { order = random_order(b.rows, options.seed, 1); });
  const Context rest = context.holding((table_.rows + b.rows) * shuffle_bytes);
  DrawingOn rounds(
      {{options.permutations.value_or(first_permutations), level_of_columns(options.alpha) / tests_of_column},
       /*is_capped=*/options.permutations.has_value()},
      Adjust::bh, std::ssize(pairs));
  std::vector<ColumnDrift> found;
  std::vector<Index> open = indices({0, std::ssize(pairs)});
  for (std::string key = "columns";; key = rounds.key() + "columns") {
    draws = rounds.draws();
    const Tasks tasks{.key = key,
                      .count = std::ssize(open),
                      .thread_bytes = column_test_bytes(table_.rows + b.rows) +
                                      matching::binned_text_bytes(table_) + matching::binned_text_bytes(b),
                      .are_alike = true};
    const PermutationOptions of_round{draws, options.alpha, options.seed};
    matching::SpareBatches spares;
    std::vector<ColumnDrift> again =
        distribute_tasks<ColumnDrift>(rest, tasks, [&](Index i, const Context& alone) {
          const Match& pair = pairs[open[i]];
          const ColumnSample own = samples_.empty() ? ColumnSample(table_, pair.a, order_) : ColumnSample();
          return compare_column(samples_.empty() ? own : samples_[pair.a], ColumnSample(b, pair.b, order),
                                {of_round, alone, &spares, enough_reached});
        });
    for (std::size_t i = 0; i < open.size() && !found.empty(); ++i) found[open[i]] = std::move(again[i]);
    if (found.empty()) found = std::move(again);
    const auto p_value = [&](Index i) { return found[i].p_distribution; };
    if (!rounds.goes_on(open, p_value, enough_reached)) return found;
  }
}

DriftResult Reference::compare(const Context& context, const ColumnTable& b, const DriftOptions& options,
                               Index comparisons) const {
  DriftResult result{.names = {table_.name, b.name}, .m = table_.rows, .n = b.rows};
  const std::vector<Match> pairs = pair_by_name(table_, b, result);
  DriftOptions own = options;
  own.alpha /= static_cast<double>(comparisons);
  std::vector<ColumnDrift> found = compare_columns(context, b, pairs, own, result.permutations);

  std::vector<Match> together;
  result.columns.reserve(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    ColumnDrift& column = found[i];
    if (!std::isnan(column.p_distribution) && column.type != AttributeType::text)
      together.push_back(pairs[i]);
    (column.status == DriftStatus::changed_type ? result.changed_type : result.columns)
        .push_back(std::move(column));
  }
  found = std::vector<ColumnDrift>();
  if (together.size() > 1) test_jointly(context, table_, b, together, own, options.alpha, result);
  decide_drift(result, options, static_cast<double>(comparisons));
  std::erase_if(result.columns, [&](const ColumnDrift& column) {
    const bool is_sound_key = column.status == DriftStatus::identifier && !column.drifted;
    if (is_sound_key) result.identifiers.push_back(column.name);
    return is_sound_key;
  });
  if (result.permutations > 0) check_resolution(*context.log, result, own);
  std::ranges::stable_sort(result.columns, std::greater(), [](const ColumnDrift& column) {
    return std::pair(column.drifted, column.size());
  });
  return result;
}

}  // namespace mmdkit::drift
