// Every test holds on any number of ranks.
#include "parallel/communicator.hpp"

#include <gmock/gmock.h>
#include <mpi.h>

#include "base/error.hpp"
#include "parallel/distributed_bytes.hpp"
#include "parallel/ring.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Ranks : public testing::Test {
 protected:
  const Communicator comm = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
  const Index rank = comm.rank();
  const Index size = comm.size();
};

TEST_F(Ranks, Reduce) {
  EXPECT_EQ(comm.sum(rank + 1), size * (size + 1) / 2);
  EXPECT_EQ(comm.min(5 - rank), 6 - size);
  // In floating point, the ones would be lost.
  ExactSums sums(1);
  sums.add(std::array{rank == 0 ? 1e20 : 0.0});
  sums.add(std::array{1.0});
  sums.add(std::array{rank == size - 1 ? -1e20 : 0.0});
  comm.sum(sums);
  EXPECT_EQ(sums.values().front(), size);
}

TEST_F(Ranks, JoinPartsOfAnySizeInTheirOrder) {
  // Rank r brings r items, so the root brings none.
  const std::vector<Index> own = indices({rank * (rank - 1) / 2, rank * (rank + 1) / 2});
  EXPECT_EQ(comm.concatenate(own), indices({0, size * (size - 1) / 2}));
  const std::vector<std::vector<Index>> parts = comm.gather(own);
  if (!comm.is_root()) return;
  ASSERT_EQ(std::ssize(parts), size);
  for (Index r = 0; r < size; ++r) EXPECT_EQ(parts[r], indices({r * (r - 1) / 2, r * (r + 1) / 2}));
}

TEST_F(Ranks, PassBlocksRoundTheRing) {
  const Bytes own(1 + rank, static_cast<std::byte>(rank));
  Ring ring(comm, own, indices({1, size + 1}), size);
  ring.start();
  for (Index step = 0; step <= size; ++step, ring.advance()) {
    const Index owner = (rank + step) % size;
    EXPECT_TRUE(std::ranges::equal(ring.current(), Bytes(1 + owner, static_cast<std::byte>(owner))));
  }
}

TEST_F(Ranks, HandAStateOnInTheirOrder) {
  Index digits = 0;
  comm.in_turn([&] { digits = 10 * digits + rank + 1; }, digits);
  EXPECT_EQ(std::to_string(digits), std::string("123456789").substr(0, size));
}

TEST_F(Ranks, ReadEachOthersBytesWhileTheOwnersWait) {
  // The root has none, and the others more than one answer holds.
  const Index each = Transport::most_read_bytes / 8 + 3;
  const std::vector<Index> own = indices({std::max<Index>(rank - 1, 0) * each, rank * each});
  const DistributedBytes bytes(comm, std::as_bytes(std::span(own)));
  std::vector<Index> all((size - 1) * each);
  ASSERT_EQ(bytes.size(), 8 * std::ssize(all));
  const auto read = [&] { bytes.read(0, std::as_writable_bytes(std::span(all))); };
  comm.on_root(read);
  EXPECT_TRUE(!comm.is_root() || all == indices({0, std::ssize(all)}));
  comm.all_or_none(read);
  EXPECT_TRUE(all == indices({0, std::ssize(all)}));
}

TEST_F(Ranks, ShareFewerTasksThanRanks) {
  const auto name = [](Index i, const Context& /*alone*/) { return std::to_string(i); };
  EXPECT_THAT(distribute_tasks<std::string>({comm}, {"names", 2}, name), testing::ElementsAre("0", "1"));
}

TEST_F(Ranks, AllThrowTheErrorOfTheLowestThatFails) {
  const auto work = [&] {
    if (rank >= size / 2) throw input_error("rank {}", rank);
  };
  const std::string expected = fmt::format("rank {}", size / 2);
  EXPECT_THAT([&] { comm.all_or_none(work); }, ThrowsMessage<Error>(expected));
  EXPECT_THAT([&] { comm.together([&] { comm.all_or_none(work); }); }, ThrowsMessage<Error>(expected));
}

