#include "inference/label_statistic.hpp"

#include "parallel/rounds.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

constexpr Index labelings_per_batch = 25;

}  // namespace

NullDraws score_labelings(const Context& context, const Design& design, const Labelings& labelings,
                          const LabelStatistic& statistic) {
  const auto score_batch = [&](Index batch, const Context& alone) {
    const Range numbers =
        intersect({batch * labelings_per_batch, (batch + 1) * labelings_per_batch}, {0, labelings.count()});
    std::vector<std::uint8_t> in_x(design.rows());
    std::vector<double> scores;
    LocalWork work(alone);
    for (Index number = numbers.begin; number < numbers.end; ++number) {
      work.update();
      const LabelBits labels = labelings.draw(number);
      for (Index row = 0; row < design.rows(); ++row) in_x[row] = labels[design.unit_of(row)] ? 1 : 0;
      scores.push_back(statistic.score(in_x));
    }
    return scores;
  };
  NullDraws draws{.tolerance = statistic.tolerance};
  const Tasks batches{.name = "batches of labelings",
                      .count = divide_up(labelings.count(), labelings_per_batch),
                      .are_alike = true};
  for (const std::vector<double>& scores : share_tasks<std::vector<double>>(context, batches, score_batch))
    draws.statistics.insert(draws.statistics.end(), scores.begin(), scores.end());
  return draws;
}

}  // namespace mmdkit
