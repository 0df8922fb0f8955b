#include "engine/pass.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/error.hpp"
#include "engine/distance_sample.hpp"
#include "engine/schedule.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

TEST(Schedule, VisitsEachPairOfTileRowsOnceOnAnyNumberOfRanks) {
  for (Index tiles = 1; tiles <= 21; ++tiles) {
    for (int ranks = 1; ranks <= 15; ++ranks) {
      const Grid grid(tiles * 144 - 5, 1);
      std::map<std::pair<Index, Index>, int> visits;
      for (int rank = 0; rank < ranks; ++rank) {
        Schedule schedule(grid, rank, ranks, tiles % 3 == 0 ? 2 * Schedule::patch_side + 1 : 3, {});
        for (Index step = 0; step <= schedule.last_step(); ++step) {
          schedule.begin_step(step);
          const Range visiting = grid.block_of(static_cast<int>((rank + step) % grid.owners(ranks)), ranks);
          for (auto batch = schedule.next_batch(); !batch.empty(); batch = schedule.next_batch()) {
            for (const TilePosition at : batch) {
              ASSERT_TRUE(grid.block_of(rank, ranks).contains(at.row) && visiting.contains(at.column));
              ASSERT_EQ(++visits[std::minmax(at.row, at.column)], 1);
            }
            schedule.mark_done(batch);
          }
        }
        ASSERT_EQ(schedule.tiles_left(), 0);
      }
      ASSERT_EQ(std::ssize(visits), tiles * (tiles + 1) / 2) << tiles << " tile rows, " << ranks << " ranks";
    }
  }
}

