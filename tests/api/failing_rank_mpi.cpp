// Under mpirun: when an allocation fails on one rank, all ranks end the call alike, and the next call works.
// A rank that is left waiting shows as a timeout.

#include <execinfo.h>
#include <gtest/gtest.h>
#include <mpi.h>

#include <set>

#include "analyses/kmm/kmm.hpp"
#include "api/call.hpp"
#include "data/sources/views.hpp"
#include "mmdkit/mmdkit.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

/// While it lives, counts allocations of a kilobyte or more, and fails one of them. Loops make thousands that
/// are alike, so only the first from each chain of calls counts.
class Shortage {
 public:
  explicit Shortage(Index failing) : left_(failing) { active = this; }
  ~Shortage() { active = nullptr; }

  [[nodiscard]] bool has_struck() const { return left_ < 0; }

  static bool strikes(std::size_t bytes) {
    if (bytes < 1024 || active == nullptr || active->has_struck()) return false;
    std::array<void*, 64> calls{};
    backtrace(calls.data(), calls.size());
    return active->seen_.insert(calls).second && active->left_-- == 0;
  }

 private:
  static inline thread_local Shortage* active = nullptr;
  Index left_;
  std::set<std::array<void*, 64>> seen_;
};

/// Gives some numbers of a result.
using Call = std::function<std::vector<double>(const Resources&)>;

/// Fails each allocation in turn, on the root and then on the last rank.
void expect_all_ranks_to_end_alike(const Call& call, Index memory_bytes = Index{1} << 30) {
  const Communicator world = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
  const std::vector<double> expected = call({.threads = 1});
  const Resources resources{MPI_Comm_c2f(MPI_COMM_WORLD), 1, memory_bytes};
  for (const int victim : {0, world.size() - 1}) {
    Index failing = 0;
    for (bool struck = true; struck; ++failing) {
      SCOPED_TRACE(testing::Message() << "allocation " << failing << " on rank " << victim);
      std::vector<double> found;
      std::string message;
      Status status = Status::finished;
      {
        const Shortage shortage(world.rank() == victim ? failing : -1);
        try {
          found = call(resources);
        } catch (const Error& error) {
          status = error.status();
          message = error.what();
        }
        struck = world.rank() == victim && shortage.has_struck();
      }
      struck = world.any(struck);

      EXPECT_EQ(world.all_gather(message), std::vector(world.size(), message));
      // The standard library does without some buffers. The last call of the loop lacks nothing.
      if (struck && status != Status::finished) {
        EXPECT_EQ(status, Status::no_resource) << message;
      } else {
        EXPECT_EQ(found, expected) << message;
      }
    }
    EXPECT_GT(failing, 10);
  }
}

class FailingRank : public testing::Test {
 protected:
  // Four tile rows, so that blocks go round the ring for more than one step.
  const Matrix rows_ = normal_rows(440, 2, 1);
  const Samples x_{rows_.values().data(), 220, 2, 2};
  const Samples y_{rows_.row(220).data(), 220, 2, 2};

  [[nodiscard]] Call test_with(const TestOptions& options) const {
    return [this, options](const Resources& resources) {
      return test(x_, y_, options, resources).null_statistics;
    };
  }
};

TEST_F(FailingRank, EndsATestOnResidentTiles) {
  expect_all_ranks_to_end_alike(test_with({{.permutations = 9}}));
}

TEST_F(FailingRank, EndsATestOnLandmarks) {
  expect_all_ranks_to_end_alike(test_with({{.permutations = 9, .landmarks = 16}, {.bandwidth = 1.0}}));
}

TEST_F(FailingRank, EndsATestOnSpreadSamples) {
  const Communicator world = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
  expect_all_ranks_to_end_alike([&](const Resources& resources) {
    const Range own = resources.communicator ? world.part(220) : Range{0, 220};
    Samples x(rows_.row(own.begin).data(), own.size(), 2, 2);
    Samples y(rows_.row(220 + own.begin).data(), own.size(), 2, 2);
    x.spread = y.spread = true;
    return test(x, y, {{.permutations = 9}, {.bandwidth = 1.0}}, resources).null_statistics;
  });
}

TEST_F(FailingRank, EndsATestOnStreamedTiles) {
  const Matrix wide = normal_rows(150, 2048, 2);
  const Call call = [&](const Resources& resources) {
    const Samples x(wide.values().data(), 75, 2048, 2048);
    const Samples y(wide.row(75).data(), 75, 2048, 2048);
    return test(x, y, {{.permutations = 9}, {.bandwidth = 60.0}}, resources).null_statistics;
  };
  // Two resident blocks of 144 rows and the rows being read would take 8.9 MB.
  expect_all_ranks_to_end_alike(call, 8'000'000);
}

TEST_F(FailingRank, EndsASweep) {
  const SweepOptions options{{.permutations = 9}, {KernelKind::gaussian, KernelKind::polynomial}, {1.0}};
  expect_all_ranks_to_end_alike([&](const Resources& resources) {
    return sweep(x_, y_, options, resources).sweep.back().null_statistics;
  });
}

TEST_F(FailingRank, EndsAMatch) {
  MatchOptions options;
  options.permutations = 9;
  expect_all_ranks_to_end_alike(
      [&](const Resources& resources) { return match(x_, y_, options, resources).costs; });
}

TEST_F(FailingRank, EndsKernelMeanMatching) {
  const KmmOptions options{.kernel = {.bandwidth = 1.0}, .max_iterations = 1};
  expect_all_ranks_to_end_alike(
      [&](const Resources& resources) { return kmm(x_, y_, options, resources).weights; });
}

// As the command runs on a text file: the root sends the rows, and collects the state of each stage.
TEST_F(FailingRank, EndsARunThatScattersRowsAndKeepsAJournal) {
  expect_all_ranks_to_end_alike([&](const Resources& resources) {
    KmmResult result;
    run_call(resources, [&](Context context) {
      context.journal = Journal::in_folder();
      const SourcePointer rows = serve_from_root(
          context.comm, context.comm.is_root() ? matrix_source(Matrix(rows_.view())) : nullptr);
      result =
          weighting::match_means(context, {rows, 220}, {.kernel = {.bandwidth = 1.0}, .max_iterations = 0});
    });
    return result.gap_history;
  });
}

}  // namespace
}  // namespace mmdkit

void* operator new(std::size_t bytes) {
  void* const memory =
      mmdkit::Shortage::strikes(bytes) ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// The linker sends the library's calls here, and leaves those of MPI and OpenMP alone.
extern "C" void* __real_aligned_alloc(std::size_t alignment, std::size_t bytes);
extern "C" void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return mmdkit::Shortage::strikes(bytes) ? nullptr : __real_aligned_alloc(alignment, bytes);
}

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&count, arguments);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
