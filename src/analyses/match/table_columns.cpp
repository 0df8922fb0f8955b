#include "analyses/match/conversions/search.hpp"
#include "analyses/match/conversions/units.hpp"
#include "analyses/match/evidence/bin_test.hpp"
#include "analyses/match/evidence/joint.hpp"
#include "analyses/match/evidence/levels.hpp"
#include "analyses/match/evidence/pair_test.hpp"
#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/match/summaries/number_costs.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace mmdkit::matching {
namespace {

/// Standardising leaves the ties of two columns a sampling error apart. Where most cells are tied, the median
/// distance would be that error, and the kernel would see nothing else.
constexpr double least_rescaled_bandwidth = 0.25;

/// A pin brings a constant column back into play. The rest of those set aside are named in a warning.
void settle_idle_columns(std::vector<Attribute>& attributes, const std::function<bool(Index)>& has_pin,
                         const std::string& table, Log& log) {
  for (const AttributeStatus status : {AttributeStatus::constant, AttributeStatus::empty}) {
    std::vector<std::string> names;
    for (Index j = 0; j < std::ssize(attributes); ++j) {
      if (has_pin(j)) attributes[j].status = AttributeStatus::unmatched;
      if (attributes[j].status == status) names.push_back(attributes[j].name);
    }
    if (!names.empty())
      log.warn(
          fmt::format("{}: set aside as {}: {}", table, attribute_status_names[status], quoted_list(names)));
  }
}

bool in_play(const Attribute& attribute) { return attribute.status == AttributeStatus::unmatched; }

bool may_recode(const ColumnTable& a, const ColumnTable& b, const MatchOptions& options) {
  return !options.known.empty() || !std::ranges::all_of(a.columns, &Column::is_numeric) ||
         !std::ranges::all_of(b.columns, &Column::is_numeric);
}

class ColumnMatcher {
 public:
  ColumnMatcher(const Context& context, PreparedTable& a, PreparedTable& b, const MatchOptions& options)
      : context_(context),
        a_(a),
        b_(b),
        options_(options),
        result_{std::move(a.attributes), std::move(b.attributes)},
        constraints_(result_.a, result_.b, options) {}

