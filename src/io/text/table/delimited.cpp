#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/cohort/roles/roles.hpp"
#include "io/limits.hpp"
#include "io/text/formats.hpp"
#include "io/text/table/known_layouts.hpp"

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
  if (head.layout != nullptr) return {std::max(leading, head.layout->key_column(head.names)), true};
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
    // Row numbers before a known layout.
    if (head.layout != nullptr && j < row_names.column && head.names[j].empty())
      plan.kinds[j] = ColumnKind::unread;
    if (plan.names[j].empty() && j != row_names.column) plan.names[j] = std::to_string(j);
  }
  return plan;
}

/// The layout that the header shows, or else the counters among the first rows.
const KnownLayout* layout_of(const TableHead& head) {
  const KnownLayout* layout = head.layout;
  for (const std::string& name : head.leading_cells) {
    if (layout == nullptr) layout = layout_with_counter(name);
  }
  return layout;
}

/// Leaves the marked columns unread, unless they name the rows or an option asks for them.
void leave_unread(BodyPlan& plan, Dataset& dataset, const std::vector<bool>& marked,
                  const std::vector<bool>& wanted, RowNames row_names) {
  for (Index j = 0; j < std::ssize(marked); ++j) {
    if (!marked[j] || wanted[j] || j == row_names.column || plan.kinds[j] == ColumnKind::blank) continue;
    plan.kinds[j] = ColumnKind::unread;
    dataset.passed_over.push_back(plan.names[j]);
  }
}

std::vector<bool> counter_columns(std::span<const std::string> names) {
  std::vector<bool> marked(names.size());
  for (std::size_t j = 0; j < names.size(); ++j) marked[j] = layout_with_counter(names[j]) != nullptr;
  return marked;
}

/// Marks the columns that no sheet names, if sheets name some columns of numbers as the samples.
std::vector<bool> unlisted_columns(const BodyPlan& plan, const ReadOptions& options) {
  if (options.positional_labels > 0 ||
      std::ranges::count(named_by_sheets(names_of_numbers(plan), options), true) == 0)
    return {};
  std::vector<bool> unlisted = named_by_sheets(plan.names, options);
  unlisted.flip();
  return unlisted;
}

void note_layout(Dataset& dataset, const KnownLayout* layout, const std::vector<std::string>& counters) {
  if (layout == nullptr && !counters.empty()) layout = layout_with_counter(counters.front());
  if (layout != nullptr) dataset.notes.push_back(layout->note());
  if (!counters.empty()) dataset.notes.push_back("left out as no features: " + quoted_list(counters));
}

/// The rows whose names the options ask for as metadata, in the file's spelling.
std::vector<std::string> wanted_rows(const TableHead& head, const ReadOptions& options) {
  std::vector<std::string> names = options.text_columns;
  const std::vector<bool> wanted = wanted_as_text(head.leading_cells, options);
  for (std::size_t row = 0; row < wanted.size(); ++row) {
    if (wanted[row]) names.push_back(head.leading_cells[row]);
  }
  return names;
}

/// Moves the row names out of the text columns. They stay there too if the options name their column.
std::vector<std::string> take_row_names(Body& body, const BodyPlan& plan, RowNames row_names, bool wanted) {
  if (row_names.column < 0) return {};
  const auto column = body.text.begin() +
                      std::count(plan.kinds.begin(), plan.kinds.begin() + row_names.column, ColumnKind::text);
  std::vector<std::string> names = column->spellings();
  if (!row_names.certain && !plan.samples_in_columns && !are_distinct_names(names)) return {};
  if (!wanted) body.text.erase(column);
  return names;
}

/// Keeps as text the columns that the file calls categories, and keys, whose digits may be more than a number
/// holds.
void keep_codes_as_text(BodyPlan& plan, const TableHead& head) {
  const Index width = std::ssize(plan.kinds);
  for (Index j = 0; j < width; ++j) {
    const bool is_key = is_near_an_end(j, width) && ends_with_id(plan.names[j]);
    if (plan.kinds[j] == ColumnKind::numbers && (is_key || std::ranges::count(head.categories, j) > 0))
      plan.kinds[j] = ColumnKind::text;
  }
}

void mark_categories(std::span<CellColumn> columns, const TableHead& head) {
  for (const std::string& name : items_at(head.names, head.categories)) {
    const auto column = std::ranges::find(columns, name, &CellColumn::name);
    if (column != columns.end()) column->type = CellType::categories;
  }
}

/// Counters at the end of a long table come too late to turn it round.
void warn_of_late_counters(Log& log, const Dataset& dataset) {
  if (!dataset.orientation_assumed || dataset.samples.empty()) return;
  const KnownLayout* layout = layout_with_counter(dataset.samples.back());
  if (layout == nullptr) return;
  log.warn(fmt::format("{}: its rows are read as samples, but end in {}, as {} do; give --samples-in columns",
                       dataset.name, quoted_cell(dataset.samples.back()), layout->name));
}

/// Some of the files that a tool writes do not hold each sample once.
void warn_of_false_samples(Log& log, const Dataset& dataset, const KnownLayout& layout,
                           const BodyPlan& plan) {
  if (!plan.has_header && std::ranges::count(plan.kinds, ColumnKind::numbers) == layout.own_columns) {
    log.warn(
        fmt::format("{}: it looks like the {} of a single sample, but each of its columns is read as one; "
                    "join the samples' files into one table, with one column and a header for each",
                    dataset.name, layout.name));
  }
  if (layout.repeats_by.empty() || find_name(dataset.passed_over, layout.repeats_by).empty() ||
      repeated_names(dataset.samples).empty())
    return;
  log.warn(
      fmt::format("{0}: it lists the samples once for each \"{1}\", so that each counts several times; "
                  "choose one with --where {1}=VALUE",
                  dataset.name, layout.repeats_by));
}

