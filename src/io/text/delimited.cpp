#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/limits.hpp"
#include "io/text/formats.hpp"

namespace mmdkit {
namespace {

bool are_distinct_names(std::span<const std::string> cells) {
  return std::ranges::count(cells, "") == 0 && repeated_names(cells).empty();
}

/// The column that names the rows.
struct RowNames {
  Index column = -1;
  /// False if it is only a leading column of text, which names the rows if it proves to be distinct.
  bool certain = false;
};

RowNames find_row_names(const TableHead& head, const ReadOptions& options) {
  if (!options.id.empty()) {
    const std::vector<Index> found = find_name(head.names, options.id);
    if (!found.empty()) return {found.front(), true};
  }
  const Index leading = head.leading_column;
  const std::vector<std::string>& cells = head.leading_cells;
  const std::string& header = head.names[leading];
  if (header.empty() || name_key(header) == "id") return {leading, true};
  const bool words = head.kinds[leading] == ColumnKind::text;
  const auto is_fraction = [&](const std::string& cell) {
    return !is_integer(cell) && head.format.number(cell);
  };
  const bool measured = !words && std::ranges::any_of(cells, is_fraction);
  if (head.names.size() == 1) return {};
  if ((heads_samples(header) || heads_features(header)) && !measured) return {leading, true};
  const bool serials = std::ranges::all_of(cells, is_integer) && are_distinct_names(cells);
  const auto is_padded = [](const std::string& cell) { return cell.size() > 1 && cell.front() == '0'; };
  const bool could_be_names = words || (serials && std::ranges::any_of(cells, is_padded));
  return could_be_names ? RowNames{leading, false} : RowNames{};
}

std::vector<std::string> names_of_numbers(const BodyPlan& plan) {
  std::vector<std::string> names;
  for (Index j = 0; j < std::ssize(plan.kinds); ++j) {
    if (plan.kinds[j] == ColumnKind::numbers) names.push_back(plan.names[j]);
  }
  return names;
}

BodyPlan plan_columns(const TableHead& head, const std::vector<bool>& wanted, RowNames row_names) {
  BodyPlan plan{head.separator, head.format, head.names, head.kinds, head.has_header};
  for (Index j = 0; j < std::ssize(plan.kinds); ++j) {
    if (wanted[j] || j == row_names.column) plan.kinds[j] = ColumnKind::text;
    if (plan.names[j].empty() && j != row_names.column) plan.names[j] = std::to_string(j);
  }
  return plan;
}

/// The rows whose names the options ask for as metadata, in the file's spelling.
std::vector<std::string> wanted_rows(const TableHead& head, const ReadOptions& options) {
  std::vector<std::string> names = options.text_columns;
  for (const std::string& name : options.text_columns) {
    for (const Index row : find_wanted(head.leading_cells, name, options))
      names.push_back(head.leading_cells[row]);
  }
  return names;
}

/// Moves the row names out of the text columns. They stay there too if the options name their column.
std::vector<std::string> take_row_names(Body& body, const BodyPlan& plan, RowNames row_names, bool wanted) {
  if (row_names.column < 0) return {};
  const auto column = body.text.begin() +
                      std::count(plan.kinds.begin(), plan.kinds.begin() + row_names.column, ColumnKind::text);
  if (!row_names.certain && !plan.samples_in_columns && !are_distinct_names(column->values)) return {};
  if (wanted) return column->values;
  std::vector<std::string> names = std::move(column->values);
  body.text.erase(column);
  return names;
}

/// Row numbers follow the groups wherever those are sorted, and so fake a difference.
void warn_of_counters(Log& log, const std::string& file, const TableHead& head, const BodyPlan& plan) {
  if (plan.samples_in_columns || std::ranges::count(plan.kinds, ColumnKind::numbers) < 2) return;
  for (const Index j : head.counters) {
    if (plan.kinds[j] != ColumnKind::numbers) continue;
    log.warn(fmt::format(
        "{}: column {} seems to number the rows, but is read as a feature; leave it out with --ignore", file,
        quoted_cell(plan.names[j])));
  }
}

void turn_round(Log& log, Dataset& dataset, Body& body, const ReadOptions& options) {
  std::swap(dataset.samples, dataset.features);
  std::vector<std::string> unused = dataset.passed_over = column_names(body.text);
  if (!unused.empty()) dataset.notes.push_back("columns that are no samples: " + quoted_list(unused));
  for (const std::string& name : options.text_columns) {
    const std::vector<Index> found = find_name(unused, name);
    if (!found.empty()) unused.erase(unused.begin() + found.front());
  }
  if (!unused.empty()) {
    log.warn(fmt::format("{}: columns of text are taken to describe the features, and are not used: {}",
                         dataset.name, quoted_list(unused)));
  }
  dataset.metadata = std::move(body.annotations);
}

}  // namespace

Dataset read_delimited(const Context& context, LineReader& reader, const ReadOptions& options,
                       const BlockSink& take) {
  TableHead head = read_table_head(reader, options, *context.log);
  const RowNames row_names = find_row_names(head, options);
  const std::vector<bool> wanted = wanted_as_text(head.names, options);
  BodyPlan plan = plan_columns(head, wanted, row_names);
  const bool has_row_names = row_names.column >= 0;

  Dataset dataset{.name = reader.name(), .format = "csv", .is_table = true, .notes = std::move(head.notes)};
  if (head.has_header) dataset.features = names_of_numbers(plan);
  if (!options.id.empty() && !find_name(head.names, options.id).empty()) dataset.id_column = options.id;
  StoredShape shape{.rows = head.saw_all_rows ? std::ssize(head.leading_cells) : limits::samples,
                    .columns = std::ranges::count(plan.kinds, ColumnKind::numbers),
                    .column_names = dataset.features,
                    .corner = has_row_names ? head.names[row_names.column] : ""};
  if (row_names.column == head.leading_column) shape.row_names = head.leading_cells;
  dataset.samples_in_columns = plan.samples_in_columns = samples_are_columns(dataset.name, shape, options);
  if (plan.samples_in_columns && has_row_names) {
    plan.annotation_key = row_names.column;
    plan.annotation_names = wanted_rows(head, options);
  }

  warn_of_counters(*context.log, dataset.name, head, plan);
  Body body = read_body(context, reader, plan, take);
  if (body.rows == 0) {
    throw input_error("{}: the table has no rows of numbers; check the file and --samples-in", dataset.name);
  }
  // Only now is a long table known to be square, which labels that join by position cannot settle.
  shape.rows = body.rows;
  samples_are_columns(dataset.name, shape, options);

  dataset.samples = take_row_names(body, plan, row_names, has_row_names && wanted[row_names.column]);
  dataset.lines = std::move(body.lines);
  if (plan.samples_in_columns) {
    turn_round(*context.log, dataset, body, options);
  } else {
    dataset.metadata = std::move(body.text);
  }
  return dataset;
}

}  // namespace mmdkit
