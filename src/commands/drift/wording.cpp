#include <cmath>

#include "analyses/match/pairing/pairing.hpp"
#include "commands/drift/output.hpp"

namespace mmdkit {
namespace {

constexpr Index columns_shown = 20;

std::string change_text(const ColumnDrift& column) {
  std::vector<std::string> parts;
  for (const PlainChange& change : plain_changes(column)) parts.push_back(change.text());
  return join(parts, "; ");
}

/// Each column's figures, and under them its change.
std::string drifted_lines(const DriftResult& result) {
  const auto shown = std::span(result.columns).first(std::min(result.drifted(), columns_shown));
  if (shown.empty()) return "";
  std::string text = "\n";
  for (const ColumnDrift& column : shown) {
    text +=
        fmt::format("  {} ({}): size {}, adjusted p = {}\n", column.name, attribute_type_names[column.type],
                    number_text(column.size()), number_text(column.p_adjusted));
    text += fmt::format("      {}\n", change_text(column));
  }
  if (result.drifted() > columns_shown)
    text += fmt::format("  and {} more, which --json and --out list\n",
                        with_commas(result.drifted() - columns_shown));
  return text;
}

std::string drift_summary(const DriftResult& result, double alpha) {
  std::string text =
      fmt::format("{}\nA is {} ({}), and B is {} ({}).\n", drift_finding(result, alpha), result.names[0],
                  count_of(result.m, "row"), result.names[1], count_of(result.n, "row"));
  text += drifted_lines(result) + '\n';
  for (const std::string& note : drift_notes(result)) text += note + '\n';
  if (result.joint) {
    text += fmt::format("Joint test of {} on {} and {} rows: MMD^2 = {}, adjusted p = {}.\n",
                        count_of(result.joint->columns, "column"), with_commas(result.joint->m),
                        with_commas(result.joint->n), number_text(result.joint->mmd2),
                        number_text(result.joint_p_adjusted));
  }
  if (std::isnan(result.p_value))
    return text + (result.permutations == 0 ? "No test was made, since --permutations is 0.\n"
                                            : "No test was made.\n");
  return text + fmt::format("{} at level {}: p = {}, over all tests.\n",
                            result.reject ? "The values differ" : "No difference in the values detected",
                            alpha, number_text(result.p_value));
}

/// The flat part of a column's record.
Record column_figures(const ColumnDrift& column) {
  Record record{{"name", column.name},
                {"type", attribute_type_names[column.type]},
                {"status", drift_status_names[column.status]},
                {"drifted", column.drifted},
                {"change", change_text(column)},
                {"size", column.size()},
                {"mmd2", column.mmd2},
                {"p_value", column.p_value},
                {"p_adjusted", column.p_adjusted},
                {"p_distribution", column.p_distribution},
                {"p_missing", column.p_missing},
                {"p_levels", column.p_levels},
                {"bandwidth", column.bandwidth},
                {"m", column.a.count},
                {"n", column.b.count}};
  const auto add_both = [&](const std::string& key, const std::function<double(const ColumnSide&)>& figure) {
    record.set(key + "_a", figure(column.a));
    record.set(key + "_b", figure(column.b));
  };
  add_both("missing", &ColumnSide::missing);
  add_both("median", [](const ColumnSide& side) { return side.percentile(50); });
  add_both("iqr", [](const ColumnSide& side) { return side.percentile(75) - side.percentile(25); });
  add_both("mean", &ColumnSide::mean);
  add_both("sd", &ColumnSide::deviation);
  record.set_all(
      {{"new_level_count", column.new_levels.count}, {"vanished_level_count", column.vanished_levels.count}});
  return record;
}

Value drift_joint_record(const DriftResult& result) {
  if (!result.joint) return {};
  const JointTest& joint = *result.joint;
  return Record{{"mmd2", joint.mmd2},
                {"p_value", joint.p_value},
                {"p_adjusted", result.joint_p_adjusted},
                {"reject", joint.reject},
                {"m", joint.m},
                {"n", joint.n},
                {"columns", joint.columns}};
}

LongTable drift_columns_table(const DriftResult& result) {
  LongTable table{"columns", {}, std::ssize(result.columns)};
  const Record blank = column_figures({});
  for (const Record::Entry& entry : blank.entries()) table.header.push_back(entry.first);
  table.row = [&result](Index j) {
    const Record figures = column_figures(result.columns[j]);
    Value::List cells;
    for (const Record::Entry& entry : figures.entries()) cells.push_back(entry.second);
    return cells;
  };
  return table;
}

Value drift_column_record(const ColumnDrift& column) {
  Record record = column_figures(column);
  record.set_all(
      {{"new_levels", column.new_levels.commonest}, {"vanished_levels", column.vanished_levels.commonest}});
  return record;
}

LongTable drift_levels_table(const DriftResult& result) {
  std::vector<std::pair<const ColumnDrift*, const LevelChange*>> levels;
  for (const ColumnDrift& column : result.columns) {
    for (const LevelChange& level : column.levels) levels.emplace_back(&column, &level);
  }
  const auto row = [levels](Index i) -> Value::List {
    const auto [column, level] = levels[i];
    return {column->name, level->level, level->a, level->b};
  };
  return {"levels", {"column", "level", "share_a", "share_b"}, std::ssize(levels), row};
}

}  // namespace

Draft drift_report(const DriftResult& result, double alpha) {
  Table retyped{"changed_type", {"name", "a", "b"}};
  for (const ColumnDrift& column : result.changed_type)
    retyped.add_row({column.name, attribute_type_names[column.a.type], attribute_type_names[column.b.type]});

  Draft report(Report{.summary = drift_summary(result, alpha)});
  report.fields = {{"groups", std::vector(result.names.begin(), result.names.end())},
                   {"m", result.m},
                   {"n", result.n},
                   {"columns", Value()},
                   {"levels", Value()},
                   {"only_a", result.only_a},
                   {"only_b", result.only_b},
                   {"changed_type", retyped.records()},
                   {"identifiers", result.identifiers},
                   {"joint", drift_joint_record(result)},
                   {"permutations", result.permutations},
                   {"p_value", result.p_value},
                   {"alpha", alpha},
                   {"reject", std::isnan(result.p_value) ? Value() : Value(result.reject)},
                   {"changed", result.changed()}};
  report.long_tables = {drift_columns_table(result), drift_levels_table(result)};
  report.set_list("columns", {std::ssize(result.columns),
                              [&result](Index j) { return drift_column_record(result.columns[j]); }});
  report.set_list("levels", report.long_tables.back().records());
  return report;
}

}  // namespace mmdkit