TEST(Schedule, CountsPastTwoToTheThirtyOne) {
  const Grid grid(Index{144} * 100'000, 8);
  EXPECT_EQ(Schedule(grid, 0, 1, 128, {}).tiles_left(), Index{5'000'050'000});
}

TEST(Grid, GivesTheBusiestOf32RanksLittleMoreThanTheMean) {
  for (const Index features : {16, 12600}) {
    const Grid grid(100'000, features);
    const Index mean = Schedule(grid, 0, 1, 128, {}).tiles_left() / 32;
    for (int rank = 0; rank < 32; ++rank)
      EXPECT_LE(Schedule(grid, rank, 32, 128, {}).tiles_left(), 1.05 * mean);
  }
}

const Kernel laplacian{KernelKind::laplacian, 9.0};

/// Each row's sum of kernel values, and the trace.
PassResult kernel_pass(const Context& context, TileSource& tiles) {
  return run_pass(
      context, tiles,
      {"sums", {{laplacian, {{"rows", sum::Weighted()}, {"trace", sum::Trace{sum::Weighted().weights}}}}}});
}

PassResult kernel_pass(const Context& context, const SourcePointer& rows,
                       Precision precision = Precision::float64) {
  return kernel_pass(
      context, *row_tiles(context, rows, make_metric(context, *rows, Geometry::squared_distance, precision)));
}

TEST(Pass, SumsEveryPairAroundTheTileSize) {
  for (const Index count : {2, 143, 144, 145, 433}) {
    const Matrix values = normal_rows(count, 6, 1, 1e6);
    const std::vector<double> sums = kernel_pass({.threads = 3}, view_source(values.view())).take("rows");
    for (Index i = 0; i < count; ++i) {
      double expected = -1.0;
      for (Index j = 0; j < count; ++j)
        expected +=
            std::exp(-std::sqrt(plain_pair(Geometry::squared_distance, values.row(i), values.row(j))) / 9.0);
      ASSERT_NEAR(sums[i], expected, 1e-13 * expected);
    }
  }
}

/// Rows on several tiles, the last of them not full, with their Gaussian kernel matrix by the plain formula.
struct PlainKernel {
  PlainKernel() : values(normal_rows(rows, 3, 7)), gram(rows, rows) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < rows; ++j)
        gram(i, j) = std::exp(-plain_pair(Geometry::squared_distance, values.row(i), values.row(j)) / 8.0);
    }
  }

  [[nodiscard]] PassResult run(PassPlan plan, std::vector<NamedSum> sums, const Context& context = {}) const {
    const SourcePointer source = view_source(values.view());
    plan.kernels = {{{KernelKind::gaussian, 2.0}, std::move(sums)}};
    return run_pass(context,
                    *row_tiles(context, source, make_metric(context, *source, Geometry::squared_distance)),
                    plan);
  }

  /// Expects each row's sum of factor(i, j) K_ij.
  void expect_rows(const std::vector<double>& found,
                   const std::function<double(Index, Index)>& factor) const {
    ASSERT_EQ(std::ssize(found), rows);
    for (Index i = 0; i < rows; ++i) {
      double expected = 0.0;
      for (Index j = 0; j < rows; ++j) expected += factor(i, j) * gram(i, j);
      ASSERT_NEAR(found[i], expected, 1e-11) << "row " << i;
    }
  }

  static constexpr Index rows = 500;
  Matrix values;
  Matrix gram;
};

TEST(Sums, OfWeightsAndClassesFollowTheirFormulas) {
  const PlainKernel plain;
  const auto in_x = [](Index row) { return row < 300 ? 1.0 : 0.0; };
  const auto wave = [](Index row) { return std::sin(static_cast<double>(row)); };
  const auto partner = [](Index row) {
    return row < 50 ? row + 400 : row >= 400 && row < 450 ? row - 400 : -1;
  };
  for (const bool with_diagonal : {false, true}) {
    const auto counts = [&](Index i, Index j) { return i != j || with_diagonal ? 1.0 : 0.0; };
    // Alone, a weighted sum of narrow rows takes no tile.
    plain.expect_rows(
        plain.run({.with_diagonal = with_diagonal}, {{"wave", sum::Weighted{each_row(wave)}}}).take("wave"),
        [&](Index i, Index j) { return counts(i, j) * wave(j); });
    PassResult result = plain.run({.with_diagonal = with_diagonal},
                                  {{"x", sum::Weighted{each_row(in_x)}},
                                   {"class", sum::InClass{each_row([](Index row) { return row / 70; })}},
                                   {"partner", sum::InClass{each_row(std::identity()), each_row(partner)}}});
    plain.expect_rows(result.take("x"), [&](Index i, Index j) { return counts(i, j) * in_x(j); });
    plain.expect_rows(result.take("class"),
                      [&](Index i, Index j) { return i / 70 == j / 70 ? counts(i, j) : 0.0; });
    plain.expect_rows(result.take("partner"), [&](Index i, Index j) { return partner(i) == j ? 1.0 : 0.0; });
  }
}

TEST(Sums, KeepThePairsOfAUnitApart) {
  const PlainKernel plain;
  const auto weight = [](Index row) { return 1.0 / static_cast<double>(1 + row % 37 % 3); };
  PassResult result =
      plain.run({.row_weights = each_row(weight), .units = each_row([](Index row) { return row % 37; })},
                {{"others", sum::Weighted()}, {"own", sum::OwnUnit()}});
  plain.expect_rows(result.take("others"),
                    [&](Index i, Index j) { return i % 37 != j % 37 ? weight(i) * weight(j) : 0.0; });
  plain.expect_rows(result.take("own"),
                    [&](Index i, Index j) { return i % 37 == j % 37 ? weight(i) * weight(j) : 0.0; });
}

TEST(Sums, OverPairsOfBinsHoldEachPairOnce) {
  const PlainKernel plain;
  // Bins that are empty, of one row, and longer than a tile.
  const std::vector<Index> starts{0, 0, 1, 40, 144, 144, 450, 460, 500, 500};
  const Index bins = std::ssize(starts) - 1;
  const std::vector<double> halves = plain.run({}, {{"bins", sum::BinPairs{starts}}}).take("bins");
  for (Index a = 0; a < bins; ++a) {
    for (Index b = 0; b < bins; ++b) {
      double expected = 0.0;
      for (Index i = starts[a]; i < starts[a + 1]; ++i) {
        for (Index j = starts[b]; j < starts[b + 1]; ++j) expected += i == j ? 0.0 : plain.gram(i, j);
      }
      EXPECT_NEAR(halves[a * bins + b] + halves[b * bins + a], expected, 1e-12 * expected);
    }
  }
}

TEST(Pass, ComputesOnlyTheSumsThatAStoredOneLacks) {
  const PlainKernel plain;
  const Context context{.journal = Journal::in_folder()};
  // The first run's weights differ, so that its sums can be told from fresh ones.
  const auto constant = [](double value) {
    return sum::Weighted{each_row([value](Index) { return value; })};
  };
  std::ignore = plain.run({.key = "sums"}, {{"old", constant(2.0)}, {"dropped", constant(1.0)}}, context);
  PassResult result = plain.run({.key = "sums"}, {{"new", constant(3.0)}, {"old", constant(5.0)}}, context);
  plain.expect_rows(result.take("old"), [](Index i, Index j) { return i == j ? 0.0 : 2.0; });
  plain.expect_rows(result.take("new"), [](Index i, Index j) { return i == j ? 0.0 : 3.0; });
}

TEST(Pass, HasTheSameBitsFromMemoryFileCacheOrTable) {
  Matrix values = normal_rows(600, 2100, 2, 5.0);
  for (Index k = 0; k < values.columns(); ++k)
    values(500, k) = values(3, k) + 1e-5;  // A distance that needs repair.
  const SourcePointer rows = view_source(values.view());
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const Metric metric = make_metric({}, *rows, Geometry::squared_distance, precision);
    const PassResult resident = kernel_pass({}, rows, precision);

    const SourcePointer guarded = make_source(rows->shape(), std::bind_front(&RowSource::read, rows));
    for (const SourcePointer& source : {rows, guarded})
      EXPECT_EQ(kernel_pass({.threads = 3}, source, precision).sums, resident.sums);

    const Context tight{.threads = 2, .memory_bytes = 7 << 20};
    const auto streamed = row_tiles(tight, rows, metric);
    EXPECT_TRUE(streamed->load({}).block.empty());
    EXPECT_LE(streamed->held_bytes(), tight.memory_bytes);
    EXPECT_EQ(kernel_pass(tight, *streamed).sums, resident.sums);

    const auto cached = row_tiles({}, rows, metric, true);
    for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(kernel_pass({}, *cached).sums, resident.sums);

    const std::vector<Index> some = Stream(0, "subset").choose(600, 300);
    const Matrix table = pair_table({}, *row_tiles({}, rows, metric));
    EXPECT_EQ(kernel_pass({}, *table_tiles(table.view(), some, rows->columns(), precision)).sums,
              kernel_pass({}, *row_tiles({}, select_rows(rows, some), metric)).sums);

    const std::vector<Index> mixed{500, 17, 599, 3, 143, 144};
    const Matrix part = pair_table({.threads = 2}, *cached, mixed);
    for (Index i = 0; i < part.rows(); ++i) {
      for (Index j = 0; j < part.rows(); ++j) EXPECT_EQ(part(i, j), table(mixed[i], mixed[j]));
    }
  }
}

