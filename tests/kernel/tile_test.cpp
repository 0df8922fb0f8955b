// The sums over a tile, on every instruction set that this CPU runs, against the plain formula.

#include "kernel/sums/design_sums.hpp"
#include "kernel/sums/evaluate.hpp"
#include "kernel/sums/forms.hpp"
#include "kernel/sums/labelled_sums.hpp"
#include "kernel/sums/leave_out.hpp"
#include "kernel/sums/narrow_sums.hpp"
#include "support/each_target.hpp"
#include "support/samples.hpp"
#include "support/tiles.hpp"

namespace mmdkit::test_tiles {
namespace {

/// Fills the pairs that count with numbers from 0 to `largest`.
OwnedTile random_pairs(Shape shape, Precision precision, double largest, Index size = side) {
  OwnedTile owned(shape, precision, size);
  Stream random(shape.rows, "pairs");
  with_real(precision, [&]<typename Real>(Real /*zero*/) {
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index j = shape.diagonal ? i : 0; j < shape.columns; ++j) {
        owned.tile.view<Real>()(i, j) = static_cast<Real>(largest * std::pow(random.uniform(), 3));
      }
    }
  });
  return owned;
}

/// Every kind in the table, and both forms of those that have another for contrasts.
std::vector<Kernel> all_kernels() {
  std::vector<Kernel> kernels;
  for (std::size_t kind = 0; kind < kernel_count; ++kind) {
    const KernelOptions options{static_cast<KernelKind>(kind), 1.5, 3, 0.5};
    kernels.push_back(kernel_of(options));
    if (contrast_kernel(options).geometry() != kernels.back().geometry())
      kernels.push_back(contrast_kernel(options));
  }
  return kernels;
}

TEST_P(OnEachTarget, KernelValuesAndSumsFollowTheFormulas) {
  Buffer<std::byte> scratch(side * side * 8);
  const Matrix weights = normal_rows(2, side, 5, 4.0);
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const double tolerance = precision == Precision::float64 ? 4e-15 : 2e-6;
    for (const Shape shape : shapes) {
      const OwnedTile pairs = random_pairs(shape, precision, 30.0);
      for (const Kernel& kernel : all_kernels()) {
        const Tile values = kernel_values(kernel, pairs.tile, scratch.data());
        std::vector<double> by_row(side);
        std::vector<double> by_column(side);
        std::vector<double> plain(side);
        for (Index i = 0; i < shape.rows; ++i) {
          for (Index j = 0; j < shape.columns; ++j) {
            const double expected = shape.diagonal && j <= i ? 0.0 : kernel(pairs.tile.at(i, j));
            ASSERT_NEAR(values.at(i, j), expected, tolerance * std::abs(expected))
                << kernel_names[kernel.kind];
            by_row[i] += expected * weights(1, j);
            by_column[j] += expected * weights(0, i);
            plain[i] += expected;
          }
        }
        const TileWeights both{weights.row(0).first(shape.rows), weights.row(1).first(shape.columns)};
        TileSums stored;
        TileSums unweighted;
        sum_values(values, both, stored);
        sum_values(values, {}, unweighted);
        for (Index i = 0; i < shape.rows; ++i) {
          ASSERT_NEAR(stored.rows[i], by_row[i], tolerance * std::abs(by_row[i]));
          ASSERT_NEAR(unweighted.rows[i], plain[i], tolerance * std::abs(plain[i]));
        }
        for (Index j = 0; j < shape.columns; ++j) {
          ASSERT_NEAR(stored.columns[j], by_column[j], tolerance * std::abs(by_column[j]));
        }
      }
    }
  }
}

