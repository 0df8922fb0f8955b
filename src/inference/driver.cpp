#include "inference/driver.hpp"

#include "parallel/rounds.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

/// Most tests with nothing to find need no more. It fills whole words of labels.
constexpr Index first_draws_of_sequential_test = 128;
constexpr Index batch_growth = 8;
constexpr Index draws_per_task = 25;

/// The draws that are kept, and the count of all.
struct DrawsSoFar {
  std::vector<NullDraws> all;
  Tally tally;

  auto fields() { return MMDKIT_NAMED(all, tally); }
};

}  // namespace

Range batch_from(const DrawPlan& plan, Index first) {
  if (plan.enough_reached == 0) return {first, plan.count};
  const Index end =
      std::clamp(batch_growth * first, first_draws_of_sequential_test, first + most_in_sequential_batch);
  return {first, std::min(end, plan.count)};
}

std::vector<NullDraws> draw_null(const Context& context, const DrawPlan& plan,
                                 const BatchStatistic& statistic) {
  const auto batch_at = [&](Index first) {
    return Range{first, first + std::min(batch_from(plan, first).size(), statistic.most_in_batch)};
  };
  DrawsSoFar state{statistic.score(context, batch_at(0))};
  std::vector<NullDraws>& all = state.all;
  Tally& tally = state.tally;
  if (plan.count == 0) return all;
  tally = all.front().tally(plan);
  if (auto stored = tally.wants_more() ? context.recall<DrawsSoFar>("draws") : std::nullopt)
    state = std::move(*stored);

  const Index most_kept = plan.enough_reached > 0 ? most_kept_draws : plan.count;
  while (tally.wants_more()) {
    const Range numbers = batch_at(1 + tally.draws());
    const Context batch = context.within("later draws/");
    const std::vector<NullDraws> more = statistic.score(batch, numbers);
    batch.journal.forget_all();
    const Index kept = intersect(numbers, {0, most_kept}).size();
    for (std::size_t k = 0; k < all.size(); ++k)
      std::copy_n(more[k].statistics.begin(), kept, std::back_inserter(all[k].statistics));
    for (Index i = 0; i < numbers.size() && tally.wants_more(); ++i) tally.add(more.front().statistics[i]);
    end_stage(context, "draws", [&] { return to_bytes(state); });
  }
  for (NullDraws& draws : all) draws.statistics.resize(std::min(most_kept, 1 + tally.draws()));
  if (tally.draws() >= most_kept) all.front().counted = tally;
  return all;
}

BatchStatistic draw_by_draw(std::vector<double> tolerances,
                            std::function<void(Index, std::vector<double>&)> score) {
  return {[tolerances = std::move(tolerances), score = std::move(score)](const Context& context,
                                                                         Range numbers) {
    const auto score_some = [&](Index task, const Context& alone) {
      const Index first = numbers.begin + task * draws_per_task;
      std::vector<double> statistics;
      LocalWork work(alone);
      for (Index number = first; number < std::min(first + draws_per_task, numbers.end); ++number) {
        work.update();
        score(number, statistics);
      }
      return statistics;
    };
    const Tasks tasks{
        .key = "batches of labelings", .count = divide_up(numbers.size(), draws_per_task), .are_alike = true};
    std::vector<NullDraws> all;
    for (const double tolerance : tolerances) all.push_back({{}, tolerance});
    for (const std::vector<double>& statistics :
         distribute_tasks<std::vector<double>>(context, tasks, score_some)) {
      for (std::size_t i = 0; i < statistics.size(); ++i)
        all[i % all.size()].statistics.push_back(statistics[i]);
    }
    return all;
  }};
}

}  // namespace mmdkit
