
#include "analyses/match/evidence/joint.hpp"
#include "analyses/match/evidence/pair_test.hpp"
#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/match/summaries/level_column.hpp"
#include "analyses/match/summaries/number_costs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Standardising leaves the ties of two columns a sampling error apart. Where most cells are tied, the median
/// distance would be that error, and the kernel would see nothing else.
constexpr double least_rescaled_bandwidth = 0.25;

/// One table, ready for comparing. Each column has an entry in either `numbers` or `levels`.
struct Side {
  ColumnTable table;
  std::vector<Attribute> attributes;
  std::vector<NumberColumn> numbers;
  std::vector<LevelColumn> levels;

  Side(const Context& context, ColumnTable columns, const RowDraws* draws, bool rescale)
      : table(std::move(columns)),
        attributes(table.columns.size()),
        numbers(table.columns.size()),
        levels(table.columns.size()) {
    context.comm.all_or_none([&] {
      parallel_for(context.threads, std::ssize(table.columns),
                   [&](Index j, int) { prepare(j, draws, rescale); });
    });
  }

  [[nodiscard]] bool is_numeric(Index j) const { return table.columns[j].is_numeric(); }

 private:
  void prepare(Index j, const RowDraws* draws, bool rescale) {
    const Column& column = table.columns[j];
    Attribute& attribute = attributes[j] = {.name = column.name, .type = column.type};
    bool constant = false;
    if (column.is_numeric()) {
      NumberColumn& values = numbers[j] = NumberColumn(column.numbers, draws);
      attribute.count = values.extent().count;
      constant = values.extent().low == values.extent().high;
      if (rescale && column.type == AttributeType::number)
        std::tie(attribute.centre, attribute.scale) = values.standardise();
      attribute.percentiles = values.percentiles();
    } else {
      const LevelColumn& values = levels[j] = LevelColumn(column);
      attribute.count = values.count();
      constant = values.is_constant();
      attribute.common_levels = values.common_levels();
    }
    attribute.missing = table.rows - attribute.count;
    if (constant) attribute.status = AttributeStatus::constant;
    if (attribute.count == 0) attribute.status = AttributeStatus::empty;
  }
};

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

class ColumnMatcher {
 public:
  ColumnMatcher(const Context& context, Side& a, Side& b, const MatchOptions& options)
      : context_(context),
        a_(a),
        b_(b),
        options_(options),
        result_{std::move(a.attributes), std::move(b.attributes)} {}

  MatchResult match() {
    const Constraints constraints(result_.a, result_.b, options_);
    settle_idle_columns(
        result_.a, [&](Index i) { return constraints.has_pin_a(i); }, a_.table.name, *context_.log);
    settle_idle_columns(
        result_.b, [&](Index j) { return constraints.has_pin_b(j); }, b_.table.name, *context_.log);
    result_.costs = share_cost_rows(context_, "columns", result_, [&](Index i, Index j) {
      const bool comparable =
          in_play(result_.a[i]) && in_play(result_.b[j]) && !a_.is_numeric(i) && !b_.is_numeric(j);
      return comparable ? a_.levels[i].cost(b_.levels[j]) : not_a_number;
    });
    add_number_costs(AttributeType::number);
    add_number_costs(AttributeType::date);
    context_.comm.all_or_none([&] { choose_pairs(result_, constraints, options_.max_cost, *context_.log); });

    for (Match* match : chosen_pairs(result_)) {
      if (a_.is_numeric(match->a))
        match->bandwidth =
            bandwidth_rule(result_.a[match->a].type)(a_.numbers[match->a], b_.numbers[match->b]);
    }
    if (options_.permutations > 0)
      share_pair_tests(context_, result_, [&](const Match& match, const Context&) { return p_value(match); });
    return std::move(result_);
  }

 private:
  [[nodiscard]] BandwidthRule bandwidth_rule(AttributeType type) const {
    return {options_.bandwidth,
            options_.rescale && type == AttributeType::number ? least_rescaled_bandwidth : 1e-300};
  }

  void add_number_costs(AttributeType type) {
    NumberBlock block{fmt::format("{} columns", attribute_type_names[type]), bandwidth_rule(type)};
    const auto gather = [type](const std::vector<Attribute>& attributes, Side& side,
                               std::vector<NumberColumn*>& columns) {
      std::vector<Index> positions;
      for (Index j = 0; j < std::ssize(attributes); ++j) {
        if (attributes[j].type != type || !in_play(attributes[j])) continue;
        positions.push_back(j);
        columns.push_back(&side.numbers[j]);
      }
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

  [[nodiscard]] std::optional<double> p_value(const Match& match) const {
    if (!match.bandwidth) return a_.levels[match.a].p_value(b_.levels[match.b], options_);
    return line_p_value(a_.numbers[match.a].values(), b_.numbers[match.b].values(), *match.bandwidth,
                        options_);
  }

  const Context& context_;
  Side& a_;
  Side& b_;
  const MatchOptions& options_;
  MatchResult result_;
};

}  // namespace

MatchResult match_columns(const Context& context, ColumnTable a, ColumnTable b, const MatchOptions& options) {
  validate(options);
  const Context rest =
      holding_costs(context.holding(a.bytes() + b.bytes()), std::ssize(a.columns), std::ssize(b.columns));
  // Both samples of rows are drawn first, since preparing a column gives up the order of its cells.
  const bool tests = options.permutations > 0;
  std::array<ColumnTable, 2> joint;
  std::array<RowDraws, 2> draws;
  context.comm.all_or_none([&] {
    if (tests) joint = {joint_sample(a, options.seed, 0), joint_sample(b, options.seed, 1)};
    if (!options.bandwidth) draws = draw_rows(a.rows, b.rows, options.seed);
  });

  Side first(rest, std::move(a), options.bandwidth ? nullptr : &draws[0], options.rescale);
  Side second(rest, std::move(b), options.bandwidth ? nullptr : &draws[1], options.rescale);
  MatchResult result = ColumnMatcher(rest, first, second, options).match();
  if (tests) result.joint = joint_test(rest, joint[0], joint[1], result.matches, options);
  return result;
}

}  // namespace mmdkit
