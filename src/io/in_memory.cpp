#include "io/in_memory.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/naming.hpp"
#include "data/columns/dates.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/scan.hpp"
#include "data/sources/views.hpp"
#include "io/array/dense_source.hpp"
#include "io/array/sparse_source.hpp"
#include "io/binary/description.hpp"
#include "io/reader.hpp"

namespace mmdkit {
namespace {

/// NaNs differ in their bits, as R's NA does, and those would reach the checksums.
double plain_value(double value) { return std::isnan(value) ? not_a_number : value; }

/// Copies some columns of the listed rows to `out`.
void read_dense(const DenseMatrix& matrix, RowList rows, Range columns, MutableMatrixView out) {
  // Unless rows are runs, a few columns at a time leave no cache line half used.
  const Index strip = matrix.column_step == 1 ? columns.size() : 8;
  const auto read = [&](const auto* values) {
    for (Index first = columns.begin; first < columns.end; first += strip) {
      const Index end = std::min(first + strip, columns.end);
      for (Index i = 0; i < std::ssize(rows); ++i) {
        const auto* const row = values + rows[i] * matrix.row_step;
        for (Index j = first; j < end; ++j)
          out(i, j - columns.begin) = plain_value(static_cast<double>(row[j * matrix.column_step]));
      }
    }
  };
  std::visit(read, matrix.values);
}

/// The source of blocks of one height, side by side.
SourcePointer block_source(std::vector<DenseMatrix> blocks) {
  std::vector<Index> starts{0};
  for (const DenseMatrix& block : blocks) starts.push_back(starts.back() + block.columns);
  const SourceShape shape{blocks.front().rows, starts.back()};
  auto read = [blocks = std::move(blocks), starts](RowList rows, Range columns, MutableMatrixView out) {
    // So many rows of `out` stay in the cache from one narrow block to the next.
    constexpr Index band_rows = 120;
    for (const Range band : runs_of({0, std::ssize(rows)}, band_rows)) {
      for_each_overlap(starts, columns, [&](Index block, Range from, Range to) {
        read_dense(blocks[block], rows.subspan(band.begin, band.size()), from, out.block(band, to));
      });
    }
  };
  return make_source(shape, std::move(read), Readers::any_threads);
}

ShownMatrix shown_blocks(std::vector<DenseMatrix> blocks) {
  const SourcePointer values = block_source(std::move(blocks));
  return {values->rows(), values->columns(),
          [=](bool turned) { return turned ? transpose(values) : values; }};
}

template <typename T>
class CallersVector final : public StoredArray {
 public:
  CallersVector(const T* values, Index size) : StoredArray({size, 1}), values_(values) {}

  void read(Range rows, Range /*columns*/, MutableMatrixView out) const override {
    for (Index i = 0; i < rows.size(); ++i)
      out(i, 0) = plain_value(static_cast<double>(values_[rows.begin + i]));
  }

 private:
  const T* values_;
};

/// Each row counts as a chunk, so that a band of them is asked for at once.
class CallersStream final : public StoredArray {
 public:
  explicit CallersStream(const StreamedMatrix& matrix)
      : StoredArray({.rows = matrix.rows,
                     .columns = matrix.columns,
                     .chunk_rows = 1,
                     .chunk_columns = matrix.columns}),
        read_(matrix.read) {}

  void read(Range rows, Range columns, MutableMatrixView out) const override {
    Matrix whole(rows.size(), layout().columns);
    read_(rows.begin, rows.size(), whole.view().data);
    for (Index i = 0; i < rows.size(); ++i)
      std::ranges::transform(whole.row(i).subspan(columns.begin, columns.size()), out.row(i).begin(),
                             plain_value);
  }

