#include "data/sources/sparse_rows.hpp"

namespace mmdkit {
namespace {

/// So many rows stay in the cache even if they are full.
Index rows_in_batch(Index columns) { return divide_up(Index{1} << 17, std::max<Index>(1, columns)); }

void read_with_zeros(const std::shared_ptr<const SparseReader>& read, Index step, RowList rows, Range columns,
                     MutableMatrixView out) {
  SparseRows batch;
  for (Index first = 0; first < std::ssize(rows); first += step) {
    batch.clear();
    (*read)(rows.subspan(first, std::min(step, std::ssize(rows) - first)), batch);
    for (Index i = 0; i < batch.rows(); ++i) {
      double* const row = out.row(first + i).data();
      std::fill_n(row, columns.size(), 0.0);
      for (Index at = batch.starts[i]; at < batch.starts[i + 1]; ++at) {
        if (columns.contains(batch.columns[at])) row[batch.columns[at] - columns.begin] = batch.values[at];
      }
    }
  }
}

void sort_last_row(SparseRows& rows) {
  const Index first = rows.starts.back();
  std::vector<std::pair<std::int32_t, double>> entries;
  for (Index at = first; at < std::ssize(rows.values); ++at)
    entries.emplace_back(rows.columns[at], rows.values[at]);
  std::ranges::stable_sort(entries, {}, &std::pair<std::int32_t, double>::first);
  rows.columns.resize(first);
  rows.values.resize(first);
  for (const auto& [column, value] : entries) {
    if (std::ssize(rows.columns) > first && rows.columns.back() == column) {
      rows.values.back() += value;
    } else {
      rows.add(column, value);
    }
  }
}

}  // namespace

void SparseRows::end_row() {
  if (std::ssize(values) == starts.back()) add(0, 0.0);
  if (std::adjacent_find(columns.begin() + starts.back(), columns.end(), std::greater_equal()) !=
      columns.end())
    sort_last_row(*this);
  starts.push_back(std::ssize(values));
}

void SparseRows::clear() {
  starts.resize(1);
  columns.clear();
  values.clear();
}

SourcePointer make_sparse_source(const SourceShape& shape, SparseReader read) {
  // The reader may own the entries, which must not be copied.
  const auto owned = std::make_shared<const SparseReader>(std::move(read));
  return std::make_shared<RowSource>(
      shape, std::bind_front(read_with_zeros, owned, rows_in_batch(shape.columns)), Readers::main_thread,
      [owned](RowList rows, SparseRows& out) { (*owned)(rows, out); });
}

SourcePointer sparse_matrix_source(SparseRows rows, Index columns) {
  const SourceShape shape{rows.rows(), columns, rows.bytes()};
  return make_sparse_source(shape, [all = std::move(rows)](RowList listed, SparseRows& out) {
    for (const Index row : listed) {
      const Range entries{all.starts[row], all.starts[row + 1]};
      out.columns.insert(out.columns.end(), all.columns.begin() + entries.begin,
                         all.columns.begin() + entries.end);
      out.values.insert(out.values.end(), all.values.begin() + entries.begin,
                        all.values.begin() + entries.end);
      out.starts.push_back(std::ssize(out.values));
    }
  });
}

SourcePointer relayed_source(const RowSource& model, Readers readers,
                             const std::function<void(const Reading&)>& relay) {
  if (is_sparse(model)) {
    return make_sparse_source(model.shape(), [relay](RowList rows, SparseRows& out) {
      relay([&](const RowSource& source) { append_rows(source, rows, out); });
    });
  }
  const auto read = [relay](RowList rows, Range columns, MutableMatrixView out) {
    relay([&](const RowSource& source) { source.read(rows, columns, out); });
  };
  return make_source(model.shape(), read, readers);
}

void append_rows(const RowSource& source, RowList rows, SparseRows& out) {
  if (rows.empty()) return;
  if (is_sparse(source)) return source.sparse_reader()(rows, out);
  Matrix batch(std::min(rows_in_batch(source.columns()), std::ssize(rows)), source.columns());
  for (Index first = 0; first < std::ssize(rows); first += batch.rows()) {
    const Index count = std::min(batch.rows(), std::ssize(rows) - first);
    source.read(rows.subspan(first, count), {0, batch.columns()}, batch.view().row_block({0, count}));
    for (Index i = 0; i < count; ++i) {
      out.add_chosen(batch.columns(),
                     [&](Index j) { return std::pair(batch(i, j) != 0.0 ? j : -1, batch(i, j)); });
      out.end_row();
    }
  }
}

}  // namespace mmdkit
