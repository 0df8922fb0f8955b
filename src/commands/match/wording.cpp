#include "analyses/match/pairing/pairing.hpp"
#include "commands/match/output.hpp"

namespace mmdkit {
namespace {

Value pair_records(const MatchResult& result, const std::vector<Match>& pairs, bool rescaled) {
  Value::List records;
  for (const Match& match : pairs) {
    const Attribute& a = result.a[match.a];
    const Attribute& b = result.b[match.b];
    Value runner_up;
    if (const auto& other = match.runner_up)
      runner_up =
          Record{{"a", result.a[other->a].name}, {"b", result.b[other->b].name}, {"cost", other->cost}};
    Record record{{"a", a.name},
                  {"b", b.name},
                  {"cost", match.cost},
                  {"p_value", match.p_value},
                  {"runner_up", runner_up},
                  {"margin", match.margin},
                  {"ambiguous", match.ambiguous},
                  {"pinned", match.pinned},
                  {"type", attribute_type_names[compared_type(result, match)]},
                  {"m", a.count},
                  {"n", b.count},
                  {"bandwidth", match.bandwidth}};
    if (rescaled && a.type == AttributeType::number) {
      const UnitChange change = unit_change(a, b);
      record.set("units", Record{{"factor", change.factor}, {"offset", change.offset}});
    }
    records.emplace_back(std::move(record));
  }
  return records;
}

std::vector<std::string> unmatched_names(const std::vector<Attribute>& attributes) {
  std::vector<std::string> names;
  for (const Attribute& attribute : attributes) {
    if (attribute.status != AttributeStatus::matched) names.push_back(attribute.name);
  }
  return names;
}

Table attribute_table(std::string name, const std::vector<Attribute>& attributes) {
  Table table{std::move(name), {"name", "type", "status", "count", "missing"}};
  for (const Attribute& attribute : attributes) {
    table.add_row({attribute.name, attribute_type_names[attribute.type],
                   attribute_status_names[attribute.status], attribute.count, attribute.missing});
  }
  return table;
}

Value joint_record(const std::optional<JointTest>& joint) {
  if (!joint) return {};
  return Record{{"mmd2", joint->mmd2},     {"p_value", joint->p_value},
                {"reject", joint->reject}, {"m", joint->m},
                {"n", joint->n},           {"columns", joint->columns}};
}

Table mapping_table(const MatchResult& result) {
  Table table{
      "matches",
      {"a", "b", "status", "type", "cost", "p_value", "runner_up_a", "runner_up_b", "margin", "ambiguous"}};
  for (const std::vector<Match>* pairs : {&result.matches, &result.suggested}) {
    for (const Match& match : *pairs) {
      const auto& other = match.runner_up;
      table.add_row({result.a[match.a].name, result.b[match.b].name,
                     attribute_status_names[result.a[match.a].status],
                     attribute_type_names[compared_type(result, match)], match.cost, match.p_value,
                     other ? Value(result.a[other->a].name) : Value(),
                     other ? Value(result.b[other->b].name) : Value(), match.margin, match.ambiguous});
    }
  }
  return table;
}

Table cost_table(const MatchResult& result) {
  Table table{"costs", {"a"}};
  for (const Attribute& attribute : result.b) table.header.push_back(attribute.name);
  auto cost = result.costs.begin();
  for (const Attribute& attribute : result.a) {
    Value::List row(1, attribute.name);
    row.insert(row.end(), cost, cost + std::ssize(result.b));
    table.add_row(std::move(row));
    cost += std::ssize(result.b);
  }
  return table;
}

}  // namespace

Report match_report(const MatchResult& result, const MatchOptions& options, bool wants_tables) {
  Report report{.summary = match_summary(result, options)};
  report.tables = {attribute_table("attributes_a", result.a), attribute_table("attributes_b", result.b)};
  report.fields = {{"matches", pair_records(result, result.matches, options.rescale)},
                   {"suggested", pair_records(result, result.suggested, options.rescale)},
                   {"unmatched_a", unmatched_names(result.a)},
                   {"unmatched_b", unmatched_names(result.b)},
                   {"total_cost", result.total_cost},
                   {"joint", joint_record(result.joint)}};
  for (const Table& table : report.tables) report.fields.set(table.name, table.records());
  if (wants_tables) {
    report.tables.push_back(mapping_table(result));
    report.tables.push_back(cost_table(result));
    report.arrays.push_back({"costs", {std::ssize(result.a), std::ssize(result.b)}, result.costs});
  }
  return report;
}

}  // namespace mmdkit
