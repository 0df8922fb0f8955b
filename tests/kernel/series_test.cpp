// The Gaussian kernel's series, on every instruction set that this CPU runs, against the plain formula.

#include "kernel/sums/series.hpp"

#include "support/each_target.hpp"
#include "support/samples.hpp"

namespace mmdkit {
namespace {

/// Every second row is as long as the reach allows.
Matrix rows_within(double reach, Index count, Index features, std::uint64_t seed) {
  Matrix rows = normal_rows(count, features, seed);
  for (Index i = 0; i < count; ++i) {
    const double length = plain_pair(Geometry::dot_product, rows.row(i), rows.row(i));
    const double factor = std::sqrt((i % 2 == 0 ? reach : reach / static_cast<double>(i)) / length);
    for (double& value : rows.row(i)) value *= factor;
  }
  return rows;
}

/// The largest error of a mean of kernel values, whose weights are of either sign.
double worst_series_error(Index features, Index degree, double error, Index sources) {
  const double reach = GaussianSeries::reach_for(degree, error);
  const GaussianSeries series(features, degree, reach);
  const GaussianSeries::Cost cost = GaussianSeries::cost(features, degree);
  EXPECT_LE(series.size(), cost.most_moments);
  // The first rows are also the sources, so that products reach both ends of their range.
  const Matrix rows = rows_within(reach, 53, features, degree);
  std::vector<double> weights(sources);
  for (Index j = 0; j < sources; ++j) weights[j] = (j % 3 == 2 ? -1.0 : 1.0) / static_cast<double>(sources);
  Buffer<double> scratch(cost.scratch_values);
  std::ranges::fill(scratch.span(), not_a_number);
  Buffer<double> moments(series.size());
  std::ranges::fill(moments.span(), 0.0);
  std::vector<double> sums(rows.rows());

  series.add_moments(rows.view().row_block({0, sources}), weights.data(), scratch.data(), moments.data());
  series.weigh(moments.span());
  series.evaluate(rows.view(), moments.data(), scratch.data(), sums.data());

  double worst = 0.0;
  for (Index i = 0; i < rows.rows(); ++i) {
    long double expected = 0.0L;
    for (Index j = 0; j < sources; ++j)
      expected +=
          weights[j] * std::exp(-0.5L * plain_pair(Geometry::squared_distance, rows.row(i), rows.row(j)));
    const auto missed = static_cast<double>(std::abs(sums[i] - expected));
    worst = missed <= worst ? worst : missed;
  }
  return worst;
}

TEST_P(OnEachTarget, ASeriesKeepsToItsErrorWithinItsReach) {
  constexpr std::array<std::pair<Index, Index>, 6> kinds{
      {{1, 24}, {2, 1}, {3, 24}, {5, 12}, {8, 9}, {12, 4}}};
  for (const auto& [features, degree] : kinds) {
    for (const double error : {0x1p-48, 1e-10}) {
      for (const Index sources : {1, 49})
        EXPECT_LE(worst_series_error(features, degree, error, sources), error) << features << " " << sources;
    }
  }
}

}  // namespace
}  // namespace mmdkit
