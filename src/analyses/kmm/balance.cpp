#include "analyses/kmm/balance.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "analyses/kmm/weighted_moments.hpp"
#include "kernel/sums/line_sums.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::weighting {
namespace {

/// Sorting a feature takes one such pair for each row.
using ValueAndRow = std::pair<double, Index>;

/// A feature's figures as they travel between ranks, with NaN for what is not defined.
struct FeatureFigures {
  /// Each array holds a figure before weighting, and then after.
  std::array<double, 2> mean_difference{};
  std::array<double, 2> variance_ratio{};
  std::array<double, 2> ks{};
  double spread = 0.0;

  auto fields() { return std::tie(mean_difference, variance_ratio, ks, spread); }
};

/// A feature's Kolmogorov-Smirnov distance between the samples, before weighting and after.
std::array<double, 2> ks_distances(MatrixView column, const TrainAndTest& samples,
                                   std::span<const double> weights) {
  std::vector<ValueAndRow> sorted(column.rows);
  for (Index row = 0; row < column.rows; ++row) sorted[row] = {column(row, 0), row};
  // The rows at the least value need no sorting, and in a 0/1 column nor do the others.
  const double least = std::ranges::min(sorted).first;
  const auto rest = std::partition(sorted.begin(), sorted.end(),
                                   [&](const ValueAndRow& entry) { return entry.first == least; });
  if (!std::ranges::is_sorted(rest, sorted.end(), {}, &ValueAndRow::first))
    std::ranges::sort(rest, sorted.end(), {}, &ValueAndRow::first);

  const std::array totals{static_cast<double>(samples.m), total(weights), static_cast<double>(samples.n())};
  // The weight up to a value: of the training rows before weighting and after, and of the test rows.
  std::array<double, 3> below{};
  std::array<double, 2> distances{};
  for (Index i = 0; i + 1 < column.rows; ++i) {
    const auto [value, row] = sorted[i];
    below[row < samples.m ? 0 : 2] += samples.weight(row);
    if (row < samples.m) below[1] += weights[row];
    if (sorted[i + 1].first == value) continue;
    for (const int k : {0, 1})
      distances[k] = std::max(distances[k], std::abs(below[k] / totals[k] - below[2] / totals[2]));
  }
  return distances;
}

FeatureFigures compare_feature(MatrixView column, const TrainAndTest& samples,
                               std::span<const double> weights) {
  const Index m = samples.m;
  const auto value_of = [&](Index row) { return column(row, 0); };
  const auto sampling = [&](Index row) { return samples.weight(row); };
  const WeightedMoments plain = weighted_moments({0, m}, value_of, sampling);
  const WeightedMoments weighted =
      weighted_moments({0, m}, value_of, [&](Index row) { return weights[row]; });
  const WeightedMoments test = weighted_moments({m, column.rows}, value_of, sampling);
  const double spread = std::sqrt((plain.variance + test.variance) / 2.0);
  return {{plain.mean_less(test) / spread, weighted.mean_less(test) / spread},
          {plain.variance / test.variance, weighted.variance / test.variance},
          ks_distances(column, samples, weights),
          spread};
}

std::string_view balance_remedy(const KmmResult& result, Index feature) {
  const double widest = std::ranges::max(result.balance, {}, &FeatureBalance::spread).spread;
  const double spread = result.balance[feature].spread;
  if (spread > 0.0 && spread < widest / 3.0)
    return "features of a larger scale hide it from the kernel, so give --transform zscore";
  if (result.share_at_max > 0.0) return "some weights are at the cap, so raise --max-weight";
  if (result.ridge > 0.0) {
    return "a lower --ridge or --min-ess, or a narrower --bandwidth, trades effective sample size for "
           "balance, "
           "unless no training rows lie where the test rows do";
  }
  return "try a gaussian kernel with a narrower --bandwidth, and check that training rows lie where the test "
         "rows do";
}

}  // namespace