TEST_P(OnEachTarget, ABlockOfALargerMatrixGetsTheValuesAndSumsOfATileAndNothingBeyondItsPadding) {
  Buffer<std::byte> scratch(side * side * 8);
  constexpr double untouched = 7.0;
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    for (const Shape shape : shapes) {
      const OwnedTile pairs = random_pairs(shape, precision, 9.0);
      const Tile alone = kernel_values({}, pairs.tile, scratch.data());
      Matrix large(2 * side, 4 * max_tile_side);
      std::ranges::fill(large.values(), untouched);

      const Tile block = kernel_values({}, pairs.tile, large.view());

      for (Index i = 0; i < large.rows(); ++i) {
        for (Index j = 0; j < large.columns(); ++j) {
          if (i < shape.rows && j < shape.columns) {
            ASSERT_EQ(large(i, j), alone.at(i, j));
          } else if (i >= round_up(shape.rows, value_rows_step) ||
                     j >= round_up(shape.columns, value_columns_step)) {
            ASSERT_EQ(large(i, j), untouched);
          }
        }
      }
      TileSums expected;
      TileSums found;
      sum_values(alone, {}, expected);
      sum_values(block, {}, found);
      for (Index i = 0; i < shape.rows; ++i) ASSERT_EQ(found.rows[i], expected.rows[i]);
      for (Index j = 0; j < shape.columns; ++j) ASSERT_EQ(found.columns[j], expected.columns[j]);
    }
  }
}

TEST_P(OnEachTarget, TheExponentialHoldsOverItsWholeRange) {
  Buffer<std::byte> scratch(side * side * 8);
  const OwnedTile pairs = random_pairs(shapes[0], Precision::float64, 1400.0);
  pairs.tile.view<double>()(0, 0) = 0.0;
  pairs.tile.view<double>()(0, 1) = 1500.0;
  pairs.tile.view<double>()(0, 2) = 1e300;
  const Tile values = kernel_values({KernelKind::gaussian, 1.0}, pairs.tile, scratch.data());
  EXPECT_EQ(values.at(0, 0), 1.0);
  EXPECT_EQ(values.at(0, 1), 0.0);
  EXPECT_EQ(values.at(0, 2), 0.0);
  for (Index i = 1; i < side; ++i) {
    for (Index j = 0; j < side; ++j) {
      // Rounding the exponent x alone moves exp(x) by |x| units in the last place.
      const double x = pairs.tile.at(i, j) / 2.0;
      ASSERT_NEAR(values.at(i, j) / std::exp(-x), 1.0, (3.0 + x) * 2.3e-16);
    }
  }
}

/// Normal numbers or, as codes, their whole parts; and then a strip of weights.
Matrix random_strips(Index rows, bool codes, std::uint64_t seed) {
  Matrix strips = normal_rows(2 * side, strip_width, seed);
  for (Index i = 0; i < 2 * side; ++i) {
    for (double& value : strips.row(i))
      value = i % side >= rows ? 0.0 : codes && i < side ? std::floor(value) : value;
  }
  return strips;
}

TEST_P(OnEachTarget, FormsOfADesignFollowTheFormulas) {
  Buffer<std::byte> scratch(side * side * 8);
  for (const Shape shape : shapes) {
    const Tile values = kernel_values({}, random_pairs(shape, Precision::float64, 9.0).tile, scratch.data());
    for (const bool codes : {false, true}) {
      const Matrix u = random_strips(shape.rows, codes, 1);
      const Matrix v = random_strips(shape.columns, codes, 2);
      std::array<double, strip_width> forms{};
      (codes ? class_forms : real_forms)(values, u.values().data(), v.values().data(), forms.data());
      for (Index entry = 0; entry < shape.rows * shape.columns; ++entry) {
        const auto [i, j] = std::div(entry, shape.columns);
        for (Index b = 0; b < strip_width; ++b) {
          const double of_class = u(i, b) == v(j, b) ? u(side + i, b) : 0.0;
          forms[b] -= values.at(i, j) * (codes ? of_class : u(i, b) * v(j, b));
        }
      }
      for (const double rest : forms) ASSERT_NEAR(rest, 0.0, 1e-10);
    }
  }
}

