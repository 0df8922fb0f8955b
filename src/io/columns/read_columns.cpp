#include "io/columns/read_columns.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/transforms.hpp"
#include "data/sources/views.hpp"
#include "io/in_memory.hpp"
#include "parallel/resources.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// A block stays in the cache between reading and turning.
constexpr Index block_values = Index{1} << 18;
/// One cache line of each of a block's rows.
constexpr Index strip_width = 8;

void turn_strip(MatrixView block, Index strip, MutableMatrixView out) {
  for (Index j = strip * strip_width; j < std::min(block.columns, (strip + 1) * strip_width); ++j) {
    for (Index i = 0; i < block.rows; ++i) out(j, i) = block(i, j);
  }
}

/// Puts each of the source's columns in a row of `out`.
void fill_transposed(const Context& context, const RowSource& source, MutableMatrixView out) {
  const Range all_columns{0, source.columns()};
  const Index height = std::max(strip_width, block_values / source.columns());
  std::array<Matrix, 2> buffers{Matrix(height, source.columns()), Matrix(height, source.columns())};
  const auto rows_of = [&](Index b) { return intersect({b * height, (b + 1) * height}, {0, source.rows()}); };
  const auto block = [&](Index b) { return buffers[b % 2].view().row_block({0, rows_of(b).size()}); };
  Index blocks_read = 0;
  const auto read_up_to = [&](Index b) {
    if (blocks_read > b || rows_of(b).empty()) return;
    source.read(indices(rows_of(b)), all_columns, block(b));
    ++blocks_read;
  };

  LocalWork progress(context, "rows read", source.rows());
  for (Index b = 0; !rows_of(b).empty(); ++b) {
    read_up_to(b);
    parallel_for(context.threads, divide_up(source.columns(), strip_width), [&](Index strip, int thread) {
      turn_strip(block(b), strip, out.block(all_columns, rows_of(b)));
      // Only the main thread may read. It fetches the next block while the others finish this one.
      if (thread == 0) read_up_to(b + 1);
    });
    progress.update(rows_of(b).end);
  }
}

/// An input before typing: its features, which are numbers already, and then its columns of cells or the
/// caller's typed ones.
struct RawInput {
  Dataset dataset;
  CellTable text;
  std::span<const DataColumn> typed;

  [[nodiscard]] Index features() const { return dataset.values->columns(); }
};

std::optional<RawInput> read_as_cells(const Context& context, const std::string& file,
                                      const ReadOptions& options) {
  CellTable text;
  context.comm.on_root(
      [&] { text = read_cell_table(file, options, *context.log, context.threads).value_or(CellTable()); });
  context.comm.broadcast(text);
  if (text.columns.empty()) return {};
  Dataset dataset{
      .name = file, .format = "table", .values = view_source({.rows = text.rows()}), .notes = text.notes};
  return RawInput{std::move(dataset), std::move(text)};
}

CellColumn as_cells(const std::string& name, const std::vector<std::string>& values) {
  CellColumn cells(name);
  for (const std::string& value : values) cells.push_back(value);
  return cells;
}

std::vector<std::string> number_cells(std::span<const double> numbers) {
  std::vector<std::string> cells;
  std::ranges::transform(numbers, std::back_inserter(cells), number_cell);
  return cells;
}

RawInput read_raw(const Context& context, const InputSpec& input, const ReadOptions& options) {
  const CellFormat format{.missing_words = options.missing_words};
  const bool stays_upright = input.path.empty() && options.samples_in != SamplesIn::columns;
  if (stays_upright && input.container == Container::text) {
    if (std::optional<RawInput> table = read_as_cells(context, input.file, options)) return std::move(*table);
  }
  if (stays_upright && input.container == Container::memory) {
    Dataset matrix = read_in_memory(context, input.file, options, /*with_columns=*/false);
    matrix.values = mark_missing(context, matrix.values, format.missing_codes());
    return {std::move(matrix), {.format = format}, options.in_memory.at(input.file)->columns};
  }
  RawInput raw{read_dataset(context, input, options), {.format = format}};
  if (raw.dataset.values->rows() == 0)
    throw input_error("{}: it holds no samples; check the file", raw.dataset.name);
  for (const TextColumn& annotation : std::exchange(raw.dataset.metadata, {}))
    raw.text.columns.push_back(as_cells(annotation.name, annotation.values));
  return raw;
}