 private:
  decltype(StreamedMatrix::read) read_;
};

template <typename... T>
ArrayPointer callers_vector(const std::variant<const T*...>& pointer, Index size) {
  return std::visit([&](const auto* values) { return ArrayPointer(new CallersVector(values, size)); },
                    pointer);
}

template <typename... T>
void require_pointer(const std::string& name, const char* member, const std::variant<T...>& pointer) {
  if (std::visit([](const auto* items) { return items != nullptr; }, pointer)) return;
  throw input_error("{}.{} is a null pointer; point it to the {}", name, member, member);
}

void require_shape(const std::string& name, Index rows, Index columns) {
  if (rows < 1 || columns < 1)
    throw input_error("{} is {} x {}; give a matrix with one sample in each row", name, rows, columns);
  require_within_limits(name, rows, columns);
}

SparseLines sparse_lines(const std::string& name, const SparseMatrix& matrix) {
  const bool by_rows = matrix.layout == SparseMatrix::Layout::csr;
  const Index lines = by_rows ? matrix.rows : matrix.columns;
  require_pointer(name, "starts", matrix.starts);
  std::vector<Index> starts = std::visit(
      [&](const auto* items) { return std::vector<Index>(items, items + lines + 1); }, matrix.starts);
  // The last start is all that tells how long the other vectors are.
  if (starts.front() != 0 || !std::ranges::is_sorted(starts))
    throw input_error(
        "{}.starts does not ascend from 0; give where each line's entries start, then their number", name);
  const Index entries = starts.back();
  if (entries > 0) {
    require_pointer(name, "indices", matrix.indices);
    require_pointer(name, "values", matrix.values);
  }
  return {name, by_rows ? matrix.columns : matrix.rows, std::move(starts),
          callers_vector(matrix.indices, entries), callers_vector(matrix.values, entries)};
}

/// Checks the matrix as far as is needed to read it safely. A table has none.
std::optional<ShownMatrix> shown_matrix(const Context& context, const std::string& name, const Data& data) {
  if (const auto* dense = std::get_if<DenseMatrix>(&data.matrix)) {
    require_shape(name, dense->rows, dense->columns);
    require_pointer(name, "values", dense->values);
    return shown_blocks({*dense});
  }
  if (const auto* streamed = std::get_if<StreamedMatrix>(&data.matrix)) {
    require_shape(name, streamed->rows, streamed->columns);
    return ShownMatrix{streamed->rows, streamed->columns, [=](bool turned) {
                         return dense_source(name, std::make_unique<CallersStream>(*streamed), turned,
                                             context.memory_bytes);
                       }};
  }
  const auto* sparse = std::get_if<SparseMatrix>(&data.matrix);
  if (sparse == nullptr) return {};
  require_shape(name, sparse->rows, sparse->columns);
  return ShownMatrix{sparse->rows, sparse->columns, [=](bool turned) {
                       return sparse_source(context, sparse_lines(name, *sparse),
                                            turned != (sparse->layout == SparseMatrix::Layout::csc));
                     }};
}

/// A column of numbers, as a matrix.
std::optional<DenseMatrix> numbers_in(const DataColumn& column) {
  if (const auto* numbers = std::get_if<DataColumn::Numbers>(&column.values))
    return DenseMatrix{numbers->data(), std::ssize(*numbers), 1};
  if (const auto* lent = std::get_if<DataColumn::Borrowed>(&column.values))
    return DenseMatrix{lent->values, lent->rows, 1, lent->step};
  return {};
}

Index table_rows(const std::string& name, const Data& data) {
  const Index rows = data.columns.empty() ? 0 : length_of(data.columns.front());
  require_shape(name, rows, std::ssize(data.columns));
  return rows;
}

void require_utf8(const std::string& place, std::span<const std::string> texts) {
  Decoder decoder("");
  for (const std::string& text : texts) {
    decoder.decode(text);
    if (decoder.fault().empty()) continue;
    throw input_error("{} holds {}, in which {}; convert the text to UTF-8", place, quoted_cell(text),
                      decoder.fault());
  }
}

void check_cells(const std::string& name, std::span<const DataColumn> columns, Index rows) {
  for (const DataColumn& column : columns) {
    const std::string place = fmt::format("{}: column {}", name, quoted_cell(column.name));
    if (length_of(column) != rows)
      throw input_error("{} has {} for {}; give one for each", place, count_of(length_of(column), "value"),
                        count_of(rows, "row"));
    require_utf8(name, {&column.name, 1});
    if (const auto* lent = std::get_if<DataColumn::Borrowed>(&column.values)) {
      require_pointer(place, "values", lent->values);
    } else if (const auto* texts = std::get_if<DataColumn::Texts>(&column.values)) {
      require_utf8(place, *texts);
    } else if (const auto* categories = std::get_if<DataColumn::Categories>(&column.values)) {
      require_utf8(place, categories->levels);
      for (const Index code : categories->codes) {
        if (code >= -1 && code < std::ssize(categories->levels)) continue;
        throw input_error("{} has the code {}, but {}; count them from 0, and give -1 for a missing cell",
                          place, code, count_of(std::ssize(categories->levels), "level"));
      }
    } else if (const auto* dates = std::get_if<DataColumn::Dates>(&column.values)) {
      for (const double days : dates->days) {
        if (std::isnan(days) || (days >= first_iso_day && days < last_iso_day + 1)) continue;
        throw input_error("{} holds {}, which is no date of the years 0 to 9999; give days since 1970", place,
                          days);
      }
    }
  }
}

void check_columns(const std::string& name, const Data& data, Index rows) {
  require_all_or_no_names(name + ".samples", data.samples, rows, "row");
  check_cells(name, data.columns, rows);
}

Annotation column_annotation(const std::string& name, const DataColumn& column) {
  return {name, [&column](SomeRows /*whole*/) { return cells_of(column); }};
}

/// Gives each column its role. A table's numbers are features unless the options name them.
void add_columns(const Data& data, const ReadOptions& options, Description& description) {
  std::vector<std::string> names;
  for (const DataColumn& column : data.columns)
    names.push_back(column.name.empty() && !options.keeps_cells ? std::to_string(names.size()) : column.name);
  std::vector<bool> wanted = wanted_as_text(names, options);
  for (const Index j : find_name(names, options.id)) wanted[j] = true;

  std::vector<DenseMatrix> features;
  for (std::size_t j = 0; j < names.size(); ++j) {
    const std::optional<DenseMatrix> numbers = numbers_in(data.columns[j]);
    if (numbers && description.is_table && !wanted[j] && !options.keeps_cells) {
      features.push_back(*numbers);
      description.columns.names.push_back(names[j]);
    } else {
      description.rows.annotations.push_back(column_annotation(names[j], data.columns[j]));
    }
  }
  if (!features.empty()) description.matrix = shown_blocks(std::move(features));
}

const Data& data_called(const std::string& name, const ReadOptions& options) {
  return *options.in_memory.at(name);
}

/// The checksum of all that the data hold, as they are stored.
std::uint64_t checksum_of(const std::string& name, const Data& data) {
  std::uint64_t sum = checksum(to_bytes(data.samples, data.features));
  const auto add = [&](const auto& items) { sum = checksum(std::as_bytes(std::span(items)), sum); };
  for (const DataColumn& column : data.columns) {
    check_cells(name, {&column, 1}, length_of(column));
    const CellColumn cells = cells_of(column);
    add(to_bytes(cells.name, cells.type));
    for (Index row = 0; row < cells.size(); ++row)
      cells.is_numeric() ? add(std::array{cells.number(row)}) : add(cells[row]);
  }
  const std::optional<ShownMatrix> matrix = shown_matrix(Context(), name, data);
  if (!matrix) return sum;
  add(to_bytes(matrix->rows, matrix->columns));
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.matrix)) {
    const std::vector<Index> starts = sparse_lines(name, *sparse).starts;
    const auto add_entries = [&](const auto* items) { add(std::span(items, starts.back())); };
    add(to_bytes(sparse->layout, starts));
    std::visit(add_entries, sparse->indices);
    std::visit(add_entries, sparse->values);
    return sum;
  }
  visit_rows({}, *matrix->open(false), [&](const StoredRow& row) { add(row.values); });
  return sum;
}

}  // namespace