std::vector<FeatureBalance> feature_balance(const Context& context, const TrainAndTest& samples,
                                            std::span<const double> weights) {
  const Communicator& comm = context.comm;
  const RowSource& source = *samples.rows;
  const Index column_bytes = source.rows() * Index{sizeof(double)};
  const Index sort_bytes = source.rows() * Index{sizeof(ValueAndRow)};
  context.require(3 * column_bytes + sort_bytes, "use fewer rows");
  const Index room = std::min(context.memory_bytes / 3, Index{1} << 26);
  const Index step = std::max<Index>(1, room / column_bytes);
  const auto threads = static_cast<int>(std::clamp<Index>(room / sort_bytes, 1, context.threads));

  const Range own = own_part(comm, source, source.columns());
  std::vector<FeatureFigures> figures(own.size());
  const Index most = comm.max(own.size());
  for (Index done = 0; done < most; done += step) {
    comm.all_or_none([&] {
      const Range batch = intersect({own.begin + done, own.begin + done + step}, own);
      if (batch.empty()) return;
      Matrix values(source.rows(), batch.size());
      source.read(indices({0, source.rows()}), batch, values.view());
      parallel_for(threads, batch.size(), [&](Index j, int /*thread*/) {
        figures[done + j] =
            compare_feature(values.view().block({0, values.rows()}, {j, j + 1}), samples, weights);
      });
    });
    if (done + step < most) end_round(context);
  }
  std::vector<FeatureBalance> balance;
  balance.reserve(source.columns());
  for (const auto& [means, ratios, ks, spread] : comm.concatenate(std::move(figures))) {
    balance.push_back({if_finite(means[0]), if_finite(means[1]), if_finite(ratios[0]), if_finite(ratios[1]),
                       ks[0], ks[1], spread});
  }
  return balance;
}

WorstBalance::WorstBalance(const KmmResult& result) {
  double largest = -1.0;
  for (Index k = 0; k < std::ssize(result.balance); ++k) {
    const FeatureBalance& feature = result.balance[k];
    if (feature.ks_after > result.balance[in_distribution].ks_after) in_distribution = k;
    unbalanced_before += std::abs(feature.before.value_or(0.0)) > good_balance ? 1 : 0;
    if (!feature.after) continue;
    const double size = std::abs(*feature.after);
    unbalanced += size > good_balance ? 1 : 0;
    if (size > largest) std::tie(largest, in_mean) = std::pair(size, k);
  }
  if (result.balance.empty()) return;
  const auto features = static_cast<double>(result.d);
  const double per_test_row = 1.0 / static_cast<double>(result.n);
  // The largest of d mean differences between two samples of one distribution is about this large.
  const double chance_in_mean =
      std::sqrt(2.0 * std::log(2.0 * features) * (1.0 / static_cast<double>(result.m) + per_test_row));
  // Chance takes the largest of d distances above this in 5% of cases. The kernel does not balance fine
  // detail, so the training rows count by their effective sample size.
  const double chance_in_distribution =
      std::sqrt(std::log(40.0 * features) / 2.0 * (1.0 / result.effective_sample_size + per_test_row));
  mean_differs = largest > std::max(good_balance, chance_in_mean);
  distribution_differs =
      result.balance[in_distribution].ks_after > std::max(good_balance, chance_in_distribution);
}

void warn_of_imbalance(Log& log, const KmmResult& result,
                       const std::function<std::string(Index)>& feature_name) {
  const WorstBalance worst(result);
  if (!worst.mean_differs && !worst.distribution_differs) return;
  const Index feature = worst.mean_differs ? worst.in_mean.value_or(0) : worst.in_distribution;
  const FeatureBalance& balance = result.balance[feature];
  const std::string how_far =
      worst.mean_differs
          ? fmt::format("{:.2f} standard deviations apart", std::abs(balance.after.value_or(0.0)))
          : fmt::format("at a Kolmogorov-Smirnov distance of {:.2f}", balance.ks_after);
  log.warn(fmt::format("the weights leave an imbalance: \"{}\" stays {}; {}", feature_name(feature), how_far,
                       balance_remedy(result, feature)));
}

}  // namespace mmdkit::weighting
