#include "analyses/kmm/balance.hpp"

#include <cmath>

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"

namespace mmdkit {

ColumnMoments column_moments(const Context& context, const SourcePointer& rows,
                             std::span<const double> weights) {
  const Index width = rows->columns();
  const Matrix first = fetch_rows(context.comm, *rows, std::vector<Index>{0});
  ColumnMoments moments{{first.row(0).begin(), first.row(0).end()}};

  // Columns may differ in scale by any factor, so each sum keeps its own places.
  enum Sum : Index { plain, weighted, squared, sums_per_column };
  std::vector<std::vector<ExactSum>> sums;
  context.comm.all_or_none(
      [&] { sums.assign(context.threads, std::vector<ExactSum>(width * sums_per_column)); });
  FeatureBlocks blocks(context, rows, scaled_columns(moments.origin, std::vector(width, 1.0)),
                       /*keep=*/false);
  blocks.visit(context, [&](const FeatureBlock& block) {
    std::vector<double> terms(width * sums_per_column);
    for (Index i = 0; i < block.rows.size(); ++i) {
      for (Index k = 0; k < width; ++k) {
        const double value = block.features(i, k);
        terms[plain * width + k] += value;
        terms[weighted * width + k] += value * weights[block.rows.begin + i];
        terms[squared * width + k] += value * value;
      }
    }
    for (std::size_t k = 0; k < terms.size(); ++k) sums[block.thread][k].add(terms[k]);
  });
  std::vector<ExactSum>& all = sums.front();
  for (int thread = 1; thread < context.threads; ++thread) {
    for (std::size_t k = 0; k < all.size(); ++k) all[k].merge(sums[thread][k]);
  }
  context.comm.sum(all);

  const auto count = static_cast<double>(rows->rows());
  const double total_weight = total(weights);
  for (Index k = 0; k < width; ++k) {
    const double mean = all[plain * width + k].value() / count;
    moments.mean.push_back(mean);
    moments.weighted_mean.push_back(all[weighted * width + k].value() / total_weight);
    moments.variance.push_back(std::max(0.0, all[squared * width + k].value() - count * mean * mean) /
                               std::max(1.0, count - 1.0));
  }
  return moments;
}

std::vector<FeatureBalance> feature_balance(const Context& context, const SourcePointer& train,
                                            const SourcePointer& test, std::span<const double> weights) {
  const ColumnMoments x = column_moments(context, train, weights);
  const ColumnMoments y = column_moments(context, test, RowVector(test->rows(), 1.0));
  std::vector<FeatureBalance> balance;
  for (Index k = 0; k < train->columns(); ++k) {
    const auto difference = [&](double mean) {
      const double value = ((x.origin[k] - y.origin[k]) + (mean - y.mean[k])) /
                           std::sqrt((x.variance[k] + y.variance[k]) / 2.0);
      return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    balance.push_back({difference(x.mean[k]), difference(x.weighted_mean[k])});
  }
  return balance;
}

}  // namespace mmdkit
