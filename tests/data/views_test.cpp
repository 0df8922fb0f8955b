#include "data/sources/views.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "base/random.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {
namespace {

/// The value 1000 i + j in row i and column j.
SourcePointer numbered(Index rows, Index columns) {
  Matrix values(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) values(i, j) = static_cast<double>(1000 * i + j);
  }
  return matrix_source(std::move(values));
}

/// Reads random rows, in any order and with repeats, and a random range of columns into a wider matrix.
void expect_values(const RowSource& source, const std::function<Index(Index, Index)>& expected) {
  for (std::uint64_t trial = 0; trial < 20; ++trial) {
    Stream random(1, "views", trial);
    std::vector<Index> rows = random.choose(source.rows(), 1 + random.below(source.rows()));
    if (trial % 2 == 1) std::ranges::generate(rows, [&] { return random.below(source.rows()); });
    const std::vector<Index> ends = random.choose(source.columns() + 1, 2);
    const Range columns{ends[0], ends[1]};
    Matrix wider(std::ssize(rows), columns.size() + 3);
    const MutableMatrixView out = wider.view().block({0, wider.rows()}, {2, 2 + columns.size()});
    source.read(rows, columns, out);
    Index wrong = 0;
    for (Index i = 0; i < out.rows; ++i) {
      for (Index j = 0; j < out.columns; ++j) {
        wrong += out(i, j) != static_cast<double>(expected(rows[i], columns.begin + j)) ? 1 : 0;
      }
    }
    EXPECT_EQ(wrong, 0) << "trial " << trial;
  }
}

TEST(Views, Transpose) {
  expect_values(*transpose(numbered(2500, 150)), [](Index i, Index j) { return 1000 * j + i; });
}

TEST(Views, SelectColumnsInAnyOrder) {
  std::vector<Index> chosen = Stream(2, "views").choose(900, 200);
  Stream(3, "views").shuffle(std::span(chosen));
  expect_values(*select_columns(numbered(400, 900), chosen),
                [&](Index i, Index j) { return 1000 * i + chosen[j]; });
}

TEST(Views, JoinIndicatorsToNumbers) {
  const std::vector<Index> codes{2, 0, 1, 1, 2};
  expect_values(*join_columns({numbered(5, 4), indicator_source(codes, 3)}),
                [&](Index i, Index j) { return j < 4 ? 1000 * i + j : Index{codes[i] == j - 4}; });
}

TEST(Views, MapsSeeTheirColumnsAndWholeRows) {
  const auto add_column = [](std::span<double> cells, Index first) {
    for (double& cell : cells) cell += static_cast<double>(first++);
  };
  expect_values(*map_entries(numbered(300, 500), 2, add_column),
                [](Index i, Index j) { return 1000 * i + 2 * j; });
  expect_values(*map_rows(numbered(300, 500), 2, [](std::span<double> row) { std::ranges::reverse(row); }),
                [](Index i, Index j) { return 1000 * i + 499 - j; });
}

TEST(Moments, AreThoseOfAnArithmeticSequence) {
  // Rows a, ..., b - 1 of a column are 1000 i + j: mean 500 (a + b - 1) + j, variance 1e6 n (n + 1) / 12.
  const std::vector<Range> parts{{0, 701}, {701, 701}, {701, 2000}};
  const PartedMoments moments = measure_moments({.threads = 2}, *numbered(2000, 600), parts);
  EXPECT_TRUE(moments.finite);
  EXPECT_DOUBLE_EQ(moments.pooled.means[7], 500.0 * 1999 + 7);
  EXPECT_DOUBLE_EQ(moments.pooled.variances[599], 1e6 * 2000 * 2001 / 12);
  EXPECT_DOUBLE_EQ(moments.parts[0].variances[0], 1e6 * 701 * 702 / 12);
  EXPECT_DOUBLE_EQ(moments.parts[2].means[599], 500.0 * 2700 + 599);
}

TEST(Moments, HaveTheSameBitsWhoeverMayRead) {
  Matrix values(3000, 300);
  Stream random(2, "moments");
  for (double& value : values.values()) value = random.normal();
  const SourcePointer open = view_source(values.view());
  const SourcePointer guarded =
      make_source(open->shape(),
                  [&, main = std::this_thread::get_id()](RowList rows, Range columns, MutableMatrixView out) {
                    EXPECT_EQ(std::this_thread::get_id(), main);
                    open->read(rows, columns, out);
                  });
  const std::vector<Range> parts{{0, 2500}, {2500, 2500}, {2500, 6000}};
  const PartedMoments expected = measure_moments({}, *stack_rows({open, open}), parts);
  for (const SourcePointer& second : {open, guarded}) {
    const SourcePointer turned_twice = transpose(transpose(select_rows(second, indices({0, 3000}))));
    const SourcePointer both =
        map_entries(stack_rows({open, turned_twice}), 2, [](std::span<double>, Index) {});
    EXPECT_EQ(both->readers(), second->readers());
    std::atomic<Index> numbers = 0;
    const PartedMoments found = measure_moments({.threads = 4}, *both, parts,
                                                [&](const StoredRow& row, int) { numbers += row.number; });
    EXPECT_EQ(numbers, 6000 * 5999 / 2);
    EXPECT_EQ(found.pooled.variances, expected.pooled.variances);
    EXPECT_EQ(found.parts[2].means, expected.parts[2].means);
  }
}

TEST(Moments, SurviveALargeOffsetAndFindAConstantExactly) {
  Matrix values(4, 2);
  for (Index i = 0; i < 4; ++i)
    std::ranges::copy(std::array{1.7e15 + static_cast<double>(i), 0.1}, values.row(i).begin());
  const Moments moments = measure_moments({}, *view_source(values.view()), std::array{Range{0, 4}}).pooled;
  EXPECT_DOUBLE_EQ(moments.variances[0], 5.0 / 3.0);
  EXPECT_EQ(moments.variances[1], 0.0);
  EXPECT_EQ(moments.means[1], 0.1);
}

}  // namespace
}  // namespace mmdkit
