#include "data/sources/views.hpp"

#include "data/sources/scan.hpp"
#include "data/sources/sparse_rows.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Scratch space for this many values stays in the cache.
constexpr Index scratch_values = Index{1} << 17;

/// Reads the rows a few at a time, and calls use(values, position of the first in the list).
template <typename Use>
void read_in_batches(const RowSource& source, RowList rows, Range columns, Index at_least, Use use) {
  const Index count = std::ssize(rows);
  const Index batch = std::max(at_least, scratch_values / columns.size());
  Matrix scratch(std::min(batch, count), columns.size());
  for (Index at = 0; at < count; at += batch) {
    const MutableMatrixView values = scratch.view().row_block({0, std::min(batch, count - at)});
    source.read(rows.subspan(at, values.rows), columns, values);
    use(values, at);
  }
}

/// The span of the listed rows from `first` on that lie close enough to share cache lines. Sets `end`.
Range nearby_rows(RowList rows, Index first, Index& end) {
  constexpr Index widest = 64;
  Range near{rows[first], rows[first] + 1};
  for (end = first + 1; end < std::ssize(rows); ++end) {
    if (!Range{near.begin, near.begin + widest}.contains(rows[end])) break;
    near.end = std::max(near.end, rows[end] + 1);
  }
  return near;
}

/// Calls work(i) for each row of a block. Threads take runs of rows that are worth a hand-over.
template <typename Work>
void for_each_row(int threads, Index rows, Index columns, Work work) {
  const Index run = divide_up(8192, columns);
  parallel_for(threads, divide_up(rows, run), [&](Index item, int /*thread*/) {
    for (Index i = item * run; i < std::min(rows, (item + 1) * run); ++i) work(i);
  });
}

/// `places` holds each column's position in the result, or -1.
SourcePointer select_sparse_columns(const SourceShape& shape, const SourcePointer& source,
                                    const std::vector<std::int32_t>& places) {
  const Index step = divide_up(scratch_values, source->columns());
  return make_sparse_source(shape, [=](RowList rows, SparseRows& out) {
    SparseRows whole;
    for (Index first = 0; first < std::ssize(rows); first += step) {
      whole.clear();
      append_rows(*source, rows.subspan(first, std::min(step, std::ssize(rows) - first)), whole);
      for (Index i = 0; i < whole.rows(); ++i) {
        const Index start = whole.starts[i];
        out.add_chosen(whole.starts[i + 1] - start, [&](Index k) {
          return std::pair(places[whole.columns[start + k]], whole.values[start + k]);
        });
        out.end_row();
      }
    }
  });
}

/// Null once the copy has outgrown the room.
SourcePointer sparse_copy(const Context& context, const RowSource& source, Index room_bytes) {
  const Index step = divide_up(8 * scratch_values, source.columns());
  std::vector<SourcePointer> pieces;
  SparseRows piece;
  LocalWork progress(context, "rows read", source.rows());
  for (const Range run : runs_of({0, source.rows()}, step)) {
    progress.update(run.begin);
    piece.clear();
    append_rows(source, indices(run), piece);
    room_bytes -= piece.bytes();
    if (room_bytes < 0) return nullptr;
    pieces.push_back(sparse_matrix_source(piece, source.columns()));
  }
  return pieces.empty() ? nullptr : stack_rows(std::move(pieces));
}

/// Null if the copy would not fit into the room.
SourcePointer dense_copy(Context alone, const RowSource& source, Index room_bytes) {
  if (source.rows() * source.columns() > room_bytes / Index{sizeof(double)}) return nullptr;
  alone.comm = {};
  return matrix_source(copy_rows(alone, source, indices({0, source.rows()})));
}

}  // namespace

SourcePointer select_columns(SourcePointer source, std::vector<Index> column_list) {
  if (column_list == indices({0, source->columns()})) return source;
  SourceShape shape = source->shape();
  shape.columns = std::ssize(column_list);
  if (is_sparse(*source)) {
    std::vector<std::int32_t> places(source->columns(), -1);
    for (Index j = 0; j < shape.columns; ++j) places[column_list[j]] = static_cast<std::int32_t>(j);
    const bool none_repeats = source->columns() - std::ranges::count(places, -1) == shape.columns;
    if (none_repeats) return select_sparse_columns(shape, source, places);
  }
  auto read = [source, chosen = std::move(column_list)](RowList rows, Range columns, MutableMatrixView out) {
    const auto wanted = std::span(chosen).subspan(columns.begin, columns.size());
    const Range covering{std::ranges::min(wanted), std::ranges::max(wanted) + 1};
    read_in_batches(*source, rows, covering, 1, [&](MutableMatrixView values, Index at) {
      for (Index i = 0; i < values.rows; ++i) {
        for (Index j = 0; j < columns.size(); ++j) out(at + i, j) = values(i, wanted[j] - covering.begin);
      }
    });
  };
  return make_source(shape, std::move(read), source->readers());
}