TEST_P(OnEachTarget, ColumnFormsFollowTheFormula) {
  Buffer<std::byte> scratch(side * side * 8);
  for (const Shape shape : shapes) {
    const Tile values = kernel_values({}, random_pairs(shape, Precision::float64, 9.0).tile, scratch.data());
    for (const Index count : {1, 2, 3, 9}) {
      const Matrix u = normal_rows(count, side, 1);
      const Matrix v = normal_rows(count, side, 2);
      const Range rows{shape.rows / 3, shape.rows};
      std::array<double, side> forms{};
      column_forms(values, rows, u.view(), v.view(), forms.data());
      for (Index j = 0; j < shape.columns; ++j) {
        for (const Index i : indices(rows)) {
          for (Index k = 0; k < count; ++k) forms[j] -= u(k, i) * values.at(i, j) * v(k, j);
        }
        ASSERT_NEAR(forms[j], 0.0, 1e-11);
      }
    }
  }
}

TEST_P(OnEachTarget, SumsWithinClassesFollowTheFormula) {
  Buffer<std::byte> scratch(side * side * 8);
  Matrix codes = normal_rows(2, side, 3);
  for (double& code : codes.values()) code = std::floor(code);
  for (const Shape shape : shapes) {
    const Tile values = kernel_values({}, random_pairs(shape, Precision::float64, 9.0).tile, scratch.data());
    TileSums sums;
    sum_within_classes(values, codes.row(0), codes.row(1), sums);
    for (Index entry = 0; entry < shape.rows * shape.columns; ++entry) {
      const auto [i, j] = std::div(entry, shape.columns);
      if (codes(0, i) != codes(1, j)) continue;
      sums.rows[i] -= values.at(i, j);
      sums.columns[j] -= values.at(i, j);
    }
    for (Index i = 0; i < shape.rows; ++i) ASSERT_NEAR(sums.rows[i], 0.0, 1e-12);
    for (Index j = 0; j < shape.columns; ++j) ASSERT_NEAR(sums.columns[j], 0.0, 1e-12);
  }
}

TEST_P(OnEachTarget, NarrowSumsFollowTheFormulaUnlessRowsAreTooLong) {
  const Matrix weights = normal_rows(2, side, 5, 4.0);
  for (const Index depth : {Index{1}, Index{7}, narrow_features}) {
    const Matrix a = normal_rows(side, depth, 1);
    const Matrix b = normal_rows(side, depth, 2, 0.5);
    const OwnedPack left(a.view(), Precision::float64);
    const OwnedPack right(b.view(), Precision::float64);
    const double sigma = std::sqrt(static_cast<double>(depth));
    std::vector<long double> by_row(side);
    std::vector<long double> by_column(side);
    std::vector<long double> plain(side);
    for (Index i = 0; i < side; ++i) {
      for (Index j = 0; j < side; ++j) {
        const double value =
            std::exp(-0.5 * plain_pair(Geometry::squared_distance, a.row(i), b.row(j)) / (sigma * sigma));
        by_row[i] += value * weights(1, j);
        by_column[j] += value * weights(0, i);
        plain[i] += value;
      }
    }
    TileSums weighted;
    TileSums unweighted;

    ASSERT_TRUE(
        sum_narrow_gaussian(sigma, left.packed, right.packed, {weights.row(0), weights.row(1)}, weighted));
    ASSERT_TRUE(sum_narrow_gaussian(sigma, left.packed, right.packed, {}, unweighted));

    // The tolerance is the one that sum_values meets.
    for (Index i = 0; i < side; ++i) {
      ASSERT_NEAR(weighted.rows[i] / by_row[i], 1.0, 4e-15);
      ASSERT_NEAR(weighted.columns[i] / by_column[i], 1.0, 4e-15);
      ASSERT_NEAR(unweighted.rows[i] / plain[i], 1.0, 4e-15);
    }
    TileSums single;
    const bool is_summed = sum_narrow_gaussian(sigma, OwnedPack(a.view(), Precision::float32).packed,
                                               OwnedPack(b.view(), Precision::float32).packed,
                                               {weights.row(0), weights.row(1)}, single);
    // Single precision asks for shorter rows, and those of one feature vary most in length.
    ASSERT_EQ(is_summed, depth > 1);
    for (Index i = 0; is_summed && i < side; ++i) {
      ASSERT_NEAR(single.rows[i] / by_row[i], 1.0, 2e-6);
      ASSERT_NEAR(single.columns[i] / by_column[i], 1.0, 2e-6);
    }
    Matrix stored(side, side);
    const Tile tile{reinterpret_cast<std::byte*>(stored.values().data()), Precision::float64, side, side,
                    side};
    TileSums with_values;
    ASSERT_TRUE(store_narrow_gaussian(sigma, left.packed, right.packed, tile, with_values));
    for (Index i = 0; i < side; ++i) {
      ASSERT_NEAR(with_values.rows[i] / plain[i], 1.0, 4e-15);
      ASSERT_NEAR(with_values.columns[i] / unweighted.columns[i], 1.0, 4e-15);
      const double squared = plain_pair(Geometry::squared_distance, a.row(i), b.row(side - 1 - i));
      ASSERT_NEAR(stored(i, side - 1 - i), std::exp(-0.5 * squared / (sigma * sigma)), 1e-14);
    }
    EXPECT_FALSE(sum_narrow_gaussian(0.05 * sigma, left.packed, right.packed, {}, unweighted));
  }
}