void turn_round(Log& log, Dataset& dataset, Body& body, const ReadOptions& options) {
  std::swap(dataset.samples, dataset.features);
  std::vector<std::string> unused = column_names(body.text);
  std::ranges::copy(unused, std::back_inserter(dataset.passed_over));
  if (!dataset.passed_over.empty())
    dataset.notes.push_back("columns that are no samples: " + quoted_list(dataset.passed_over));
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

Dataset read_cell_table(const Context& context, LineReader& reader, const ReadOptions& options) {
  TableHead head = read_table_head(reader, options, *context.log);
  skip_second_header(reader, head, head.notes);
  const BodyPlan plan{head.separator, head.format, head.names,
                      std::vector(head.names.size(), ColumnKind::text)};
  Body body = read_body(context, reader, plan, [](MatrixView /*no_numbers*/) {});
  std::erase_if(body.text, [](const CellColumn& column) {
    return column.name.empty() && std::ranges::all_of(column.spellings(), &std::string::empty);
  });
  if (body.text.empty() || body.rows == 0)
    throw input_error("{}: the table has no rows of data; check that the file is complete", reader.name());
  mark_categories(body.text, head);
  return {.format = "table",
          .values = view_source({.rows = body.rows}),
          .metadata = std::move(body.text),
          .cell_format = head.format,
          .notes = std::move(head.notes)};
}

Dataset read_delimited(const Context& context, LineReader& reader, const ReadOptions& options,
                       const BlockSink& take, std::string_view end_marker) {
  TableHead head = read_table_head(reader, options, *context.log);
  const RowNames row_names = find_row_names(head, options);
  const std::vector<bool> wanted = wanted_as_text(head.names, options);
  BodyPlan plan = plan_columns(head, wanted, row_names);
  plan.end_marker = end_marker;
  const bool has_row_names = row_names.column >= 0;
  const KnownLayout* layout = layout_of(head);

  Dataset dataset{.name = reader.name(), .format = "csv", .is_table = true, .notes = std::move(head.notes)};
  const std::vector<std::string> header =
      head.has_header ? names_of_numbers(plan) : std::vector<std::string>();
  if (!options.id.empty() && !find_name(head.names, options.id).empty()) dataset.id_column = options.id;
  StoredShape shape{.rows = head.saw_all_rows ? std::ssize(head.leading_cells) : limits::samples,
                    .columns = std::ranges::count(plan.kinds, ColumnKind::numbers),
                    .column_names = header,
                    .corner = has_row_names ? head.names[row_names.column] : "",
                    .rows_are_features = layout != nullptr && layout->samples_in_columns};
  if (row_names.column == head.leading_column) shape.row_names = head.leading_cells;
  dataset.samples_in_columns = plan.samples_in_columns = samples_are_columns(dataset.name, shape, options);
  dataset.orientation_assumed = !plan.samples_in_columns && options.samples_in == SamplesIn::automatic &&
                                layout == nullptr && options.sheet_ids.empty() && dataset.id_column.empty() &&
                                (name_key(shape.corner) == "id" || !is_named_like_id(shape.corner));
  // Read the other way round, a layout's annotations may be the very features.
  if (layout != nullptr && layout->samples_in_columns != plan.samples_in_columns) layout = nullptr;
  if (!plan.samples_in_columns) leave_unread(plan, dataset, counter_columns(plan.names), wanted, row_names);
  const std::vector<std::string> counters = dataset.passed_over;
  // Over samples in columns, a line of words that has a name is their metadata.
  if (!plan.samples_in_columns || head.leading_cells.front().empty())
    skip_second_header(reader, head, dataset.notes);
  if (layout != nullptr)
    leave_unread(plan, dataset, layout->other_columns(plan.names, options), wanted, row_names);
  if (!plan.samples_in_columns && !options.as_is) keep_codes_as_text(plan, head);
  if (head.has_header) dataset.features = names_of_numbers(plan);
  if (plan.samples_in_columns) plan.unlisted = unlisted_columns(plan, options);
  if (plan.samples_in_columns && has_row_names) {
    plan.annotation_key = row_names.column;
    plan.annotation_names = wanted_rows(head, options);
  }

  Body body = read_body(context, reader, plan, take);
  if (body.rows == 0) {
    throw input_error("{}: the table has no rows of numbers; check the file and --samples-in", dataset.name);
  }
  note_layout(dataset, layout, plan.samples_in_columns ? body.counters : counters);
  // Only now is a long table known to be square, which labels that join by position cannot settle.
  shape.rows = body.rows;
  samples_are_columns(dataset.name, shape, options);

  dataset.samples = take_row_names(body, plan, row_names, has_row_names && wanted[row_names.column]);
  dataset.lines = std::move(body.lines);
  if (layout != nullptr) warn_of_false_samples(*context.log, dataset, *layout, plan);
  if (plan.samples_in_columns) {
    turn_round(*context.log, dataset, body, options);
  } else {
    dataset.metadata = std::move(body.text);
    mark_categories(dataset.metadata, head);
    if (!dataset.samples.empty()) dataset.names_column = head.names[row_names.column];
    dataset.cell_format = plan.format;
    warn_of_late_counters(*context.log, dataset);
  }
  return dataset;
}

}  // namespace mmdkit
