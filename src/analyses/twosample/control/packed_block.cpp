#include "analyses/twosample/control/packed_block.hpp"

#include <utility>

#include "kernel/pairs/products.hpp"
#include "kernel/sums/evaluate.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index rows_packed_at_once = 16;
constexpr Index bytes_of_tile = PackedBlock::side * PackedBlock::side * Index{sizeof(double)};

}  // namespace

PackedBlock::PackedBlock(const Metric& metric, Index most_rows)
    : metric_(metric),
      shape_(metric.packed(side, std::ssize(metric.centre))),
      memory_(divide_up(most_rows, side) * shape_.bytes()),
      staging_(rows_packed_at_once, shape_.depth) {
  // The products look at the squared lengths of a whole tile, even where it is not full.
  for (Index number = 0; number * side < most_rows; ++number)
    std::fill_n(tile(number).memory, side * bytes_per_value(shape_.precision), std::byte{0});
}

PackedBlock::PackedBlock(const Metric& metric, MatrixView values) : PackedBlock(metric, values.rows) {
  pack(values.rows, [&](Index row) { return values.row(row); });
}

void PackedBlock::pack(Index rows, const RowAt& row_at) {
  rows_ = rows;
  for (Index first = 0; first < round_up(rows, tile_step); first += rows_packed_at_once) {
    const Index count = std::clamp<Index>(rows - first, 0, rows_packed_at_once);
    for (Index i = 0; i < count; ++i) {
      std::copy_n(row_at(first + i).data(), shape_.depth, &staging_(i, 0));
      place_row(metric_.geometry, staging_.view().row(i));
    }
    pack_rows(staging_.view().row_block({0, count}), metric_.centre,
              {first % side, first % side + rows_packed_at_once}, true, tile(first / side));
  }
}

PackedRows PackedBlock::tile(Index number) const {
  PackedRows rows = shape_;
  rows.memory = const_cast<std::byte*>(&memory_[number * shape_.bytes()]);
  return rows;
}

KernelTiles::KernelTiles(const Kernel& kernel)
    : kernel_(kernel), pairs_(bytes_of_tile), values_(PackedBlock::side, PackedBlock::side) {}

Tile KernelTiles::values(const PackedBlock& a, Index i, const PackedBlock& b, Index j, MutableMatrixView out,
                         bool is_upper) {
  const bool is_square = &a == &b && i == j;
  const Tile pairs{pairs_.data(),       a.tile(i).precision, PackedBlock::side,
                   a.rows_of(i).size(), b.rows_of(j).size(), is_square && is_upper};
  compute_pairs(kernel_.geometry(), a.tile(i), b.tile(j), pairs);
  const Tile tile = kernel_values(kernel_, pairs, out.rows > 0 ? out : values_.view());
  for (Index row = 0; is_square && row < tile.rows; ++row)
    with_self[row] = std::exchange(tile.view<double>()(row, row), 0.0);
  return tile;
}

}  // namespace mmdkit::twosample