bool is_too_large(double number) { return std::abs(number) > largest_column_number; }

/// Types one of the data set's features, whose numbers the column holds.
void type_feature(const Dataset& dataset, Index feature, std::optional<DeclaredType> type, Column& column) {
  const auto cell = std::ranges::find_if(column.numbers, is_too_large);
  if (cell != column.numbers.end()) {
    throw input_error(
        "{} holds {}, which is too large to compare; correct it, or list it under --na if it means missing",
        cell_place(dataset, cell - column.numbers.begin(), feature), *cell);
  }
  if (!type) {
    recognise_compact_dates(column);
  } else if (type != DeclaredType::number) {
    read_column({dataset.name, as_cells("", number_cells(column.numbers)), {}}, type, column);
  }
}

/// A caller's column keeps its type unless another is declared. Only dates and amounts are found in text,
/// since pandas and R leave those unread. Returns a warning, or nothing.
std::string take_typed(const RawInput& raw, const DataColumn& source, std::optional<DeclaredType> type,
                       Column& column) {
  const CellFormat& format = raw.text.format;
  const auto* numbers = std::get_if<DataColumn::Numbers>(&source.values);
  const auto* dates = std::get_if<DataColumn::Dates>(&source.values);
  if (!type && (numbers != nullptr || dates != nullptr)) {
    const std::vector<double> codes = numbers != nullptr ? format.missing_codes() : std::vector<double>();
    std::ranges::transform(
        numbers != nullptr ? *numbers : dates->days, column.numbers.begin(),
        [&](double x) { return std::isnan(x) || std::ranges::count(codes, x) > 0 ? not_a_number : x; });
    column.type = numbers != nullptr ? AttributeType::number : AttributeType::date;
    if (std::ranges::none_of(column.numbers, is_too_large)) return {};
    type = DeclaredType::number;  // Reading its cells refuses the first, and names the row.
  }
  const CellColumn cells = as_cells("", cells_of(source));
  const auto* texts = std::get_if<DataColumn::Texts>(&source.values);
  const auto is_bare = [&](const std::string& cell) {
    return !format.is_missing(cell) && format.number(cell);
  };
  if (type || (texts != nullptr && std::ranges::none_of(*texts, is_bare)))
    return read_column({raw.dataset.name, cells, format}, type, column);
  read_words({raw.dataset.name, cells, format}, column);
  if (std::holds_alternative<DataColumn::Categories>(source.values)) column.type = AttributeType::category;
  return {};
}

std::uint64_t checksum_of(const Column& column) {
  return checksum(std::as_bytes(column.numbers),
                  checksum(to_bytes(column.name, column.levels, column.codes)));
}

