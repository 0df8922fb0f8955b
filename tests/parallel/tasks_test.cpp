#include "parallel/tasks.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <map>

#include "base/error.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

using testing::ElementsAre;
using testing::Key;

Status status_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.status();
  }
  return Status::finished;
}

Journal::State state(Index value) {
  return [value] { return to_bytes(value); };
}

using Stages = std::map<std::string, Bytes>;

Stages stages_of(const Journal& journal) {
  Stages stages;
  journal.each_piece([&](const std::string& key, const Bytes& piece) {
    stages[key].insert(stages[key].end(), piece.begin(), piece.end());
  });
  return stages;
}

TEST(Threads, DoEveryItemOnce) {
  std::vector<std::atomic<int>> visits(1000);
  parallel_for(3, 1000, [&](Index item, int /*thread*/) { ++visits[item]; });
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 1);
}

TEST(Threads, RethrowTheErrorOfTheLowestItem) {
  const auto work = [](Index item, int /*thread*/) {
    if (item >= 40) throw input_error("item {}", item);
  };
  EXPECT_THAT([&] { parallel_for(3, 1000, work); }, testing::ThrowsMessage<Error>("item 40"));
}

TEST(Journal, ThatKeepsNothingNeverAsksForAState) {
  const Journal journal;
  journal.keep({}, "stage", []() -> Bytes { throw std::logic_error("asked"); });
  EXPECT_EQ(journal.recall({}, "stage"), std::nullopt);
}

TEST(Journal, ReplacesAppendsAndForgetsWithinAPart) {
  const Journal journal = Journal::in_folder();
  const Journal first = journal.within("task/1/");
  journal.keep({}, "a", state(1));
  journal.keep({}, "a", state(2));
  journal.append({}, "a", state(3));
  first.keep({}, "a", state(4));
  journal.within("task/10/").keep({}, "a", state(5));
  EXPECT_EQ(journal.recall({}, "a"), to_bytes(Index{2}, Index{3}));
  EXPECT_EQ(first.recall({}, "a"), to_bytes(Index{4}));
  first.forget_all();
  EXPECT_THAT(stages_of(journal), ElementsAre(Key("a"), Key("task/10/a")));
}

