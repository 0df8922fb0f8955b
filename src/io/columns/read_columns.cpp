#include "io/columns/read_columns.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/summary_rows.hpp"
#include "data/sources/views.hpp"
#include "parallel/resources.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// A block stays in the cache between reading and turning.
constexpr Index block_values = Index{1} << 18;
/// A strip is one cache line of each of a block's rows.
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

CellColumn feature_cells(const Column& column) {
  return {column.name, std::make_shared<std::vector<double>>(column.numbers.begin(), column.numbers.end())};
}

bool is_too_large(double number) { return std::abs(number) > largest_column_number; }

/// Types one of the data set's features, whose numbers the column holds.
void type_feature(const Dataset& dataset, Index feature, std::optional<DeclaredType> type, bool keeps_strays,
                  Column& column) {
  const auto cell = std::ranges::find_if(column.numbers, is_too_large);
  if (keeps_strays) {
    std::replace_if(cell, column.numbers.end(), is_too_large, HUGE_VAL);
  } else if (cell != column.numbers.end()) {
    throw input_error(
        "{} holds {}, which is too large to compare; correct it, or list it under --na if it means missing",
        cell_place(dataset, cell - column.numbers.begin(), feature), *cell);
  }
  if (!type) {
    recognise_compact_dates(column);
  } else if (type != DeclaredType::number) {
    read_column({dataset.name, feature_cells(column), {}, false, keeps_strays}, type, column);
  }
}

std::uint64_t checksum_of(const Column& column) {
  return checksum(std::as_bytes(column.numbers),
                  checksum(to_bytes(column.name, column.levels, column.codes)));
}

/// Gives each column that is needed its name and its room, and features their values.
ColumnTable lay_out(const Context& context, const Dataset& dataset, std::span<const ColumnPlan> plans) {
  std::vector<Index> features;
  std::vector<Index> others;
  for (Index j = 0; j < std::ssize(plans); ++j) {
    if (plans[j].takes_part || plans[j].selects_rows)
      (j < dataset.values->columns() ? features : others).push_back(j);
  }
  ColumnTable table{dataset.name, dataset.values->rows(), std::vector<Column>(plans.size())};
  const Index columns = std::ssize(features) + std::ssize(others);
  const Index bytes = columns * table.rows * Index{sizeof(double)};
  // A small table is read in any case, so that the refusal comes from the command's plan. For a large
  // one it allows for a second like it, and for the work on both.
  if (bytes > overhead_bytes / 8)
    context.require(bytes, "use fewer rows or columns", bytes + 2 * table.rows * 64 + overhead_bytes);
  context.comm.all_or_none([&] {
    table.storage.emplace_back(std::ssize(features), table.rows);
    table.storage.emplace_back(std::ssize(others), table.rows);
    if (!context.comm.is_root() || features.empty()) return;
    fill_transposed(context, *select_columns(dataset.values, features), table.storage[0].view());
  });
  context.comm.broadcast_in_place(std::as_writable_bytes(table.storage[0].values()));
  for (Index k = 0; k < std::ssize(features); ++k)
    table.columns[features[k]].numbers = table.storage[0].row(k);
  for (Index k = 0; k < std::ssize(others); ++k) table.columns[others[k]].numbers = table.storage[1].row(k);
  for (std::size_t j = 0; j < plans.size(); ++j) table.columns[j].name = plans[j].name;
  return table;
}

/// Leaves a data set with what is needed to select its rows. `selectors` are the columns that can.
Dataset row_selectors(Dataset rows, std::vector<CellColumn> selectors, bool first_may_be_ids,
                      const std::string& id) {
  rows.values = view_source({.rows = rows.values->rows()});
  rows.metadata = std::move(selectors);
  if (const CellColumn* ids = id.empty() ? nullptr : find_column(rows, id)) {
    rows.samples = ids->spellings();
  } else if (first_may_be_ids && !has_repeats(rows.metadata.front())) {
    rows.samples = rows.metadata.front().spellings();
  }
  return rows;
}

}  // namespace

ColumnInput read_columns(const Context& context, const std::string& input, const ReadOptions& options,
                         ColumnChoice& choice, const TableExtras& extras) {
  const InputSpec spec = locate_input(context.comm, input, options);
  ReadOptions as_cells = options;
  as_cells.keeps_cells = options.samples_in != SamplesIn::columns;
  Dataset dataset = read_dataset(context, spec, as_cells);
  if (dataset.values->rows() == 0) throw input_error("{}: it holds no samples; check the file", dataset.name);
  drop_summary_rows(context, dataset, options);
  dataset.cell_format.missing_words = options.missing_words;
  const bool keeps_types = as_cells.keeps_cells && spec.container == Container::memory;
  const Index features = dataset.values->columns();
  std::vector<std::string> headers = dataset.features;
  headers.resize(features);
  std::ranges::move(column_names(dataset.metadata), std::back_inserter(headers));
  const std::vector<ColumnPlan> plans = choice.plan(dataset.name, std::move(headers), *context.log);

  ColumnInput result{lay_out(context, dataset, plans)};
  std::vector<Column> columns = std::exchange(result.table.columns, {});
  std::vector<CellColumn> selectors;
  for (Index j = 0; j < std::ssize(plans); ++j) {
    const auto add_to = [&](std::vector<CellColumn>& list) {
      list.emplace_back(j < features ? feature_cells(columns[j]) : dataset.metadata[j - features]).name =
          plans[j].name;
    };
    if (plans[j].selects_rows) add_to(selectors);
    if (extras.cells && (j >= features || !columns[j].numbers.empty())) add_to(result.table.cells);
  }
  std::vector<std::string> warnings(plans.size());
  std::vector<std::uint64_t> checksums(plans.size());
  context.comm.all_or_none([&] {
    parallel_for(context.threads, std::ssize(plans), [&](Index j, int) {
      if (!plans[j].takes_part) return;
      if (j < features) {
        type_feature(dataset, j, plans[j].type, extras.strays, columns[j]);
      } else {
        const ColumnCells cells{dataset.name, dataset.metadata[j - features], dataset.cell_format,
                                keeps_types || (dataset.format == "table" &&
                                                dataset.metadata[j - features].type == CellType::categories),
                                extras.strays};
        warnings[j] = read_column(cells, plans[j].type, columns[j]);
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
  const bool first_may_be_ids = features == 0 && !keeps_types && plans.front().selects_rows;
  result.rows = row_selectors(std::move(dataset), std::move(selectors), first_may_be_ids, options.id);
  if (const CellColumn* ids = options.id.empty() ? nullptr : find_column(result.rows, options.id))
    result.table.ids = *ids;
  return result;
}

}  // namespace mmdkit