/// Gives each column that is needed its name and its room, and features their values.
ColumnTable lay_out(const Context& context, const RawInput& raw, std::span<const ColumnPlan> plans) {
  std::vector<Index> features;
  std::vector<Index> others;
  for (Index j = 0; j < std::ssize(plans); ++j) {
    if (plans[j].takes_part || plans[j].selects_rows) (j < raw.features() ? features : others).push_back(j);
  }
  ColumnTable table{raw.dataset.name, raw.dataset.values->rows(), std::vector<Column>(plans.size())};
  const Index columns = std::ssize(features) + std::ssize(others);
  const Index bytes = columns * table.rows * Index{sizeof(double)};
  // A small table is read in any case, so that the refusal comes from the plan of the whole run. For a large
  // one it allows for a second like it, and for the work on both.
  if (bytes > overhead_bytes / 8)
    context.require(bytes, "use fewer rows or columns", bytes + 2 * table.rows * 64 + overhead_bytes);
  context.comm.all_or_none([&] {
    table.storage.emplace_back(std::ssize(features), table.rows);
    table.storage.emplace_back(std::ssize(others), table.rows);
    if (!context.comm.is_root() || features.empty()) return;
    fill_transposed(context, *select_columns(raw.dataset.values, features), table.storage[0].view());
  });
  context.comm.broadcast_in_place(std::as_writable_bytes(table.storage[0].values()));
  for (Index k = 0; k < std::ssize(features); ++k)
    table.columns[features[k]].numbers = table.storage[0].row(k);
  for (Index k = 0; k < std::ssize(others); ++k) table.columns[others[k]].numbers = table.storage[1].row(k);
  for (std::size_t j = 0; j < plans.size(); ++j) table.columns[j].name = plans[j].name;
  return table;
}

Dataset row_selectors(const RawInput& raw, const ColumnTable& table, std::span<const ColumnPlan> plans,
                      const std::string& id) {
  Dataset rows = raw.dataset;
  rows.values = view_source({.rows = table.rows});
  for (Index j = 0; j < std::ssize(plans); ++j) {
    if (!plans[j].selects_rows) continue;
    const Index other = j - raw.features();
    rows.metadata.push_back({plans[j].name, other < 0           ? number_cells(table.columns[j].numbers)
                                            : raw.typed.empty() ? raw.text.columns[other].strings()
                                                                : cells_of(raw.typed[other])});
  }
  if (const TextColumn* ids = id.empty() ? nullptr : find_column(rows, id)) {
    rows.samples = ids->values;
  } else if (raw.features() == 0 && raw.typed.empty() && plans.front().selects_rows &&
             repeated_names(rows.metadata.front().values).empty()) {
    rows.samples = rows.metadata.front().values;
  }
  return rows;
}

}  // namespace

ColumnInput read_columns(const Context& context, const std::string& input, const ReadOptions& options,
                         ColumnChoice& choice) {
  const RawInput raw = read_raw(context, locate_input(context.comm, input, options), options);
  std::vector<std::string> headers = raw.dataset.features;
  headers.resize(raw.features());
  for (const CellColumn& column : raw.text.columns) headers.push_back(column.name);
  for (const DataColumn& column : raw.typed) headers.push_back(column.name);
  const std::vector<ColumnPlan> plans = choice.plan(raw.dataset.name, std::move(headers), *context.log);

  ColumnInput result{lay_out(context, raw, plans)};
  result.rows = row_selectors(raw, result.table, plans, options.id);
  std::vector<Column> columns = std::exchange(result.table.columns, {});
  std::vector<std::string> warnings(plans.size());
  std::vector<std::uint64_t> checksums(plans.size());
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(plans), [&](Index j, int) {
      if (!plans[j].takes_part) return;
      if (j < raw.features()) {
        type_feature(raw.dataset, j, plans[j].type, columns[j]);
      } else if (!raw.typed.empty()) {
        warnings[j] = take_typed(raw, raw.typed[j - raw.features()], plans[j].type, columns[j]);
      } else {
        warnings[j] = read_column({raw.dataset.name, raw.text.columns[j - raw.features()], raw.text.format},
                                  plans[j].type, columns[j]);
      }
      checksums[j] = checksum_of(columns[j]);
    });
  });
  for (std::size_t j = 0; j < plans.size(); ++j) {
    if (!warnings[j].empty()) context.log->warn(warnings[j]);
    if (plans[j].takes_part) {
      result.table.columns.push_back(std::move(columns[j]));
    } else {
      result.left_out.push_back(plans[j].name);
    }
  }
  result.checksum = checksum(to_bytes(checksums));
  return result;
}

}  // namespace mmdkit