TEST(Pass, TakesAMetricWhosePrecisionWasLoweredAfterwards) {
  const SourcePointer rows = matrix_source(normal_rows(200, 60, 4));
  Metric metric = make_metric({}, *rows, Geometry::squared_distance);
  metric.precision = Precision::float32;
  EXPECT_EQ(kernel_pass({}, *row_tiles({}, rows, metric)).sums,
            kernel_pass({}, rows, Precision::float32).sums);
}

TEST(Pass, RefusesTooLittleMemoryWithTheFigureNeeded) {
  const Matrix values = normal_rows(200, 2000, 2);
  try {
    kernel_pass({.memory_bytes = 1 << 20}, view_source(values.view()));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::no_resource);
    EXPECT_NE(std::string(error.what()).find("at least 4M"), std::string::npos) << error.what();
  }
}

TEST(Pass, ResumesFromEveryRoundWithTheSameBits) {
  const SourcePointer rows = matrix_source(normal_rows(2600, 5, 3));
  const PassResult expected = kernel_pass({}, rows);
  // Rounds are as short as they can be, and the run stops after each until it has made ten stops.
  int stops = 0;
  Context context{
      .journal = Journal::in_folder(), .cancelled = [&] { return stops < 10; }, .round_seconds = 0.0};
  for (; stops < 100; ++stops) {
    context.threads = 1 + stops % 3;
    try {
      const PassResult result = kernel_pass(context, rows);
      EXPECT_GE(stops, 9);
      EXPECT_EQ(result.sums, expected.sums);
      return;
    } catch (const Error& error) {
      ASSERT_EQ(error.status(), Status::interrupted);
    }
  }
  FAIL() << "the pass never finished";
}

TEST(Median, LooksPastASampleOfEqualRows) {
  Matrix values(200'000, 1);
  std::fill(values.values().begin(), values.values().end(), 2.0);
  values(123'456, 0) = 9.0;
  EXPECT_EQ(settle_kernel({}, view_source(values.view()), {}, 0).bandwidth, 7.0);
}

}  // namespace
}  // namespace mmdkit