TEST_P(OnEachTarget, LeavingOutAFeatureEqualsComputingWithoutIt) {
  constexpr Index features = 3;
  for (const Shape shape : {Shape{143, 49, false}, Shape{1, 144, false}, Shape{47, 47, true}}) {
    const Matrix a = normal_rows(features, side, 6);
    const Matrix b = normal_rows(features, side, shape.diagonal ? 6 : 7);
    const auto distance_without = [&](Index i, Index j, Index left_out) {
      double sum = 0.0;
      for (Index f = 0; f < features; ++f)
        sum += f == left_out ? 0.0 : (a(f, i) - b(f, j)) * (a(f, i) - b(f, j));
      return sum;
    };
    const OwnedTile squared(shape, Precision::float64);
    Matrix coefficients = normal_rows(side, side, 8);
    for (Index i = 0; i < side; ++i) {
      for (Index j = 0; j < side; ++j) {
        squared.tile.view<double>()(i, j) = distance_without(i, j, features);
        if (i >= shape.rows || j >= shape.columns || (shape.diagonal && j <= i)) coefficients(i, j) = 0.0;
      }
    }
    std::array<double, features> sums{};
    const auto sum = [&](const Kernel& kernel) {
      sum_without_each_feature(kernel, squared.tile, &coefficients(0, 0), a.values().data(),
                               b.values().data(), sums);
    };
    for (const Kernel& kernel : all_kernels()) {
      if (kernel.geometry() != Geometry::squared_distance) {
        EXPECT_THROW(sum(kernel), std::logic_error);
        continue;
      }
      sum(kernel);
      for (Index f = 0; f < features; ++f) {
        double expected = 0.0;
        for (Index i = 0; i < shape.rows; ++i) {
          for (Index j = 0; j < shape.columns; ++j)
            expected += coefficients(i, j) * kernel(distance_without(i, j, f));
        }
        // A sum has thousands of terms near 1, of which a few lose digits in the subtraction.
        EXPECT_NEAR(sums[f], expected, 1e-10) << kernel_names[kernel.kind];
      }
    }
  }
}