TEST(Journal, GivesALongStateBackInPiecesOfWholeAppends) {
  const Journal journal = Journal::in_folder();
  std::vector<std::vector<Index>> lists;
  for (const Index length : {10, 200'000, 0, 70'000, 70'000, 3}) lists.emplace_back(length, length + 1);
  for (const auto& list : lists) journal.append({}, "long", [&] { return to_bytes(list); });
  EXPECT_EQ(journal.count_pieces(), 3);
  std::vector<std::vector<Index>> replayed;
  journal.replay({}, "long", [&](ByteReader& reader) { reader(replayed.emplace_back()); });
  EXPECT_EQ(replayed, lists);
}

TEST(Rounds, CollectAStateOnlyForACheckpointAndSaveItBeforeStopping) {
  Stages saved;
  bool cancel = false;
  const Context context{.journal = Journal::in_folder(),
                        .checkpointer = std::make_shared<Checkpointer>(
                            Checkpointer{1e9, [&](const Journal& all) { saved = stages_of(all); }}),
                        .cancelled = [&] { return cancel; }};
  end_stage(context, "first", state(1));
  end_round(context, "second", state(2));
  EXPECT_TRUE(saved.empty());
  EXPECT_THAT(stages_of(context.journal), ElementsAre(Key("first")));

  cancel = true;
  EXPECT_EQ(status_of([&] { end_round(context, "second", state(3)); }), Status::interrupted);
  EXPECT_EQ(saved, (Stages{{"first", to_bytes(Index{1})}, {"second", to_bytes(Index{3})}}));
}

TEST(Tasks, RunOnceEachAndAreJournalledOnceHoweverOftenTheRunStops) {
  constexpr Index count = 20;
  std::atomic<Index> runs = 0;
  const auto square = [&](Index i, const Context& /*team*/) { return ++runs, i * i; };
  Context context{.journal = Journal::in_folder(), .cancelled = [] { return true; }, .round_seconds = 0.0};
  std::vector<Index> squares;
  Index stops = 0;
  // Each start is in the other form, and on other threads.
  while (status_of([&] {
           squares = distribute_tasks<Index>(context, {"squares", count, stops % 2 == 0}, square);
         }) == Status::interrupted) {
    context.threads = 1 + static_cast<int>(++stops % 3);
  }
  EXPECT_GE(stops, count / 3);
  EXPECT_EQ(runs, count);
  ASSERT_EQ(std::ssize(squares), count);
  for (Index i = 0; i < count; ++i) EXPECT_EQ(squares[i], i * i);
  // A count for each round; a number, a size and a result for each task.
  EXPECT_EQ(std::ssize(stages_of(context.journal).at("squares")), 8 * stops + 24 * count);
}

TEST(Tasks, ThatAreCancelledMidwayStartAfreshAndTheOthersAreKept) {
  std::atomic<Index> finished = 0;
  bool is_endless = true;
  const auto task = [&](Index i, const Context& alone) {
    LocalWork work(alone);
    while (i == 2 && is_endless) work.update();
    return ++finished, 10 * i;
  };
  Context context{.threads = 2, .journal = Journal::in_folder(), .cancelled = [&] { return finished >= 2; }};
  EXPECT_EQ(status_of([&] { distribute_tasks<Index>(context, {"tens", 3}, task); }), Status::interrupted);

  is_endless = false;
  context.cancelled = {};
  EXPECT_THAT(distribute_tasks<Index>(context, {"tens", 3}, task), ElementsAre(0, 10, 20));
  EXPECT_EQ(finished, 3);
}

struct Earlier {
  Index dropped = 0;
  double kept = 0.0;

  auto fields() { return MMDKIT_NAMED(dropped, kept); }
};

struct Later {
  double kept = 0.0;
  std::string added;

  auto fields() { return MMDKIT_NAMED(added, kept); }
};

struct Fewer {
  double kept = 0.0;

  auto fields() { return MMDKIT_NAMED(kept); }
};

TEST(Tasks, AreRecalledByNameAndComputedAgainOnlyIfAMemberIsLacking) {
  std::vector<std::string> notes;
  const Context context{
      .log = std::make_shared<Log>([&](std::string_view line) { notes.emplace_back(line); }),
      .journal = Journal::in_folder()};
  distribute_tasks<Earlier>(context, {"figures", 2}, [](Index, const Context&) { return Earlier{7, 1.5}; });
  EXPECT_EQ(
      distribute_tasks<Fewer>(context, {"figures", 2}, [](Index, const Context&) { return Fewer{}; })[1].kept,
      1.5);
  EXPECT_TRUE(notes.empty());
  const auto later = distribute_tasks<Later>(context, {"figures", 2}, [](Index, const Context&) {
    return Later{2.5, "new"};
  });
  EXPECT_EQ(later[1].kept, 2.5);
  EXPECT_THAT(notes, testing::Contains(testing::HasSubstr("lacks \"added\"")));
}

TEST(Tasks, RefuseAStoredResultOfAnotherType) {
  const Context context{.journal = Journal::in_folder()};
  distribute_tasks<std::string>(context, {"figures", 1},
                                [](Index, const Context&) { return std::string("text"); });
  EXPECT_EQ(status_of([&] {
              distribute_tasks<Index>(context, {"figures", 1}, [](Index i, const Context&) { return i; });
            }),
            Status::bad_input);
}

TEST(Tasks, DivideTheMemoryAmongOnlyAsManyThreadsAsFit) {
  const auto parts = distribute_tasks<Index>(
      {.threads = 4, .memory_bytes = 1000}, {.key = "parts", .count = 3, .thread_bytes = 400},
      [](Index /*i*/, const Context& alone) { return alone.memory_bytes; });
  EXPECT_THAT(parts, ElementsAre(500, 500, 500));
}

}  // namespace
}  // namespace mmdkit