TEST_F(Ranks, LearnInAnyCollectiveThatOneHasLeft) {
  ExactSums sums(3);
  std::string text = "text";
  const std::vector<std::function<void()>> collectives{
      [] {},
      [&] { (void)comm.sum(1); },
      [&] { comm.sum(sums); },
      [&] { comm.broadcast(text); },
      [&] { (void)comm.all_gather(text); },
      [&] { comm.all_or_none([] { throw usage_error("other"); }); }};
  for (const Index leaver : {Index{0}, size - 1}) {
    for (const auto& collective : collectives) {
      const auto work = [&] {
        if (rank == leaver) throw resource_error("alone");
        collective();
      };
      EXPECT_THAT([&] { comm.together(work); }, ThrowsMessage<Error>("alone"));
      EXPECT_EQ(comm.sum(1), size);
    }
  }
}

TEST_F(Ranks, RefuseACommunicatorThatIsNoGroup) {
  EXPECT_THAT([] { Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_NULL)); },
              ThrowsMessage<Error>(HasSubstr("MPI_COMM_NULL")));
  if (size == 1) return;
  const int side = comm.rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &both);
  EXPECT_THAT([&] { Communicator::duplicate(MPI_Comm_c2f(both)); },
              ThrowsMessage<Error>(HasSubstr("intercommunicator")));
  MPI_Comm_free(&both);
  MPI_Comm_free(&half);
}

TEST_F(Ranks, ThrowWhatMpiReturnsAndMakeNoCallAfterIt) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const auto fails = ThrowsMessage<Error>(HasSubstr("MPI failed"));
  Bytes bytes(8);
  const int no_rank = comm.size();

  auto transport = mpi_transport(MPI_Comm_c2f(MPI_COMM_WORLD));
  EXPECT_THAT([&] { transport->broadcast(bytes, no_rank); }, fails);
  EXPECT_THAT([&] { transport->sum(1); }, fails);

  // The receive that is already posted would never be matched.
  transport = mpi_transport(MPI_Comm_c2f(MPI_COMM_WORLD));
  auto requests = transport->start_requests();
  requests->receive(bytes, 0);
  EXPECT_THAT([&] { requests->send(bytes, no_rank); }, fails);
  requests.reset();

  // A message that is too long for its buffer fails only in the wait, which cannot throw.
  if (size > 1) {
    transport = mpi_transport(MPI_Comm_c2f(MPI_COMM_WORLD));
    Bytes too_few(4);
    requests = transport->start_requests();
    requests->receive(too_few, (comm.rank() + 1) % comm.size());
    requests->send(bytes, (comm.rank() + comm.size() - 1) % comm.size());
    requests.reset();
    EXPECT_THAT([&] { transport->sum(1); }, fails);
  }

  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  EXPECT_EQ(comm.sum(1), size);
}

// It takes over a gigabyte on each of two ranks, so it is started by itself.
using LargeMessage = Ranks;

TEST_F(LargeMessage, ArrivesWholeFromAPeerAndByBroadcast) {
  ASSERT_EQ(size, 2);
  // Each word holds its place, so that a piece that is lost or put elsewhere shows.
  const Index count = (Index{1} << 27) + 1001;
  const auto words = std::make_unique_for_overwrite<Index[]>(count);
  Index* const first = words.get();
  const auto memory = std::as_writable_bytes(std::span(first, count));
  const auto misplaced = [&] {
    Index wrong = 0;
    for (Index i = 0; i < count; ++i) wrong += first[i] != i ? 1 : 0;
    return wrong;
  };
  Transfer transfer;
  if (rank == 0) {
    for (Index i = 0; i < count; ++i) first[i] = i;
    comm.send(transfer, memory, 1);
  } else {
    comm.receive(transfer, memory, 0);
  }
  transfer.wait();
  EXPECT_EQ(comm.sum(comm.bytes_sent()), 8 * count);
  if (rank == 0) std::memset(first, 0, memory.size());
  comm.broadcast_in_place(memory, 1);
  EXPECT_EQ(misplaced(), 0);
}

}  // namespace
}  // namespace mmdkit

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  MPI_Init(&argc, &argv);
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
