// The batches of a time line, and the segments of --each.

#include <cmath>

#include "commands/drift/document.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::drift {
namespace {

constexpr Index parts_in_summary = 20;

using Part = const DriftResult*;

std::vector<std::string> drifted_names(const DriftResult& result) {
  std::vector<std::string> names;
  for (const ColumnDrift& column : first_of(result.columns, result.drifted())) names.push_back(column.name);
  return names;
}

Part clearest_segment(const DriftResult& batch) {
  const auto least = std::ranges::min_element(
      batch.segments, {}, [](const DriftResult& part) { return part.reject ? part.p_alone : HUGE_VAL; });
  return least != batch.segments.end() && least->reject ? &*least : nullptr;
}

/// The finding of a whole table or, if that has none, of its clearest segment.
std::string part_finding(const DriftResult& result, const DriftOptions& options) {
  const Part segment = clearest_segment(result);
  const bool whole_changed =
      result.drifted() > 0 || (result.joint && result.joint->reject) || result.layout_changed();
  if (segment == nullptr || whole_changed) return drift_finding(result, options.alpha);
  return fmt::format("Where {} is {}: {}", quoted_cell(options.each), quoted_cell(segment->segment),
                     drift_finding(*segment, options.alpha));
}

/// The table `batches` or `segments`. The summary lists those that changed.
void add_part_table(Document& document, const std::string& key, const std::string& noun,
                    const std::vector<Part>& parts, const DriftOptions& options) {
  TableOf<Part> table(key, std::vector(parts));
  table.add("name", noun, Kind::name,
            [](Part part) { return part->segment.empty() ? part->names[1] : part->segment; });
  table.add("m", [](Part part) { return part->m; });
  table.add("n", "rows", Kind::count, [](Part part) { return part->n; });
  table.add("p_value", [](Part part) { return part->p_alone; });
  table.add("p_adjusted", "p adjusted", Kind::p_value, [](Part part) { return part->p_value; });
  table.add("reject", [](Part part) { return std::isnan(part->p_value) ? Value() : Value(part->reject); });
  table.add("changed", [](Part part) { return part->changed(); });
  table.add("drifted", [](Part part) { return drifted_names(*part); });
  table.add("finding", "", Kind::remark,
            [&options](Part part) { return part->changed() ? part_finding(*part, options) : ""; });
  document.write_and_list(table);
  std::vector<Index> changed = indices({0, table.rows()});
  std::erase_if(changed, [&](Index i) { return !parts[i]->changed(); });
  document.listings.insert(document.listings.begin(),
                           {{fmt::format("The {} that changed", key), table.select(changed), parts_in_summary,
                             "", /*page_rows=*/0},
                            {"The " + key, table, 0, "", /*page_rows=*/200}});
}

/// Every column that drifted in a batch or a segment.
DataTable changes_table(std::span<const DriftResult> batches) {
  using Row = std::pair<Part, const ColumnDrift*>;
  std::vector<Row> rows;
  const auto add = [&](const DriftResult& part) {
    for (const ColumnDrift& column : first_of(part.columns, part.drifted()))
      rows.emplace_back(&part, &column);
  };
  for (const DriftResult& batch : batches) {
    add(batch);
    std::ranges::for_each(batch.segments, add);
  }
  TableOf<Row> table("changes", std::move(rows));
  table.add("batch", [](const Row& row) { return row.first->names[1]; });
  table.add("segment",
            [](const Row& row) { return row.first->segment.empty() ? Value() : Value(row.first->segment); });
  table.add("column", [](const Row& row) { return row.second->name; });
  table.add("cause", [](const Row& row) { return cause_of(*row.second); });
  table.add("change", [](const Row& row) { return change_text(*row.second); });
  table.add("size", [](const Row& row) { return row.second->size(); });
  table.add("p_adjusted", [](const Row& row) { return row.second->p_adjusted; });
  return table;
}

std::vector<Part> parts_of(std::span<const DriftResult> results) {
  std::vector<Part> parts;
  for (const DriftResult& result : results) parts.push_back(&result);
  return parts;
}

}  // namespace

void add_parts(Document& document, std::span<const DriftResult> batches, const DriftResult& shown,
               const DriftOptions& options) {
  document.finding = {part_finding(shown, options)};
  if (batches.size() == 1 && options.each.empty()) return;
  document.write_and_list(changes_table(batches));
  if (!options.each.empty()) {
    add_part_table(document, "segments", options.each, parts_of(shown.segments), options);
    document.methods.add("Half of the level went in equal parts to the same tests within each of {} of “{}”.",
                         count_of(std::ssize(shown.segments), "level"), options.each);
  }
  if (batches.size() == 1) return;

  add_part_table(document, "batches", "batch", parts_of(batches), options);
  const Index changed = std::ranges::count_if(batches, &DriftResult::changed);
  const std::string count = with_commas(std::ssize(batches));
  const std::string reference = quoted_cell(short_name(shown.names[0]));
  const std::string name = quoted_cell(short_name(shown.names[1]));
  document.finding = {changed == 0
                          ? fmt::format("No drift from {} detected in {} batches at level {}.", reference,
                                        count, options.alpha)
                          : fmt::format("{} of {} batches differ from {}, first {}. {}", with_commas(changed),
                                        count, reference, name, document.finding.front())};
  document.notes.insert(document.notes.begin(),
                        fmt::format("B is {} in the details, the {} batch{}.", name,
                                    changed == 0 ? "last" : "first", changed == 0 ? "" : " that changed"));
  document.subject = fmt::format("{} batches against {}", count, short_name(shown.names[0]));
  document.methods.add("Each of the {} batches was compared so, with Bonferroni’s correction over them.",
                       count);
}

}  // namespace mmdkit::drift
