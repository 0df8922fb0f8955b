#include "base/error.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/cohort/roles/roles.hpp"
#include "data/cohort/summary_rows.hpp"
#include "io/columns/read_columns.hpp"
#include "io/load/load_cohort.hpp"
#include "io/load/sides.hpp"
#include "parallel/resources.hpp"

namespace mmdkit {
namespace {

InputAccount account_of(const ColumnInput& input, Index summary_rows, const std::vector<Index>& rows,
                        const std::string& reason) {
  const Index columns = std::ssize(input.table.columns);
  return {.samples = input.table.rows,
          .features = columns + std::ssize(input.left_out),
          .samples_used = std::ssize(rows),
          .features_used = columns,
          .checksum = checksum(to_bytes(rows), input.checksum),
          .dropped_samples = {{summary_rows_reason, summary_rows},
                              {reason, input.table.rows - summary_rows - std::ssize(rows)}},
          .dropped_features = {{"left out by an option", std::ssize(input.left_out), input.left_out}}};
}

void add_sheet_column(ColumnInput& input, const Dataset& joined, const std::string& name) {
  std::vector<std::string> own;
  for (const Column& column : input.table.columns) own.push_back(column.name);
  const CellColumn* cells =
      name.empty() || !find_name(own, name).empty() ? nullptr : find_column(joined, name);
  if (cells == nullptr) return;
  Column& column = input.table.columns.emplace_back(Column{cells->name});
  column.numbers = input.table.storage.emplace_back(1, input.table.rows).values();
  read_column({joined.name, *cells, joined.cell_format}, DeclaredType::category, column);
  input.checksum = checksum(to_bytes(column.levels, column.codes), input.checksum);
}

ColumnTable side_of(ColumnInput& input, const std::vector<Index>& rows, const std::string& name) {
  if (rows.empty()) throw input_error("{}: no row is left; check --where", input.table.name);
  if (std::ssize(rows) == input.table.rows) return std::move(input.table);
  ColumnTable part = take_rows(input.table, rows);
  part.name = name;
  return part;
}

}  // namespace

GroupTables load_group_tables(const Context& context, const CohortRequest& request,
                              const TableExtras& extras) {
  check_grouping(request);
  CohortRequest side_files = request;
  side_files.inputs.clear();
  const CohortParts parts = read_cohort_parts(context, side_files);

  ColumnChoice choice(request, parts.listed_features);
  std::vector<ColumnInput> inputs;
  std::vector<Dataset> datasets;
  Index held_bytes = 0;
  for (const std::string& name : request.inputs) {
    inputs.push_back(read_columns(context.holding(held_bytes), name, request.read, choice, extras));
    held_bytes += inputs.back().table.bytes();
    datasets.push_back(std::move(inputs.back().rows));
  }
  choice.check_all_found();

  join_sheets(context, datasets, parts.sheets);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    add_sheet_column(inputs[i], datasets[i], extras.from_sheets);
  Pool pool(std::move(datasets));
  leave_out_summary_rows(pool);
  group_rows(*context.log, pool, request);
  if (request.is_for_test) keep_independent_rows(*context.log, pool, request);
  std::vector<std::vector<Index>> rows_of_input(inputs.size());
  std::vector<std::vector<Index>> rows_of_side(pool.groups.levels.size());
  for (Index row = 0; row < pool.rows(); ++row) {
    const Pool::Origin origin = pool.origin(row);
    rows_of_input[origin.input].push_back(origin.row);
    rows_of_side[pool.groups.codes[row]].push_back(origin.row);
  }
  GroupTables sides;
  const std::string reason = std::string(pool.subjects.empty() ? "" : "--subject, ") +
                             (request.by.empty() ? "--where" : "--where, --by or --groups");
  for (std::size_t i = 0; i < inputs.size(); ++i)
    sides.inputs.emplace_back(input_record(
        pool.inputs[i], account_of(inputs[i], pool.inputs[i].summary_rows, rows_of_input[i], reason)));
  if (const Index bytes = inputs[0].table.bytes(); !request.by.empty() && bytes > overhead_bytes / 8)
    context.require(2 * bytes, "use fewer rows or columns", pool.rows() * 64 + overhead_bytes);
  for (std::size_t group = 0; group < rows_of_side.size(); ++group) {
    ColumnTable& table = sides.tables.emplace_back(
        side_of(inputs[inputs.size() > 1 ? group : 0], rows_of_side[group], pool.groups.levels[group]));
    std::erase_if(table.columns, [&](const Column& column) {
      // An id stays, to be listed among the identifiers.
      return !pool.subjects.empty() && !ends_with_id(column.name) &&
             name_key(column.name) == name_key(pool.subjects.column);
    });
  }
  return sides;
}

}  // namespace mmdkit