SourcePointer join_columns(std::vector<SourcePointer> parts) {
  SourceShape shape{parts.front()->rows()};
  std::vector<Index> starts{0};
  for (const SourcePointer& part : parts) {
    starts.push_back(shape.columns += part->columns());
    shape.held_bytes += part->held_bytes();
    shape.root_only = shape.root_only || part->root_only();
  }
  auto read = [parts = std::move(parts), starts](RowList rows, Range columns, MutableMatrixView out) {
    for_each_overlap(starts, columns, [&](Index part, Range from, Range to) {
      parts[part]->read(rows, from, out.block({0, out.rows}, to));
    });
  };
  return make_source(shape, std::move(read));
}

SourcePointer transpose(const SourcePointer& source) {
  SourceShape shape = source->shape();
  std::swap(shape.rows, shape.columns);
  const auto read = [=](RowList rows, Range columns, MutableMatrixView out) {
    const std::vector<Index> stored_rows = indices(columns);
    for (Index first = 0, end = 0; first < std::ssize(rows); first = end) {
      const Range near = nearby_rows(rows, first, end);
      read_in_batches(*source, stored_rows, near, 1, [&](MutableMatrixView values, Index at) {
        for (Index i = first; i < end; ++i) {
          for (Index j = 0; j < values.rows; ++j) out(i, at + j) = values(j, rows[i] - near.begin);
        }
      });
    }
  };
  return make_source(shape, read, source->readers());
}

SourcePointer indicator_source(std::vector<Index> codes, Index levels) {
  const SourceShape shape{std::ssize(codes), levels, std::ssize(codes) * Index{sizeof(Index)}};
  return make_source(shape, [codes = std::move(codes)](RowList rows, Range columns, MutableMatrixView out) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const Index code = codes[rows[i]];
      std::fill_n(out.row(i).data(), columns.size(), code < 0 ? not_a_number : 0.0);
      if (columns.contains(code)) out(i, code - columns.begin) = 1.0;
    }
  });
}

SourcePointer map_entries(const SourcePointer& source, int threads, const EntryMap& map) {
  const auto read = [=](RowList rows, Range columns, MutableMatrixView out) {
    source->read(rows, columns, out);
    for_each_row(threads, std::ssize(rows), columns.size(),
                 [&](Index i) { map(out.row(i).first(columns.size()), columns.begin); });
  };
  return make_source(source->shape(), read, source->readers());
}

SourcePointer map_rows(const SourcePointer& source, int threads, const RowMap& map) {
  const auto read = [=](RowList rows, Range columns, MutableMatrixView out) {
    read_in_batches(*source, rows, {0, source->columns()}, threads, [&](MutableMatrixView values, Index at) {
      for_each_row(threads, values.rows, values.columns, [&](Index i) {
        map(values.row(i));
        std::copy_n(&values(i, columns.begin), columns.size(), out.row(at + i).data());
      });
    });
  };
  return spilled_rows(make_source(source->shape(), read));
}

SourcePointer map_stored_entries(const SourcePointer& source, int threads, const RowMap& map) {
  if (!is_sparse(*source)) return map_rows(source, threads, map);
  return make_sparse_source(source->shape(), [=](RowList rows, SparseRows& out) {
    const Index first = out.rows();
    append_rows(*source, rows, out);
    const Index mean_entries = divide_up(out.starts.back() - out.starts[first], std::ssize(rows));
    for_each_row(threads, std::ssize(rows), mean_entries, [&](Index i) { map(out.values_of(first + i)); });
  });
}

SourcePointer serve_from_root(const Communicator& comm, SourcePointer source) {
  if (comm.size() == 1) return source;
  const SourceShape own = source ? source->shape() : SourceShape();
  const SourceShape shape{comm.max(own.rows), comm.max(own.columns), comm.max(own.held_bytes), true};
  if (comm.any(source && is_sparse(*source))) {
    return make_sparse_source(shape,
                              [source](RowList rows, SparseRows& out) { append_rows(*source, rows, out); });
  }
  return make_source(shape, std::bind_front(&RowSource::read, std::move(source)));
}

SourcePointer keep_if_small(const Context& context, SourcePointer source) {
  if (context.comm.size() > 1 && !source->root_only()) return source;
  const Index room_bytes = (context.memory_bytes - source->held_bytes()) / 4;
  SourcePointer copy;
  context.comm.on_root([&] {
    copy = is_sparse(*source) ? sparse_copy(context, *source, room_bytes)
                              : dense_copy(context, *source, room_bytes);
  });
  return context.comm.any(copy != nullptr) ? serve_from_root(context.comm, std::move(copy)) : source;
}

}  // namespace mmdkit
