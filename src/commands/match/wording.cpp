#include "analyses/match/pairing/pairing.hpp"
#include "commands/match/output.hpp"

namespace mmdkit {
namespace {

Value pair_records(const MatchResult& result, const std::vector<Match>& pairs) {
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
                  {"bandwidth", match.bandwidth},
                  {"converted", match.converted}};
    if (match.units)
      record.set("units", Record{{"factor", match.units->factor}, {"offset", match.units->offset}});
    Value::List recoding;
    for (const NamePair& levels : match.recoding)
      recoding.emplace_back(Record{{"a", levels.a}, {"b", levels.b}});
    if (!recoding.empty()) record.set("recoding", std::move(recoding));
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

Table candidate_table(const MatchResult& result) {
  Table table{"candidates", {"input", "name", "rank", "candidate", "cost", "converted"}};
  for (const bool of_a : {true, false}) {
    for (const Attribute& attribute : of_a ? result.a : result.b) {
      Index rank = 0;
      for (const Candidate& candidate : attribute.candidates) {
        table.add_row({of_a ? "A" : "B", attribute.name, ++rank,
                       (of_a ? result.b : result.a)[candidate.position].name, candidate.cost,
                       candidate.converted});
      }
    }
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
  Table table{"matches",
              {"a", "b", "status", "type", "cost", "p_value", "runner_up_a", "runner_up_b", "margin",
               "ambiguous", "conversion"}};
  for (const std::vector<Match>* pairs : {&result.matches, &result.suggested}) {
    for (const Match& match : *pairs) {
      const auto& other = match.runner_up;
      table.add_row(
          {result.a[match.a].name, result.b[match.b].name, attribute_status_names[result.a[match.a].status],
           attribute_type_names[compared_type(result, match)], match.cost, match.p_value,
           other ? Value(result.a[other->a].name) : Value(), other ? Value(result.b[other->b].name) : Value(),
           match.margin, match.ambiguous, conversion_text(match, std::ssize(match.recoding))});
    }
  }
  return table;
}

LongTable cost_table(const MatchResult& result) {
  LongTable table{"costs", {"a"}, std::ssize(result.a)};
  for (const Attribute& attribute : result.b) table.header.push_back(attribute.name);
  table.row = [&result, width = std::ssize(result.b)](Index i) {
    Value::List row(1, result.a[i].name);
    row.insert(row.end(), result.costs.begin() + i * width, result.costs.begin() + (i + 1) * width);
    return row;
  };
  return table;
}

}  // namespace

Draft match_report(const MatchResult& result, const MatchOptions& options, bool wants_tables) {
  Draft report(Report{.summary = match_summary(result, options)});
  report.tables = {attribute_table("attributes_a", result.a), attribute_table("attributes_b", result.b),
                   candidate_table(result)};
  report.fields = {{"matches", pair_records(result, result.matches)},
                   {"suggested", pair_records(result, result.suggested)},
                   {"unmatched_a", unmatched_names(result.a)},
                   {"unmatched_b", unmatched_names(result.b)},
                   {"total_cost", result.total_cost},
                   {"joint", joint_record(result.joint)}};
  for (const Table& table : report.tables) report.fields.set(table.name, table.records());
  if (wants_tables) {
    report.tables.push_back(mapping_table(result));
    report.long_tables.push_back(cost_table(result));
    report.arrays.push_back({"costs", {std::ssize(result.a), std::ssize(result.b)}, result.costs});
  }
  return report;
}

}  // namespace mmdkit
