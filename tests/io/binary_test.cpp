// The sources behind the binary readers against plain twins in memory, and the readers under mutation.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <thread>

#include "base/random.hpp"
#include "io/array/dense_source.hpp"
#include "io/array/sparse_source.hpp"
#include "io/binary/cohort_file.hpp"
#include "io/binary/readers.hpp"
#include "io/checkpoint.hpp"
#include "mmdkit/error.hpp"
#include "parallel/cgroup.hpp"

namespace mmdkit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Index megabyte = Index{1} << 20;

double value_at(Index row, Index column) { return static_cast<double>(row * 100'000 + column); }

/// Values that tell their own place, behind a cache of chunks like HDF5's that counts what it inflates.
class CountingArray final : public StoredArray {
 public:
  CountingArray(const ArrayLayout& layout, Index& inflated) : StoredArray(layout), inflated_(inflated) {}

  void keep_chunks(Index bytes) override { room_ = bytes / std::max<Index>(1, layout().chunk_bytes()); }

  void read(Range rows, Range columns, MutableMatrixView out) const override {
    ASSERT_TRUE(rows.end <= layout().rows && columns.end <= layout().columns);
    for (Index i = 0; i < rows.size(); ++i) {
      double* line = out.data + i * out.stride;
      const double first = value_at(rows.begin + i, columns.begin);
      for (Index j = 0; j < out.columns; ++j) line[j] = first + static_cast<double>(j);
    }
    if (!layout().compressed) return;
    for (Index i = rows.begin / layout().chunk_rows; i * layout().chunk_rows < rows.end; ++i) {
      for (Index j = columns.begin / layout().chunk_columns; j * layout().chunk_columns < columns.end; ++j) {
        if (cached_.remove({i, j}) == 0) ++inflated_;
        cached_.emplace_front(i, j);
        if (std::ssize(cached_) > room_) cached_.pop_back();
      }
    }
  }

 private:
  Index& inflated_;
  Index room_ = 0;
  mutable std::list<std::pair<Index, Index>> cached_;
};

/// Runs, sorted picks, and picks in any order with repeats, each for a random slab of columns.
void expect_random_reads(const RowSource& source, Stream& random,
                         const std::function<double(Index, Index)>& expected) {
  for (int trial = 0; trial < 6; ++trial) {
    const Index first = random.below(source.rows());
    std::vector<Index> rows = trial % 3 == 0 ? indices(intersect({first, first + 144}, {0, source.rows()}))
                                             : random.choose(source.rows(), 40);
    if (trial % 3 == 2) {
      rows.push_back(rows.front());
      random.shuffle(std::span(rows));
    }
    const Index left = trial < 3 ? 0 : random.below(source.columns());
    const Range columns{left,
                        trial < 3 ? source.columns() : left + 1 + random.below(source.columns() - left)};
    Matrix padded(std::ssize(rows), columns.size() + trial % 2);
    const MutableMatrixView out = padded.view().block({0, padded.rows()}, {0, columns.size()});
    source.read(rows, columns, out);
    for (Index i = 0; i < out.rows; ++i) {
      for (const Index j : {Index{0}, random.below(out.columns), out.columns - 1}) {
        ASSERT_EQ(out(i, j), expected(rows[i], columns.begin + j)) << "trial " << trial;
      }
    }
  }
}

TEST(DenseSource, ServesAnyRequestFromAnyLayout) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Stream random(seed, "layouts");
    ArrayLayout layout{1 + random.below(900), 1 + random.below(900)};
    if (seed % 4 != 0) {
      layout.chunk_rows = std::min(layout.rows, 8 + random.below(layout.rows));
      layout.chunk_columns = std::min(layout.columns, 8 + random.below(seed % 3 == 0 ? 20 : layout.columns));
      layout.compressed = seed % 4 != 1;
    }
    const bool transposed = random.below(2) == 1;
    Index inflated = 0;
    const SourcePointer source = dense_source("test", std::make_unique<CountingArray>(layout, inflated),
                                              transposed, (seed % 5 == 0 ? 4096 : 24) * megabyte);
    SCOPED_TRACE(seed);
    expect_random_reads(*source, random,
                        [&](Index i, Index j) { return transposed ? value_at(j, i) : value_at(i, j); });
  }
}

