#include "commands/drift/document.hpp"

#include <cmath>

#include "analyses/match/pairing/pairing.hpp"
#include "commands/match/document.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::drift {
namespace {

constexpr Index columns_in_summary = 20;
constexpr Index relations_in_summary = 5;

std::string layout_phrase(const DriftResult& result) {
  std::vector<std::string> parts;
  const auto add = [&](Index count, const char* one, const char* many) {
    if (count > 0)
      parts.push_back(fmt::format("{} {}", parts.empty() ? count_of(count, "column") : with_commas(count),
                                  count == 1 ? one : many));
  };
  add(std::ssize(result.only_a), "is gone", "are gone");
  add(std::ssize(result.only_b), "is new", "are new");
  add(std::ssize(result.changed_type), "changed type", "changed type");
  return prose_list(parts);
}

void add_columns(Document& document, const DriftResult& result) {
  using Row = ColumnDrift;
  TableOf<Row> table("columns", result.columns);
  const auto add_both = [&](const std::string& key, auto figure, Kind kind = Kind::hidden) {
    table
        .add(key + "_a", key + " in A", kind,
             [=](const Row& column) { return std::invoke(figure, column.a); })
        .not_in = NotIn::summary;
    table.add(key + "_b", "in B", kind, [=](const Row& column) { return std::invoke(figure, column.b); })
        .not_in = NotIn::summary;
  };
  table.add("name", "column", Kind::name, &Row::name);
  table.add("type", "type", Kind::name,
            [](const Row& column) { return matching::attribute_type_names[column.type]; });
  table.add("status", [](const Row& column) { return drift_status_names[column.status]; });
  table.add("drifted", "drifted", Kind::mark, &Row::drifted).not_in = NotIn::summary;
  table.add("negligible", "negligible", Kind::mark, &Row::negligible).not_in = NotIn::summary;
  table.add("cause", cause_of);
  table.add("change", change_text);
  table.add("size", "size", Kind::number, &Row::size);
  table.add("mmd2", "MMD²", Kind::number, &Row::mmd2).not_in = NotIn::summary;
  table.add("p_value", &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("p_distribution", &Row::p_distribution);
  table.add("p_missing", &Row::p_missing);
  table.add("p_levels", &Row::p_levels);
  table.add("bandwidth", &Row::bandwidth);
  table.add("m", [](const Row& column) { return column.a.count; });
  table.add("n", [](const Row& column) { return column.b.count; });
  add_both("missing", &ColumnSide::missing, Kind::fraction);
  add_both("strays", &ColumnSide::strays);
  add_both("median", [](const ColumnSide& side) { return side.percentile(50); });
  add_both("iqr", [](const ColumnSide& side) { return side.percentile(75) - side.percentile(25); });
  add_both("mean", &ColumnSide::mean);
  add_both("sd", &ColumnSide::deviation);
  table.add("new_level_count", [](const Row& column) { return column.new_levels.count; });
  table.add("vanished_level_count", [](const Row& column) { return column.vanished_levels.count; });
  table.add("new_levels", [](const Row& column) { return column.new_levels.commonest; }).not_in = NotIn::tsv;
  table.add("vanished_levels", [](const Row& column) { return column.vanished_levels.commonest; }).not_in =
      NotIn::tsv;
  table.add("", "", Kind::remark, [](const Row& column) {
    return column.drifted || column.negligible || column.status == DriftStatus::moved_on ? change_text(column)
                                                                                         : "";
  });
  document.write_and_list(table);
  document.listings = {{"The columns that drifted", table.select(indices({0, result.drifted()})),
                        columns_in_summary, "", /*page_rows=*/0},
                       {"The columns, the largest change first", table}};
}

void add_relations(Document& document, const DriftResult& result) {
  using Row = Relation;
  const auto level = [](int k) {
    return [k](const Row& pair) { return pair.levels[k].empty() ? Value() : Value(pair.levels[k]); };
  };
  TableOf<Row> table("relations", result.relations);
  table.add("", "columns", Kind::name, relation_name);
  table.add("a", [](const Row& pair) { return pair.columns[0]; });
  table.add("b", [](const Row& pair) { return pair.columns[1]; });
  table.add("level_a", level(0));
  table.add("level_b", level(1));
  table.add("correlation_before", "correlation in A", Kind::decimal,
            [](const Row& pair) { return pair.correlations[0]; });
  table.add("correlation_after", "in B", Kind::decimal, [](const Row& pair) { return pair.correlations[1]; });
  table.add("z", &Row::z);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  document.write_and_list(table);
  document.listings.push_back({"The relations that changed", table, relations_in_summary});
}

DataTable levels_table(const DriftResult& result) {
  using Row = std::pair<const ColumnDrift*, const LevelChange*>;
  std::vector<Row> rows;
  for (const ColumnDrift& column : result.columns) {
    for (const LevelChange& level : column.levels) rows.emplace_back(&column, &level);
  }
  TableOf<Row> table("levels", std::move(rows));
  table.add("column", [](const Row& row) { return row.first->name; });
  table.add("level", [](const Row& row) { return row.second->level; });
  table.add("share_a", [](const Row& row) { return row.second->a; });
  table.add("share_b", [](const Row& row) { return row.second->b; });
  return table;
}

/// Adds the columns that only one table has, changed type, moved on, changed negligibly or were left out.
void add_layout(Document& document, const DriftResult& result) {
  Sentences& notes = document.notes;
  if (!result.only_a.empty()) notes.add("Only in A: {}.", quoted_list(result.only_a));
  if (!result.only_b.empty()) notes.add("Only in B: {}.", quoted_list(result.only_b));
  if (!result.only_a.empty() && !result.only_b.empty())
    notes.add("If columns were renamed, `mmdkit match` finds their new names.");
  std::vector<std::string> retyped;
  Value::List records;
  for (const ColumnDrift& column : result.changed_type) {
    const std::string_view a = matching::attribute_type_names[column.a.type];
    const std::string_view b = matching::attribute_type_names[column.b.type];
    retyped.push_back(fmt::format("{} from {} to {}", quoted_cell(column.name), a, b));
    records.emplace_back(Record{{"name", column.name}, {"a", a}, {"b", b}});
  }
  if (!retyped.empty()) notes.add("Changed type, and so not compared: {}.", some_of(retyped, 10));
  std::vector<std::string> periods;
  std::vector<std::string> negligible;
  for (const ColumnDrift& column : result.columns) {
    if (column.negligible) negligible.push_back(column.name);
    if (column.status != DriftStatus::moved_on || column.drifted) continue;
    const PlainChange period = date_changes(column).front();
    periods.push_back(fmt::format("{} {} -> {}", quoted_cell(column.name), period.a, period.b));
  }
  if (!negligible.empty())
    notes.add("Changed beyond chance, but negligibly, by less than {}: {}.", option_text("min-size"),
              quoted_list(negligible));
  if (!periods.empty())
    notes.add("Dates that moved on, which is not counted as drift: {}.", some_of(periods, 10));
  if (!result.identifiers.empty()) {
    notes.add(
        "Identifiers, in which only gaps and repeats were sought: {}. Giving one a {} has its values "
        "compared.",
        quoted_list(result.identifiers), option_text("type"));
  }
  document.fields.set_all({{"only_a", result.only_a},
                           {"only_b", result.only_b},
                           {"changed_type", records},
                           {"identifiers", result.identifiers}});
}

void add_drift_tests(Document& document, std::span<const DriftResult> batches, const DriftResult& result,
                     double alpha) {
  double p_value = not_a_number;
  for (const DriftResult& batch : batches) p_value = std::fmin(p_value, batch.p_value);
  const bool is_tested = !std::isnan(p_value);
  document.fields.set_all(
      {{"joint", Value()},
       {"permutations", result.permutations},
       {"p_value", p_value},
       {"alpha", alpha},
       {"reject", is_tested ? Value(std::ranges::any_of(batches, &DriftResult::reject)) : Value()},
       {"changed", result.changed()}});
  if (!is_tested) return document.notes.push_back(result.permutations == 0 ? untested_note() : "");
  document.numbers.push_back(
      {"p-value", number_text(p_value), fmt::format("over all tests; level {}", alpha)});
  document.methods.add(
      "Each column’s values were tested by up to {} of at most 128 equal, random bins of rows. Its fraction "
      "of missing cells, and its single values, extremes and levels, were tested by Fisher’s exact test. We "
      "applied Bonferroni’s correction within each column, and Benjamini and Hochberg’s over the columns.",
      count_of(result.permutations, "permutation"));
  if (!result.joint) return;
  matching::add_joint_test(document, *result.joint, "column", result.joint_p_adjusted);
  document.methods.add("{} of the level went to that test.", percent_text(joint_fraction_of_alpha));
}

}  // namespace

std::string drift_finding(const DriftResult& result, double alpha) {
  const std::string columns = count_of(std::ssize(result.columns), "column");
  const std::string layout = layout_phrase(result);
  if (const Index drifted = result.drifted()) {
    const ColumnDrift& first = result.columns.front();
    const std::vector<PlainChange> changes = plain_changes(first);
    return fmt::format("{} of {} drifted{} {}{}.{}", with_commas(drifted), columns,
                       drifted == 1 ? ":" : ", most of all", quoted_cell(first.name),
                       changes.empty() ? "" : " (" + changes.front().text() + ")",
                       layout.empty() ? "" : " Besides, " + layout + ".");
  }
  std::string verdict = fmt::format("No drift detected in {} at level {}.", columns, alpha);
  if (const Index negligible = std::ranges::count(result.columns, true, &ColumnDrift::negligible))
    verdict = fmt::format("No drift that matters: the change in {} of {} is negligible.",
                          with_commas(negligible), columns);
  if (std::isnan(result.p_value)) verdict = "No column was tested.";
  if (result.joint && result.joint->reject) {
    verdict =
        result.relations.empty()
            ? fmt::format(
                  "The {} differ when taken together, though none does by itself, as when their relations "
                  "change.",
                  columns)
            : fmt::format(
                  "No column drifted by itself, but their relations changed, most of all that of {} ({}).",
                  relation_name(result.relations.front()), relation_change(result.relations.front()));
  }
  return layout.empty() ? verdict : fmt::format("{}. {}", layout, verdict);
}

Document drift_document(std::span<const DriftResult> batches, const DriftOptions& options) {
  const DriftResult& result =
      *std::find_if(batches.begin(), batches.end() - 1, std::mem_fn(&DriftResult::changed));
  const std::string columns = count_of(std::ssize(result.columns), "column");
  Document document;
  document.subject =
      fmt::format("{} (A) against {} (B)", short_name(result.names[0]), short_name(result.names[1]));
  document.opens_with_finding = true;
  document.numbers = {{"Drifted", with_commas(result.drifted()), "of " + columns, NotIn::summary},
                      {"Rows in A", with_commas(result.m), html::shortened(result.names[0], 100.0)},
                      {"Rows in B", with_commas(result.n), html::shortened(result.names[1], 100.0)}};
  document.methods.add(
      "We compared {} of two tables ({} and {} rows) by the unbiased estimate of {}: numbers and "
      "dates by a Gaussian kernel with the median distance as its bandwidth, categories by the "
      "equality kernel, and text by a character n-gram kernel.",
      columns, with_commas(result.m), with_commas(result.n), mmd_phrase);
  document.fields = {
      {"groups", std::vector(result.names.begin(), result.names.end())}, {"m", result.m}, {"n", result.n}};
  add_columns(document, result);
  add_relations(document, result);
  document.write_and_list(levels_table(result));
  add_layout(document, result);
  add_drift_tests(document, batches, result, options.alpha);
  add_parts(document, batches, result, options);
  document.references = {mmd_reference};
  document.draw_figures = [batches, &result] { return drift_figures(batches, result); };
  return document;
}

}  // namespace mmdkit::drift
