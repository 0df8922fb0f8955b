// The loops on strips of columns, against the plain formulas.

#include "kernel/sums/column_strips.hpp"

#include "support/each_target.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

TEST_P(OnEachTarget, AStripIsCentredAndRoundedInTheListedRowsAlone) {
  Matrix strip(4, strip_columns);
  for (Index j = 0; j < strip_columns; ++j) {
    for (Index i = 0; i < 4; ++i) strip(i, j) = j == 0 ? 0.1 : 1e6 + static_cast<double>(i * j);
  }
  const std::vector<Index> rows{3, 0, 2};
  const StripRow squares = centre_rows(strip.view(), rows);
  StripRow factors;
  factors.fill(3.1);
  std::vector<std::int32_t> integers(4 * strip_columns, 77);
  round_rows(strip.view(), rows, factors, integers);
  EXPECT_EQ(squares[0], 0.0);
  for (Index j = 1; j < 10; ++j) {
    // The rows 0, 2 and 3 lie -5/3, 1/3 and 4/3 from their mean.
    EXPECT_NEAR(squares[j], 42.0 / 9.0 * static_cast<double>(j * j), 1e-12);
    EXPECT_EQ(integers[2 * strip_columns + j], 31 * j / 30);
    EXPECT_EQ(integers[strip_columns + j], 77);
  }
  EXPECT_EQ(integers[1], -5);
}

/// Raises the largest sums by strips of such values, starting from a little under or over the true ones.
void expect_plain_sums(Index rows, Index strips, Index labelings,
                       const std::function<std::int32_t(Stream&)>& value) {
  Stream random(1, "strips", rows, strips);
  const Index words = divide_up(rows, rows_per_pick_word);
  const Index size = words * rows_per_pick_word * strip_columns;
  std::vector<std::uint32_t> bits(words * labelings);
  for (Index i = 0; i < std::ssize(bits); ++i) bits[i] = i % labelings == 1 ? ~0U : random.bits();
  std::vector<std::int32_t> values(strips * size);
  std::vector<Index> sums(labelings * strips * strip_columns);
  for (Index column = 0; column < strips * strip_columns; ++column) {
    for (Index i = 0; i < rows; ++i) {
      const Index term = values[column / strip_columns * size + i * strip_columns + column % strip_columns] =
          value(random);
      for (Index l = 0; l < labelings; ++l)
        sums[l * strips * strip_columns + column] += term * (bits[i / 32 * labelings + l] >> (i % 32) & 1);
    }
  }
  std::vector<std::int32_t> largest(labelings);
  std::vector<std::int32_t> expected(labelings);
  for (Index l = 0; l < labelings; ++l) {
    for (const Index sum : std::span(sums).subspan(l * strips * strip_columns, strips * strip_columns))
      expected[l] = std::max(expected[l], static_cast<std::int32_t>(std::abs(sum)));
    largest[l] = std::max(0, expected[l] + (l % 3 == 0 ? 1 : -1));
    expected[l] = std::max(expected[l], largest[l]);
  }
  raise_to_largest_sums({bits.data(), words, labelings, labelings}, rows, values, largest);
  EXPECT_EQ(largest, expected) << rows << " rows in " << strips << " strips";
}

TEST_P(OnEachTarget, TheLargestSumOfStripsIsThatOfThePlainSums) {
  for (const Index rows : {2, 5, 31, 33, 50, 64, 65, 130}) {
    const auto most = static_cast<std::int32_t>((Index{1} << 30) / rows);
    for (const Index strips : {1, 2}) {
      expect_plain_sums(rows, strips, rows == 65 ? 1301 : 43,
                        [&](Stream& random) { return random.below(2 * most) - most; });
      // The coarse values are all 0, and the rests all have one sign.
      for (const int rest : {16'383, -16'384})
        expect_plain_sums(rows, strips, 43, [&](Stream&) { return rest; });
      // The coarse sum of all rows wraps around.
      for (const int sign : {1, -1})
        expect_plain_sums(rows, strips, 43, [&](Stream&) { return sign * (most + most / 100); });
    }
  }
}

}  // namespace
}  // namespace mmdkit