  MatchResult match(const EvidenceRows& evidence) {
    settle_idle_columns(
        result_.a, [&](Index i) { return constraints_.has_pin_a(i); }, a_.table.name, *context_.log);
    settle_idle_columns(
        result_.b, [&](Index j) { return constraints_.has_pin_b(j); }, b_.table.name, *context_.log);
    result_.costs = level_costs();
    add_number_costs(AttributeType::date, "date columns", bandwidth_rule(AttributeType::date));
    PairingHints hints{.plausible = [&](Index i, Index j) { return is_plausible(i, j); }};
    if (options_.rescale) {
      hints.settled = numbers_that_match_unscaled();
      a_.standardise(context_, result_.a);
      b_.standardise(context_, result_.b);
    }
    add_number_costs(AttributeType::number, "number columns", bandwidth_rule(AttributeType::number));

    context_.comm.all_or_none(
        [&] { take_plain_matches(context_, result_, constraints_, options_.max_cost, hints); });
    const std::vector<Conversion> conversions =
        find_conversions(context_, a_, b_, result_, constraints_, options_);
    context_.comm.all_or_none([&] {
      complete_pairs(context_, result_, constraints_, conversions);
      check_recodings(context_, result_, a_, b_, evidence, constraints_);
    });

    for (Match* match : chosen_pairs(result_)) add_units_and_bandwidth(*match);
    SpareBatches spares;
    const auto test = [&](const Match& match, const Context& alone) {
      return p_value(match, {options_, alone, &spares});
    };
    if (options_.permutations > 0)
      test_chosen_pairs(
          context_, result_, test,
          {.thread_bytes = pair_test_bytes(a_.table.rows + b_.table.rows, options_.permutations) +
                           binned_text_bytes(a_.table) + binned_text_bytes(b_.table)});
    for (Match& match : result_.matches) {
      if (!is_rejected(match)) continue;
      doubt_inferred_levels(match, constraints_.known(match.a));
      match.ambiguous = match.ambiguous || !match.pinned || !match.doubtful_levels.empty();
    }
    conclude_pairs(result_, *context_.log);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_rescaled(AttributeType type) const {
    return options_.rescale && type == AttributeType::number;
  }

  [[nodiscard]] BandwidthRule bandwidth_rule(AttributeType type) const {
    return {options_.bandwidth, is_rescaled(type) ? least_rescaled_bandwidth : least_bandwidth};
  }

  /// The costs between columns of categories or text. All other pairs get NaN.
  [[nodiscard]] std::vector<double> level_costs() const {
    if (std::ranges::all_of(indices({0, std::ssize(result_.a)}), [&](Index i) { return a_.is_numeric(i); }))
      return std::vector(result_.a.size() * result_.b.size(), not_a_number);
    return cost_matrix(context_, "columns", result_, [&](Index i, Index j) {
      const bool comparable =
          in_play(result_.a[i]) && in_play(result_.b[j]) && !a_.is_numeric(i) && !b_.is_numeric(j);
      return comparable ? a_.levels[i].cost(b_.levels[j]) : not_a_number;
    });
  }

  /// Whether a cheap pair can match. Two columns of many rare levels cost little even with none in common.
  [[nodiscard]] bool is_plausible(Index i, Index j) const {
    if (a_.is_numeric(i)) return !is_rescaled(result_.a[i].type) || alike_in_ties(result_.a[i], result_.b[j]);
    const LevelColumn& x = a_.levels[i];
    const LevelColumn& y = b_.levels[j];
    return (x.is_text() && y.is_text()) || x.overlaps(y) || y.overlaps(x);
  }

  /// The pairs of numbers that match as they stand. Rescaling discards evidence, so it must not part them.
  std::vector<Match> numbers_that_match_unscaled() {
    add_number_costs(AttributeType::number, "unscaled number columns", {.least = least_bandwidth});
    MatchResult unscaled = result_;
    context_.comm.all_or_none([&] { take_plain_matches(context_, unscaled, constraints_, {}); });
    std::erase_if(unscaled.matches, [&](const Match& match) {
      return result_.a[match.a].type != AttributeType::number ||
             match.cost > options_.max_cost.value_or(HUGE_VAL);
    });
    return std::move(unscaled.matches);
  }

  void add_number_costs(AttributeType type, std::string name, BandwidthRule bandwidth) {
    NumberBlock block{std::move(name), bandwidth};
    const auto gather = [type](const std::vector<Attribute>& attributes, PreparedTable& side,
                               std::vector<NumberColumn*>& columns) {
      std::vector<Index> positions = unpaired(attributes);
      std::erase_if(positions, [&](Index j) { return attributes[j].type != type; });
      for (const Index j : positions) columns.push_back(&side.numbers[j]);
      return positions;
    };
    const std::vector<Index> rows = gather(result_.a, a_, block.a);
    const std::vector<Index> columns = gather(result_.b, b_, block.b);
    const Matrix costs = number_costs(context_, block);
    for (Index i = 0; i < costs.rows(); ++i) {
      for (Index j = 0; j < costs.columns(); ++j)
        result_.costs[rows[i] * result_.b.size() + columns[j]] = costs(i, j);
    }
  }

  void add_units_and_bandwidth(Match& match) const {
    if (!a_.is_numeric(match.a) || !b_.is_numeric(match.b) || !match.recoding.empty()) return;
    const Attribute& a = result_.a[match.a];
    const Attribute& b = result_.b[match.b];
    if (is_rescaled(a.type)) match.units = {b.scale / a.scale, b.centre - a.centre * (b.scale / a.scale)};
    match.bandwidth = match.converted ? converted_bandwidth(a_.numbers[match.a])
                                      : bandwidth_rule(a.type)(a_.numbers[match.a], b_.numbers[match.b]);
  }

  [[nodiscard]] std::optional<double> text_p_value(const Match& match, const PairDraws& draws) const {
    const std::array columns{&a_.table.columns[match.a], &b_.table.columns[match.b]};
    std::array<std::vector<std::int32_t>, 2> codes;
    for (const int side : {0, 1}) {
      std::ranges::remove_copy(columns[side]->codes, std::back_inserter(codes[side]), -1);
      Stream(options_.seed, "text cells", side).shuffle(std::span(codes[side]));
      codes[side].resize(std::min(std::ssize(codes[side]), most_text_cells));
    }
    const BinnedCells cells(*columns[0], *columns[1], {codes[0], codes[1]}, /*as_text=*/true, draws.alone);
    return bins_p_value(cells.bins, cells.costs.view(), draws);
  }

  [[nodiscard]] std::optional<double> p_value(const Match& match, const PairDraws& draws) const {
    if (match.bandwidth) {
      const std::span<const double> x = a_.numbers[match.a].values();
      const std::span<const double> y = b_.numbers[match.b].values();
      if (!match.converted || !match.units) return line_p_value(x, y, *match.bandwidth, draws);
      return line_p_value(x, in_units_of_a(y, *match.units), *match.bandwidth, draws);
    }
    if (match.converted)
      return bag_p_value(a_.counts[match.a].bag(Recoder()), b_.counts[match.b].bag(Recoder(match.recoding)),
                         draws);
    if (compared_type(result_, match) == AttributeType::text) return text_p_value(match, draws);
    return bag_p_value(a_.levels[match.a].bag(false), b_.levels[match.b].bag(false), draws);
  }

  const Context& context_;
  PreparedTable& a_;
  PreparedTable& b_;
  const MatchOptions& options_;
  MatchResult result_;
  Constraints constraints_;
};

}  // namespace

MatchResult match_columns(const Context& context, ColumnTable a, ColumnTable b, const MatchOptions& options) {
  validate(options);
  const Context beside_tables = context.holding(a.bytes() + b.bytes());
  const Context beside_costs = holding_costs(beside_tables, std::ssize(a.columns), std::ssize(b.columns));
  const MemoryPlan plan = match_memory(context, a, b, options);
  // All samples of rows are drawn first, since preparing a column gives up the order of its cells.
  const bool tests = options.permutations > 0;
  const bool needs_medians = !options.bandwidth || options.rescale;
  std::array<ColumnTable, 2> joint;
  std::array<RowDraws, 2> draws;
  EvidenceRows evidence;
  context.comm.all_or_none([&] {
    if (may_recode(a, b, options)) evidence = EvidenceRows::draw(a, b, options.seed);
    if (tests) joint = {joint_sample(a, options.seed, 0), joint_sample(b, options.seed, 1)};
    if (needs_medians) draws = draw_rows(a.rows, b.rows, options.seed);
  });

  PreparedTable first(beside_costs, std::move(a), needs_medians ? &draws[0] : nullptr);
  PreparedTable second(beside_costs.holding(first.text_bytes), std::move(b),
                       needs_medians ? &draws[1] : nullptr);
  const Index text_bytes = first.text_bytes + second.text_bytes;
  if (text_bytes > 0) beside_tables.require(plan.work_bytes + text_bytes, less_text);
  const Context rest = beside_costs.holding(text_bytes);
  MatchResult result = ColumnMatcher(rest, first, second, options).match(evidence);
  if (tests) result.joint = joint_test(rest, joint[0], joint[1], result.matches, options);
  return result;
}

MemoryPlan match_memory(const Context& context, const ColumnTable& a, const ColumnTable& b,
                        const MatchOptions& options) {
  MemoryPlan plan = pairing_memory(std::ssize(a.columns), std::ssize(b.columns));
  plan.input_bytes = a.bytes() + b.bytes();
  const Index one_test = pair_test_bytes(a.rows + b.rows, options.permutations);
  plan.work_bytes += one_test;
  plan.cache_bytes = (context.comm.max(context.threads) - 1) * one_test;
  return plan;
}

}  // namespace mmdkit::matching