void require_same_on_all_ranks(const Communicator& comm, const ReadOptions& options) {
  if (comm.size() == 1) return;
  std::vector<std::string> names;
  for (const auto& entry : options.in_memory) {
    if (!options.distributed.contains(entry.first)) names.push_back(entry.first);
  }
  comm.broadcast(names);
  for (const std::string& name : names) {
    std::optional<std::uint64_t> own;
    comm.all_or_none([&] {
      if (options.in_memory.contains(name)) own = checksum_of(name, data_called(name, options));
    });
    const auto sums = comm.all_gather(own);
    const auto other = std::ranges::find_if(sums, [&](const auto& sum) { return sum != sums.front(); });
    if (other == sums.end()) continue;
    throw input_error("{} differs between ranks 0 and {}; give every rank the whole sample", name,
                      other - sums.begin());
  }
}

Dataset read_in_memory(const Context& context, const std::string& name, const ReadOptions& options) {
  Dataset dataset;
  context.comm.all_or_none([&] {
    const Data& data = data_called(name, options);
    const std::optional<ShownMatrix> matrix = shown_matrix(context, name, data);
    const Index rows = matrix ? matrix->rows : table_rows(name, data);
    const ShownMatrix no_features{rows, 0, [=](bool /*turned*/) { return view_source({.rows = rows}); }};
    Description description{.format = "memory",
                            .matrix = matrix.value_or(no_features),
                            .samples_in = SamplesIn::rows,
                            .rows = {data.samples},
                            .columns = {data.features},
                            .is_table = !matrix,
                            .content = data.layer.empty() ? Content::unknown : Content::profiles};
    require_all_or_no_names(name + ".features", data.features, description.matrix.columns, "column");
    check_columns(name, data, rows);
    check_cells(name, data.feature_columns, description.matrix.columns);
    for (const DataColumn& column : data.feature_columns)
      description.columns.annotations.push_back(column_annotation(column.name, column));
    add_columns(data, options, description);
    dataset = to_dataset(name, std::move(description), options, context.memory_bytes);
    dataset.in_memory = &data;
  });
  return dataset;
}

