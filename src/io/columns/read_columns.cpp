#include "io/columns/read_columns.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"
#include "kernel/line_sums.hpp"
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

  Progress progress(*context.log, "rows read", source.rows());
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

/// An input before typing: its features, which are numbers already, and then its columns of cells.
struct RawInput {
  Dataset dataset;
  CellTable text;

  [[nodiscard]] Index features() const { return dataset.values->columns(); }
};

std::optional<RawInput> read_as_cells(const Context& context, const InputSpec& input,
                                      const ReadOptions& options) {
  CellTable text;
  context.comm.on_root([&] {
    if (container_of(input.file) == Container::text && input.path.empty() &&
        options.samples_in != SamplesIn::columns)
      text = read_cell_table(input.file, options, *context.log).value_or(CellTable());
  });
  context.comm.broadcast(text);
  if (text.columns.empty()) return {};
  Dataset dataset{input.name(), "table", view_source({.rows = text.rows()})};
  dataset.notes = text.notes;
  return RawInput{std::move(dataset), std::move(text)};
}

RawInput read_raw(const Context& context, const InputSpec& input, const ReadOptions& options) {
  if (std::optional<RawInput> table = read_as_cells(context, input, options)) return std::move(*table);
  RawInput raw{read_dataset(context, input, options), {.format = {.missing_words = options.missing_words}}};
  if (raw.dataset.values->rows() == 0)
    throw input_error("{}: it holds no samples; check the file", raw.dataset.name);
  for (const TextColumn& annotation : std::exchange(raw.dataset.metadata, {})) {
    CellColumn& column = raw.text.columns.emplace_back(annotation.name);
    for (const std::string& cell : annotation.values) column.push_back(cell);
  }
  return raw;
}

CellColumn as_cells(std::span<const double> numbers) {
  CellColumn cells;
  for (const double number : numbers) cells.push_back(std::isnan(number) ? "" : fmt::format("{}", number));
  return cells;
}

/// Types one of the data set's features, whose numbers the column holds.
void type_feature(const Dataset& dataset, Index feature, std::optional<DeclaredType> type, Column& column) {
  if (const Extent extent = extent_of(column.numbers);
      std::max(-extent.low, extent.high) > largest_column_number) {
    const auto cell =
        std::ranges::find_if(column.numbers, [](double x) { return std::abs(x) > largest_column_number; });
    throw input_error(
        "{} holds {}, which is too large to compare; correct it, or list it under --na if it means missing",
        cell_place(dataset, cell - column.numbers.begin(), feature), *cell);
  }
  if (!type) {
    recognise_compact_dates(column);
  } else if (type != DeclaredType::number) {
    read_column({dataset.name, as_cells(column.numbers), {}}, type, column);
  }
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
  context.require((std::ssize(features) + std::ssize(others)) * table.rows * Index{sizeof(double)},
                  "match fewer rows or columns");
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
    rows.metadata.push_back({plans[j].name, j < raw.features()
                                                ? as_cells(table.columns[j].numbers).strings()
                                                : raw.text.columns[j - raw.features()].strings()});
  }
  if (const TextColumn* ids = id.empty() ? nullptr : find_column(rows, id)) {
    rows.samples = ids->values;
  } else if (raw.features() == 0 && plans.front().selects_rows &&
             repeated_names(rows.metadata.front().values).empty()) {
    rows.samples = rows.metadata.front().values;
  }
  return rows;
}

ColumnInput type_columns(const Context& context, const RawInput& raw, const std::string& id,
                         ColumnChoice& choice) {
  std::vector<std::string> headers = raw.dataset.features;
  headers.resize(raw.features());
  for (const CellColumn& column : raw.text.columns) headers.push_back(column.name);
  const std::vector<ColumnPlan> plans = choice.plan(raw.dataset.name, std::move(headers), *context.log);

  ColumnInput result{lay_out(context, raw, plans)};
  result.rows = row_selectors(raw, result.table, plans, id);
  std::vector<Column> columns = std::exchange(result.table.columns, {});
  std::vector<std::string> warnings(plans.size());
  std::vector<std::uint64_t> checksums(plans.size());
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(plans), [&](Index j, int) {
      if (!plans[j].takes_part) return;
      if (j < raw.features()) {
        type_feature(raw.dataset, j, plans[j].type, columns[j]);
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

}  // namespace

ColumnInput read_columns(const Context& context, const std::string& input, const ReadOptions& options,
                         ColumnChoice& choice) {
  InputSpec place;
  context.comm.on_root([&] { place = locate_input(input); });
  context.comm.broadcast(place);
  return type_columns(context, read_raw(context, place, options), options.id, choice);
}

ColumnTable numbers_as_columns(const Context& context, Dataset dataset) {
  ColumnChoice all({}, {}, {});
  return type_columns(context, {std::move(dataset)}, "", all).table;
}

}  // namespace mmdkit