TEST(DenseSource, InflatesEachChunkOnceInAPassWithinItsMemory) {
  // 16 MB of values and 1 MB of cache. Square chunks, and chunks of whole rows and whole columns.
  for (const auto& [chunk_rows, chunk_columns] : {std::pair(64, 64), {313, 125}, {10, 1000}, {2000, 4}}) {
    for (const bool transposed : {false, true}) {
      const ArrayLayout layout{2000, 1000, 8, chunk_rows, chunk_columns, true};
      Index inflated = 0;
      const SourcePointer source =
          dense_source("test", std::make_unique<CountingArray>(layout, inflated), transposed, 16 * megabyte);
      Matrix block(144, source->columns());
      for (Index first = 0; first < source->rows(); first += block.rows()) {
        const Range rows = intersect({first, first + block.rows()}, {0, source->rows()});
        source->read(indices(rows), {0, source->columns()}, block.view().row_block({0, rows.size()}));
      }
      EXPECT_EQ(inflated, divide_up(2000, chunk_rows) * divide_up(1000, chunk_columns)) << chunk_rows;
      EXPECT_LE(source->held_bytes(), 3 * megabyte);
    }
  }
}

TEST(DenseSource, ReadsItsFileOnlyAFewTimesForManyPassesInRandomOrder) {
  for (const auto& [chunk_rows, chunk_columns] : {std::pair(64, 64), {1, 500}, {1000, 4}}) {
    for (const bool transposed : {false, true}) {
      const ArrayLayout layout{1000, 500, 8, chunk_rows, chunk_columns, true};
      Index inflated = 0;
      const SourcePointer source =
          dense_source("test", std::make_unique<CountingArray>(layout, inflated), transposed, 16 * megabyte);
      const auto expected = [&](Index i, Index j) { return transposed ? value_at(j, i) : value_at(i, j); };
      Stream random(1, "passes");
      for (int request = 0; request < 30; ++request) expect_random_reads(*source, random, expected);
      EXPECT_LE(inflated, 8 * divide_up(1000, chunk_rows) * divide_up(500, chunk_columns)) << chunk_rows;
    }
  }
}

ArrayPointer vector_array(const std::vector<double>& values) {
  const auto file = std::make_shared<const Descriptor>(Descriptor::scratch_in_memory());
  file->write_at(0, std::as_bytes(std::span(values)));
  return raw_array(file, 0, std::ssize(values), 1);
}

TEST(SparseSource, EqualsTheDenseMatrixEitherWayRound) {
  // 2 MB of entries, so that 1 MB of memory sorts them in several passes, on disk.
  constexpr Index lines = 400;
  constexpr Index length = 700;
  Stream random(1, "sparse");
  std::vector<double> dense(lines * length);
  std::vector<double> positions;
  std::vector<double> values;
  std::vector<Index> starts{0};
  for (Index line = 0; line < lines; ++line) {
    for (Index count = line % 7 == 0 ? 0 : random.below(length); count > 0; --count) {
      const Index position = random.below(length);
      positions.push_back(static_cast<double>(position));
      dense[line * length + position] += values.emplace_back(random.normal());
    }
    starts.push_back(std::ssize(values));
  }
  for (const Index memory : {megabyte, 1024 * megabyte}) {
    for (const bool transposed : {false, true}) {
      const SourcePointer source =
          sparse_source({.memory_bytes = memory},
                        {"test", length, starts, vector_array(positions), vector_array(values)}, transposed);
      expect_random_reads(*source, random, [&](Index i, Index j) {
        return dense[transposed ? j * length + i : i * length + j];
      });
    }
  }
}

