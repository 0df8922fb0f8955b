#include "engine/pass.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/error.hpp"
#include "engine/schedule.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/evaluate.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

TEST(Schedule, VisitsEachPairOfTileRowsOnceOnAnyNumberOfRanks) {
  for (Index tiles = 1; tiles <= 13; ++tiles) {
    for (int ranks = 1; ranks <= 15; ++ranks) {
      const Grid grid(tiles * 144 - 5, 1);
      std::map<std::pair<Index, Index>, int> visits;
      for (int rank = 0; rank < ranks; ++rank) {
        Schedule schedule(grid, rank, ranks, 3, {});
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

/// Each row's sum of kernel values, and their total.
PassResult kernel_pass(const Context& context, TileSource& tiles) {
  return run_pass(context, tiles, {.name = "sums", .row_sums = 1, .totals = {1}}, [](TileJob& job) {
    TileSums sums;
    sum_kernel({KernelKind::laplacian, 9.0}, job.pairs(), {}, job.scratch, sums);
    job.add_to_rows(0, sums.rows.data());
    job.add_to_columns(0, sums.columns.data());
    const double total = std::accumulate(sums.rows.begin(), sums.rows.begin() + job.rows.size(), 0.0);
    job.add_to_total(0, {&total, 1});
  });
}

PassResult kernel_pass(const Context& context, const SourcePointer& rows,
                       Precision precision = Precision::float64) {
  return kernel_pass(
      context, *row_tiles(context, rows, make_metric(context, *rows, Geometry::squared_distance, precision)));
}

TEST(Pass, SumsEveryPairAroundTheTileSize) {
  for (const Index count : {2, 143, 144, 145, 433}) {
    const Matrix values = normal_rows(count, 6, 1, 1e6);
    const PassResult result = kernel_pass({.threads = 3}, view_source(values.view()));
    for (Index i = 0; i < count; ++i) {
      double expected = -1.0;
      for (Index j = 0; j < count; ++j)
        expected +=
            std::exp(-std::sqrt(plain_pair(Geometry::squared_distance, values.row(i), values.row(j))) / 9.0);
      ASSERT_NEAR(result.row_sums[0][i], expected, 1e-13 * expected);
    }
  }
}

TEST(Pass, HasTheSameBitsFromMemoryFileCacheOrTable) {
  Matrix values = normal_rows(600, 2100, 2, 5.0);
  for (Index k = 0; k < values.columns(); ++k)
    values(500, k) = values(3, k) + 1e-5;  // A distance that needs repair.
  const SourcePointer rows = view_source(values.view());
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const Metric metric = make_metric({}, *rows, Geometry::squared_distance, precision);
    const PassResult resident = kernel_pass({}, rows, precision);

    const Context tight{.threads = 2, .memory_bytes = 7 << 20};
    const auto streamed = row_tiles(tight, rows, metric);
    EXPECT_TRUE(streamed->load({}).block.empty());
    EXPECT_LE(streamed->held_bytes(), tight.memory_bytes);
    EXPECT_EQ(kernel_pass(tight, *streamed).row_sums, resident.row_sums);

    const auto cached = row_tiles({}, rows, metric, true);
    for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(kernel_pass({}, *cached).row_sums, resident.row_sums);

    const std::vector<Index> some = Stream(0, "subset").choose(600, 300);
    EXPECT_EQ(kernel_pass({}, *SharedRows({}, rows, metric, 1e9).subset({}, some)).row_sums,
              kernel_pass({}, *SharedRows({}, rows, metric, 0.0).subset({}, some)).row_sums);
  }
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
  const SourcePointer rows = matrix_source(normal_rows(1000, 5, 3));
  const PassResult expected = kernel_pass({}, rows);
  // Rounds are as short as they can be, and the run stops after each until it has made ten stops.
  int stops = 0;
  Context context{
      .journal = Journal(Stages()), .cancelled = [&] { return stops < 10; }, .round_seconds = 0.0};
  for (; stops < 100; ++stops) {
    context.threads = 1 + stops % 3;
    try {
      const PassResult result = kernel_pass(context, rows);
      EXPECT_GE(stops, 9);
      EXPECT_EQ(result.row_sums, expected.row_sums);
      EXPECT_EQ(result.totals, expected.totals);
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