void expect_forms(const Tile& values, Index count) {
  Stream random(count, "labels");
  std::vector<std::uint16_t> words(2 * TileLabels::size(values.side, count));
  for (std::uint16_t& word : words) word = random.bits();
  const TileLabels rows{words.data(), count};
  const TileLabels columns{words.data() + words.size() / 2, count};
  Buffer<std::byte> scratch(form_scratch_bytes);
  std::vector<double> forms(count, not_a_number);
  label_forms(values, rows, columns, scratch.data(), forms);
  for (Index b = count - 1; b >= 0; b -= 1 + count / 8) {
    const auto bit = [&](TileLabels labels, Index i) {
      return (labels.word_row(i / 16)[b] >> (i % 16) & 1) != 0;
    };
    long double expected = 0.0L;
    for (Index i = 0; i < values.rows; ++i) {
      for (Index j = 0; bit(rows, i) && j < values.columns; ++j)
        expected += bit(columns, j) ? values.at(i, j) : 0.0;
    }
    ASSERT_NEAR(forms[b], static_cast<double>(expected), 1e-15 * expected) << values.rows << " " << b;
  }
}

TEST_P(OnEachTarget, LabelFormsEqualThePlainSums) {
  Buffer<std::byte> scratch(side * side * 8);
  for (const Shape shape : shapes) {
    const Tile values = kernel_values({KernelKind::gaussian, 1.0},
                                      random_pairs(shape, Precision::float64, 9.0).tile, scratch.data());
    for (const Index count : {1, 33, 1025}) expect_forms(values, count);
  }
}

TEST_P(OnEachTarget, EachScaleIsTheKernelAtHalfTheBandwidth) {
  Buffer<std::byte> scratch(side * side * 8);
  const OwnedTile pairs = random_pairs({side, side - 1, false}, Precision::float64, 9.0);
  const Tile values = kernel_values({KernelKind::gaussian, 4.0}, pairs.tile, scratch.data());
  std::vector<double> weights(side);
  std::iota(weights.begin(), weights.end(), 1.0);
  for (const Index rows : {1, 7, 8, 25}) {
    Matrix sums = zero_matrix(2, side);
    add_scales(values.view<double>().row_block({3, 3 + rows}), &weights[3], {1, 3}, sums.view());
    for (Index scale = 1; scale < 3; ++scale) {
      const Kernel narrow{KernelKind::gaussian, std::ldexp(4.0, static_cast<int>(-scale))};
      for (Index j = 0; j < values.columns; ++j) {
        double expected = 0.0;
        for (Index i = 3; i < 3 + rows; ++i) expected += weights[i] * narrow(pairs.tile.at(i, j));
        // Each fourth power makes the exponential's error four times as large.
        ASSERT_NEAR(sums(scale - 1, j), expected, 1e-13 * expected);
      }
    }
  }
}

TEST_P(OnEachTarget, TheLargestPickedSumIsThatOfThePlainSums) {
  constexpr Index words = 3;
  constexpr Index rows = words * rows_per_pick_word;
  constexpr Index labelings = 1500;
  Stream random(1, "picked");
  std::vector<std::uint32_t> bits(words * labelings);
  for (std::uint32_t& word : bits) word = random.bits();
  std::vector<std::int32_t> values(rows * picked_sum_columns);
  for (std::int32_t& value : values) value = static_cast<std::int32_t>(random.below(2001)) - 1000;
  std::vector<std::int32_t> largest(labelings, 7000);
  raise_to_picked_sums({bits.data(), words, labelings, labelings}, values, largest);
  for (Index b = 0; b < labelings; ++b) {
    std::int32_t expected = 7000;
    for (Index j = 0; j < picked_sum_columns; ++j) {
      std::int32_t sum = 0;
      for (Index i = 0; i < rows; ++i)
        sum += (bits[i / 32 * labelings + b] >> (i % 32) & 1) != 0 ? values[i * picked_sum_columns + j] : 0;
      expected = std::max(expected, std::abs(sum));
    }
    ASSERT_EQ(largest[b], expected);
  }
}

}  // namespace
}  // namespace mmdkit::test_tiles
