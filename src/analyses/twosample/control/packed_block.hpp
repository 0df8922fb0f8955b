#pragma once

#include <array>
#include <functional>

#include "engine/tiles/tile_source.hpp"
#include "kernel/pairs/pack.hpp"

// Kernel values between rows that one thread has at hand, outside any pass.
namespace mmdkit::twosample {

/// Rows packed for the products, tile by tile.
class PackedBlock {
 public:
  static constexpr Index side = max_tile_side / 2;
  using RowAt = std::function<std::span<const double>(Index)>;

  /// With room for so many rows. The metric must outlive it.
  PackedBlock(const Metric& metric, Index most_rows);
  PackedBlock(const Metric& metric, MatrixView values);
  static Index bytes(Index rows, Index features) {
    return round_up(rows, side) * (features + 2) * Index{sizeof(double)};
  }

  /// Replaces its rows.
  void pack(Index rows, const RowAt& row_at);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index tiles() const { return divide_up(rows_, side); }
  [[nodiscard]] Range rows_of(Index tile) const { return {tile * side, std::min(rows_, (tile + 1) * side)}; }
  [[nodiscard]] PackedRows tile(Index number) const;

 private:
  const Metric& metric_;
  PackedRows shape_;
  Buffer<std::byte> memory_;
  Matrix staging_;
  Index rows_ = 0;
};

/// One thread's room for a tile. Each result is as kernel_values gives it. It lies in `out`, or if that is
/// empty, here until the next.
class KernelTiles {
 public:
  explicit KernelTiles(const Kernel& kernel);

  /// The kernel between tile i of `a` and tile j of `b`. A row with itself gets 0, and its value goes to
  /// `with_self`. With `is_upper`, a tile of rows with themselves has each pair once instead.
  Tile values(const PackedBlock& a, Index i, const PackedBlock& b, Index j, MutableMatrixView out = {},
              bool is_upper = false);

  std::array<double, PackedBlock::side> with_self{};

 private:
  Kernel kernel_;
  Buffer<std::byte> pairs_;
  Matrix values_;
};

}  // namespace mmdkit::twosample
