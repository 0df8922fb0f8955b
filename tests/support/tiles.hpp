#pragma once

#include <array>

#include "kernel/pairs/products.hpp"
#include "kernel/simd.hpp"

// Tiles and packed rows that own their memory.
namespace mmdkit::test_tiles {

inline constexpr Index side = 144;

struct Shape {
  Index rows;
  Index columns;
  bool diagonal;
};
inline constexpr std::array<Shape, 5> shapes{
    {{144, 144, false}, {143, 49, false}, {1, 97, false}, {144, 144, true}, {47, 47, true}}};

struct OwnedTile {
  OwnedTile(Shape shape, Precision precision, Index size = side)
      : memory(size * size * 8), tile{memory.data(), precision,     size,
                                      shape.rows,    shape.columns, shape.diagonal} {
    std::fill_n(memory.data(), memory.size(), std::byte{0xff});  // NaN, so that stray reads show.
  }
  Buffer<std::byte> memory;
  Tile tile;
};

struct OwnedPack {
  OwnedPack(MatrixView rows, Precision precision, Geometry geometry = Geometry::squared_distance,
            bool may_pair = true)
      : packed{nullptr,
               precision,
               side,
               rows.columns,
               geometry == Geometry::bray_curtis,
               may_pair && may_pair_features(geometry, precision, rows.columns)},
        memory(packed.bytes()) {
    packed.memory = memory.data();
    pack_rows(rows, std::vector<double>(rows.columns), {0, side}, true, packed);
  }
  PackedRows packed;
  Buffer<std::byte> memory;
};

}  // namespace mmdkit::test_tiles