class InAFolder : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  std::string save(const std::string& name, const std::string& content) const {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }
  static std::string load(const std::string& file) {
    std::ifstream stream(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  /// 30 samples of 7 features, with names, labels and a view.
  [[nodiscard]] std::string write_cohort() const {
    CohortWriter writer(path("cohort.h5"), true);
    Matrix values(30, 7);
    for (Index i = 0; i < 30 * 7; ++i) values(i / 7, i % 7) = value_at(i / 7, i % 7);
    writer.set_shape(30, 7);
    writer.write_rows(0, values);
    writer.write_samples([](Index i) { return "sample " + std::to_string(i); });
    writer.write_metadata("dose mg/kg", [](Index i) { return i % 2 == 0 ? "élevée" : ""; });
    writer.add_view("y", {10, 30});
    writer.commit();
    return path("cohort.h5");
  }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("mmdkit-binary-" + std::to_string(getpid()));
};

Matrix all_values(const Dataset& dataset) {
  return fetch_rows({}, *dataset.values, indices({0, dataset.values->rows()}));
}

TEST_F(InAFolder, ACohortReadsBackAsWritten) {
  const Dataset view = read_hdf5({}, {write_cohort(), "/y"}, {});
  EXPECT_EQ(view.samples.front(), "sample 10");
  EXPECT_EQ(view.metadata.front().name, "dose mg/kg");
  EXPECT_EQ(view.metadata.front()[0], "élevée");
  Stream random(0, "view");
  expect_random_reads(*view.values, random, [](Index i, Index j) { return value_at(10 + i, j); });
}

TEST_F(InAFolder, HdfIsReadUnderTheCallersGuard) {
  std::vector<std::pair<std::string, bool>> guarded;
  const Context context{.read_guard = [&](const std::string& place, double cpu_seconds) {
    guarded.emplace_back(place, cpu_seconds > 0.0);
    return nullptr;
  }};
  const std::string file = write_cohort();
  EXPECT_THAT(rival_matrices(context, file, {}), testing::IsEmpty());
  EXPECT_THAT(guarded, testing::Contains(std::pair(file, false)));
  read_hdf5(context, {file}, {});
  EXPECT_THAT(guarded, testing::Contains(std::pair(file + ":/samples", true)));
}

TEST_F(InAFolder, HdfPrintsNothingOnAnyThread) {
  const std::string file = save("damaged.h5", "\x89HDF\r\n\x1a\n and no more");
  const auto read = [&] {
    EXPECT_THAT([&] { read_hdf5({}, {file}, {}); }, ThrowsMessage<Error>(HasSubstr("or else is damaged")));
  };
  testing::internal::CaptureStderr();
  read();
  std::thread(read).join();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(InAFolder, AFileThatChangesAfterOpeningIsNoticed) {
  const auto expect_noticed = [&](const char* words, const std::function<void(const std::string&)>& change) {
    const Dataset dataset = read_hdf5({}, {write_cohort()}, {});
    change(path("cohort.h5"));
    EXPECT_THAT([&] { all_values(dataset); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  expect_noticed("cut short", [](const std::string& file) { fs::resize_file(file, 2500); });
  expect_noticed("replaced", [&](const std::string& file) { fs::rename(save("other", load(file)), file); });
  expect_noticed("removed", [](const std::string& file) { fs::remove(file); });
}

std::string mutated(std::string bytes, Stream& random, Index within) {
  if (random.below(8) == 0) return bytes.substr(0, random.below(std::ssize(bytes)));
  const std::string_view letters = "0123456789,()'<>fiu -";
  bytes[random.below(within)] =
      random.below(2) == 0 ? static_cast<char>(random.bits()) : letters[random.below(std::ssize(letters))];
  return bytes;
}

TEST_F(InAFolder, AMutatedNpyHeaderIsReadWholeOrRefused) {
  std::string header = "{'descr': '<f4', 'fortran_order': True, 'shape': (12, 5), }";
  header.resize(118, ' ');
  const std::string whole = std::string("\x93NUMPY\x01\0\x76\0", 10) + header + std::string(12 * 5 * 4, '\1');
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Stream random(seed, "npy");
    try {
      const Matrix values = all_values(read_npy({}, {save("a.npy", mutated(whole, random, 72))}, {}));
      EXPECT_EQ(values.rows() * values.columns(), 60) << seed;
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::bad_input) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(InAFolder, ACheckpointReadsBackAndAnyDamageIsRefused) {
  const Stages saved{{"", {}}, {"sums/gaussian", to_bytes(std::vector<double>{1.5, -2.0})}};
  const Journal written = Journal::in_folder();
  for (const auto& stage : saved) written.keep({}, stage.first, [&] { return stage.second; });
  write_checkpoint(path("checkpoint"), written);
  const Journal read = Journal::in_folder();
  read_checkpoint(path("checkpoint"), read, Log());
  EXPECT_EQ(read.count_pieces(), 2);
  for (const auto& [key, state] : saved) EXPECT_EQ(read.recall({}, key), state);

  const std::string whole = load(path("checkpoint"));
  const auto expect_refused = [&](const std::string& bytes) {
    EXPECT_THAT([&] { read_checkpoint(save("damaged", bytes), Journal(), Log()); },
                ThrowsMessage<Error>(HasSubstr("afresh")));
  };
  expect_refused(whole + '\0');
  for (std::size_t at = 0; at < whole.size(); ++at) {
    expect_refused(whole.substr(0, at));
    expect_refused(whole.substr(0, at) + static_cast<char>(whole[at] ^ 2) + whole.substr(at + 1));
  }
}

TEST_F(InAFolder, TheTightestControlGroupSetsTheLimits) {
  save("v2/proc/self/cgroup", "0::/job/step\n");
  save("v2/sys/fs/cgroup/job/memory.max", "1000000\n");
  save("v2/sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  save("v2/sys/fs/cgroup/job/step/memory.max", "max\n");
  save("v2/sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_limits(path("v2")).memory_bytes, 1000000);
  EXPECT_EQ(cgroup_limits(path("v2")).cpus, 2);

  save("v1/proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n");
  save("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
  save("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  save("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_limits(path("v1")).memory_bytes, 2000000);
  EXPECT_EQ(cgroup_limits(path("v1")).cpus, std::nullopt);
}

}  // namespace
}  // namespace mmdkit
