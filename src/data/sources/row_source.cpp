#include "data/sources/row_source.hpp"

#include "data/sources/sparse_rows.hpp"
#include "parallel/context.hpp"

namespace mmdkit {
namespace {

void copy_listed_rows(MatrixView values, RowList rows, Range columns, MutableMatrixView out) {
  for (Index i = 0; i < std::ssize(rows); ++i)
    std::copy_n(&values(rows[i], columns.begin), columns.size(), &out(i, 0));
}

/// The root reads each rank's rows and sends them, a few megabytes at a time.
void scatter_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                  Range column_range, MutableMatrixView out) {
  const Index piece_rows = std::max<Index>(1, (Index{1} << 19) / std::max<Index>(1, column_range.size()));
  const auto lists = comm.gather(std::vector<Index>(row_list.begin(), row_list.end()));
  // The last agreement: from here on no rank may leave before its pieces have gone or come.
  Matrix piece;
  comm.all_or_none([&] { piece = Matrix(piece_rows, column_range.size()); });
  const auto bytes_of = [&](Index rows) {
    return std::as_writable_bytes(piece.values().first(rows * piece.columns()));
  };
  Transfer transfer;
  if (!comm.is_root()) {
    for (Index at = 0; at < std::ssize(row_list); at += piece_rows) {
      const Index rows = std::min(piece_rows, std::ssize(row_list) - at);
      comm.receive(transfer, bytes_of(rows), 0);
      transfer.wait();
      for (Index i = 0; i < rows; ++i)
        std::copy_n(piece.row(i).data(), piece.columns(), out.row(at + i).data());
    }
  }
  // After a failed read the pieces are still sent, since their ranks are waiting for them.
  std::exception_ptr failure;
  for (int to = 1; to < std::ssize(lists); ++to) {
    const std::span<const Index> list = lists[to];
    for (Index at = 0; at < std::ssize(list); at += piece_rows) {
      const Index rows = std::min(piece_rows, std::ssize(list) - at);
      try {
        if (!failure) source.read(list.subspan(at, rows), column_range, piece.view().row_block({0, rows}));
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      comm.send(transfer, bytes_of(rows), to);
      transfer.wait();
    }
  }
  comm.on_root([&] {
    if (failure) std::rethrow_exception(failure);
    source.read(row_list, column_range, out);
  });
}

/// Calls use(part, its rows, position of the first in the list) for each run of listed rows within one part.
/// `starts` holds the first row of each part, and then their number.
template <typename Use>
void for_each_part(std::span<const Index> starts, RowList rows, const Use& use) {
  std::vector<Index> run;
  for (Index at = 0; at < std::ssize(rows); at += std::ssize(run)) {
    const Index part = std::ranges::upper_bound(starts, rows[at]) - starts.begin() - 1;
    const Range covered{starts[part], starts[part + 1]};
    run.clear();
    for (Index i = at; i < std::ssize(rows) && covered.contains(rows[i]); ++i)
      run.push_back(rows[i] - covered.begin);
    use(part, run, at);
  }
}

}  // namespace

SourcePointer make_source(const SourceShape& shape, DenseReader read, Readers readers) {
  return std::make_shared<RowSource>(shape, std::move(read), readers);
}

std::vector<Range> runs_of(Range range, Index step) {
  std::vector<Range> runs;
  for (Index at = range.begin; at < range.end; at += step)
    runs.push_back({at, std::min(at + step, range.end)});
  return runs;
}

Range own_part(const Communicator& comm, const RowSource& source, Index count) {
  return source.root_only() ? Range{0, comm.is_root() ? count : 0} : comm.part(count);
}

int reading_threads(const Context& context, const RowSource& source, Index bytes_each) {
  if (source.readers() == Readers::main_thread) return 1;
  // Each view between the reader and the file takes a megabyte of scratch space.
  constexpr Index scratch_bytes = Index{4} << 20;
  const Index room_bytes = (context.memory_bytes - source.held_bytes()) / 4;
  return static_cast<int>(std::clamp<Index>(room_bytes / (bytes_each + scratch_bytes), 1, context.threads));
}

SourcePointer view_source(MatrixView values) {
  return make_source({values.rows, values.columns}, std::bind_front(copy_listed_rows, values),
                     Readers::any_threads);
}

SourcePointer matrix_source(Matrix values) {
  const auto owned = std::make_shared<const Matrix>(std::move(values));
  return make_source(
      {owned->rows(), owned->columns(), std::ssize(owned->values()) * Index{sizeof(double)}},
      [owned](RowList listed, Range range, MutableMatrixView out) {
        copy_listed_rows(owned->view(), listed, range, out);
      },
      Readers::any_threads);
}

SourcePointer select_rows(SourcePointer source, PackedIndices row_list) {
  SourceShape shape = source->shape();
  shape.rows = std::ssize(row_list);
  shape.held_bytes += row_list.held_bytes();
  if (is_sparse(*source)) {
    return make_sparse_source(
        shape, [source = std::move(source), chosen = std::move(row_list)](RowList rows, SparseRows& out) {
          append_rows(*source, items_at(chosen, rows), out);
        });
  }
  auto read = [source, chosen = std::move(row_list)](RowList rows, Range columns, MutableMatrixView out) {
    source->read(items_at(chosen, rows), columns, out);
  };
  return make_source(shape, std::move(read), source->readers());
}

SourcePointer stack_rows(std::vector<SourcePointer> parts) {
  SourceShape shape{.columns = parts.front()->columns()};
  std::vector<Index> starts{0};
  Readers readers = Readers::any_threads;
  for (const SourcePointer& part : parts) {
    readers = std::min(readers, part->readers());
    starts.push_back(shape.rows += part->rows());
    shape.held_bytes += part->held_bytes();
    shape.root_only = shape.root_only || part->root_only();
  }
  if (std::ranges::all_of(parts, [](const SourcePointer& part) { return is_sparse(*part); })) {
    return make_sparse_source(shape, [parts = std::move(parts), starts](RowList rows, SparseRows& out) {
      for_each_part(starts, rows,
                    [&](Index part, RowList run, Index) { append_rows(*parts[part], run, out); });
    });
  }
  auto read = [parts = std::move(parts), starts](RowList rows, Range columns, MutableMatrixView out) {
    for_each_part(starts, rows, [&](Index part, RowList run, Index at) {
      parts[part]->read(run, columns, out.row_block({at, at + std::ssize(run)}));
    });
  };
  return make_source(shape, std::move(read), readers);
}

void fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                Range column_range, MutableMatrixView out) {
  if (source.root_only() && comm.size() > 1) return scatter_rows(comm, source, row_list, column_range, out);
  comm.all_or_none([&] { source.read(row_list, column_range, out); });
}

Matrix fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list) {
  Matrix rows;
  comm.all_or_none([&] { rows = Matrix(std::ssize(row_list), source.columns()); });
  fetch_rows(comm, source, row_list, {0, source.columns()}, rows.view());
  return rows;
}

}  // namespace mmdkit
