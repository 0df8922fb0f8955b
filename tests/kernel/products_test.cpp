// The pairs of a tile, on every instruction set that this CPU runs, against the plain formula.

#include "kernel/pairs/products.hpp"

#include "support/each_target.hpp"
#include "support/samples.hpp"
#include "support/tiles.hpp"

namespace mmdkit::test_tiles {
namespace {

OwnedTile pairs_of(Geometry geometry, MatrixView a, MatrixView b, bool diagonal,
                   Precision precision = Precision::float64) {
  OwnedTile owned({a.rows, b.rows, diagonal}, precision);
  compute_pairs(geometry, OwnedPack(a, precision, geometry).packed, OwnedPack(b, precision, geometry).packed,
                owned.tile);
  return owned;
}

INSTANTIATE_TEST_SUITE_P(Simd, OnEachTarget, testing::ValuesIn(simd_choices()), [](const auto& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_P(OnEachTarget, IsTheOneInUse) { EXPECT_EQ(simd_in_use(), GetParam()); }

TEST_P(OnEachTarget, OtherDistancesFollowTheirTwinsAndAreZeroForEqualRows) {
  for (const Geometry geometry : {Geometry::manhattan, Geometry::bray_curtis, Geometry::jaccard}) {
    for (const auto [rows, columns, diagonal] : shapes) {
      Matrix amounts = normal_rows(side, slab_depth + 1, 1);
      for (double& value : amounts.values()) value = std::max(value, 0.0);
      for (Index i = 0; i < side; ++i) place_row(geometry, amounts.view().row(i));
      const OwnedTile pairs = pairs_of(geometry, amounts.view().row_block({0, rows}),
                                       amounts.view().row_block({0, columns}), diagonal);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = diagonal ? i : 0; j < columns; j += 1 + i % 7) {
          const double expected = pair_number(geometry, amounts.row(i), amounts.row(j));
          ASSERT_NEAR(pairs.tile.at(i, j), expected, 1e-14 * expected) << i << " " << j;
        }
      }
    }
  }
}

TEST_P(OnEachTarget, ProductsFollowTheDefinition) {
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    for (const Geometry geometry : {Geometry::squared_distance, Geometry::dot_product}) {
      for (const Index depth : {1, 5, 6, 16, 48, 49, 127, 128, 129, 131}) {
        for (const auto [rows, columns, diagonal] : shapes) {
          const Matrix a = normal_rows(rows, depth, 1);
          const Matrix b = normal_rows(columns, depth, diagonal ? 1 : 2);
          const OwnedTile pairs = pairs_of(geometry, a.view(), b.view(), diagonal, precision);
          double worst = 0.0;
          for (Index i = 0; i < rows; ++i) {
            for (Index j = diagonal ? i : 0; j < columns; j += 1 + i % 7) {
              const double error = std::abs(pairs.tile.at(i, j) - plain_pair(geometry, a.row(i), b.row(j)));
              worst = error <= worst ? worst : error;
            }
          }
          // The tolerance is some tens of roundings of sums that are about as large as the depth.
          EXPECT_LE(worst, (depth + 10) * (precision == Precision::float64 ? 4e-15 : 2e-6))
              << rows << " " << depth;
        }
      }
    }
  }
}

TEST_P(OnEachTarget, SkippingZerosChangesNoBit) {
  // One dense row at the head of a tile makes all of its blocks take every feature.
  Matrix sparse = normal_rows(side, 2 * slab_depth + 40, 7);
  for (double& value : sparse.values()) value = std::max(value - 1.5, 0.0);
  Matrix headed(sparse.view());
  std::ranges::fill(headed.view().row(0), 1.0);
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    for (const Geometry geometry :
         {Geometry::squared_distance, Geometry::dot_product, Geometry::bray_curtis}) {
      const auto pairs_with = [&](const Matrix& rows) {
        OwnedTile owned({side - 1, side, false}, precision);
        const OwnedPack a(rows.view().row_block({0, side - 1}), precision, geometry, /*may_pair=*/false);
        const OwnedPack b(sparse.view(), precision, geometry, /*may_pair=*/false);
        compute_pairs(geometry, a.packed, b.packed, owned.tile);
        return owned;
      };
      const OwnedTile skipping = pairs_with(sparse);
      const OwnedTile whole = pairs_with(headed);
      for (Index i = 1; i < side - 1; ++i) {
        for (Index j = 0; j < side; ++j) ASSERT_EQ(skipping.tile.at(i, j), whole.tile.at(i, j));
        EXPECT_NEAR(skipping.tile.at(i, 0), pair_number(geometry, sparse.row(i), sparse.row(0)), 1e-4);
      }
    }
  }
}

TEST_P(OnEachTarget, CloseRowsFarFromTheOriginKeepTheirDigits) {
  Matrix a = normal_rows(60, 200, 3, 1e7);
  std::copy_n(a.row(7).data(), 200, a.row(55).data());
  for (const bool diagonal : {false, true}) {
    const OwnedTile pairs = pairs_of(Geometry::squared_distance, a.view(), a.view(), diagonal);
    for (Index i = 0; i < 60; ++i) {
      for (Index j = i; j < 60; ++j) {
        const double expected = plain_pair(Geometry::squared_distance, a.row(i), a.row(j));
        ASSERT_NEAR(pairs.tile.at(i, j), expected, 1e-14 * expected);
      }
    }
    EXPECT_FALSE(std::signbit(pairs.tile.at(7, 55)));
  }
}

TEST_P(OnEachTarget, ADistanceDependsOnItsTwoRowsAlone) {
  Matrix a = normal_rows(100, 150, 4);
  for (Index k = 0; k < 150; ++k) a(90, k) = a(3, k) * 1.001;
  const OwnedTile whole = pairs_of(Geometry::squared_distance, a.view(), a.view(), true);
  const OwnedTile mirrored =
      pairs_of(Geometry::squared_distance, a.view().row_block({37, 100}), a.view().row_block({2, 37}), false);
  for (Index i = 2; i < 37; ++i) {
    for (Index j = 37; j < 100; ++j) ASSERT_EQ(whole.tile.at(i, j), mirrored.tile.at(j - 37, i - 2));
  }
}

TEST_P(OnEachTarget, AGivenMatrixIsNeverMultiplied) {
  const Matrix a = normal_rows(2, 2, 1);
  EXPECT_THROW(pairs_of(Geometry::given, a.view(), a.view(), true), std::logic_error);
}

}  // namespace
}  // namespace mmdkit::test_tiles
