#include "inference/driver.hpp"

#include "parallel/rounds.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

/// Most tests with nothing to find need no more. It fills whole words of labels.
constexpr Index first_draws_of_sequential_test = 128;
constexpr Index most_growth = 100;
constexpr Index draws_per_task = 25;

/// Twice as many draws as the tally seems to need, with the observed one.
Index draws_wanted(const DrawPlan& plan, const Tally& tally) {
  if (plan.enough_reached == 0) return plan.count;
  const Index reached = tally.draws_reaching();
  const Index estimate =
      reached == 0 ? most_growth * tally.draws() : 2 * plan.enough_reached * tally.draws() / reached;
  return std::min(plan.count, std::max(1 + estimate, tally.draws() + first_draws_of_sequential_test));
}

}  // namespace

Range first_batch(const DrawPlan& plan) {
  return {0, plan.enough_reached > 0 ? std::min(plan.count, first_draws_of_sequential_test) : plan.count};
}

std::vector<NullDraws> draw_null(const Context& context, const DrawPlan& plan,
                                 const BatchStatistic& statistic) {
  std::vector<NullDraws> all =
      statistic.score(context, {0, std::min(first_batch(plan).end, statistic.most_in_batch)});
  if (plan.count == 0) return all;
  Tally tally = all.front().tally(plan);
  if (tally.wants_more()) {
    if (auto stored = context.recall<std::vector<NullDraws>>("draws")) all = std::move(*stored);
    tally = all.front().tally(plan);
  }

  while (tally.wants_more()) {
    const Index first = 1 + tally.draws();
    const Index count = std::min(draws_wanted(plan, tally) - first, statistic.most_in_batch);
    const Context batch = context.within("later draws/");
    const std::vector<NullDraws> more = statistic.score(batch, {first, first + count});
    batch.journal.forget_all();
    for (std::size_t k = 0; k < all.size(); ++k)
      all[k].statistics.insert(all[k].statistics.end(), more[k].statistics.begin(), more[k].statistics.end());
    for (Index i = 0; i < count && tally.wants_more(); ++i) tally.add(more.front().statistics[i]);
    end_stage(context, "draws", [&] { return to_bytes(all); });
  }
  for (NullDraws& draws : all) draws.statistics.resize(1 + tally.draws());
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
