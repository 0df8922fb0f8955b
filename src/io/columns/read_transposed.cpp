#include "io/columns/read_transposed.hpp"

#include <array>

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

}  // namespace

Matrix read_transposed(const Context& context, const RowSource& source) {
  Matrix columns(source.columns(), source.rows());
  context.comm.on_root([&] { fill_transposed(context, source, columns.view()); });
  context.comm.broadcast_in_place(std::as_writable_bytes(columns.values()));
  return columns;
}

}  // namespace mmdkit