Sheet sheet_in_memory(const std::string& name, const ReadOptions& options) {
  const Data& data = data_called(name, options);
  if (!std::holds_alternative<std::monostate>(data.matrix) || data.columns.empty())
    throw input_error("{} is a sheet; give it columns, and no matrix", name);
  check_columns(name, data, table_rows(name, data));
  Sheet sheet{
      .name = name, .by_position = data.samples.empty() && data.columns.size() == 1, .in_memory = &data};
  if (!data.samples.empty()) sheet.columns.emplace_back(data.samples_name, data.samples);
  std::ranges::transform(data.columns, std::back_inserter(sheet.columns), cells_of);
  return sheet;
}

std::vector<std::string> list_in_memory(const std::string& name, const ReadOptions& options) {
  const Data& data = data_called(name, options);
  if (!data.columns.empty())
    check_cells(name, std::span(data.columns).first(1), length_of(data.columns.front()));
  std::vector<std::string> names = data.features.empty() && !data.columns.empty()
                                       ? cells_of(data.columns.front()).spellings()
                                       : data.features;
  if (names.empty())
    throw input_error("{}: it lists no names; give them as its features, or as its first column", name);
  return names;
}

void require_all_or_no_names(const std::string& what, std::span<const std::string> names, Index wanted,
                             std::string_view noun) {
  require_utf8(what, names);
  if (names.empty() || std::ssize(names) == wanted) return;
  throw input_error("{} has {} for {}; give one for each, or none", what, count_of(std::ssize(names), "name"),
                    count_of(wanted, noun));
}

}  // namespace mmdkit
