// Hotelling's T^2 from one decomposition of the total scatter, which no labeling changes.
//
// Let Q be the left singular vectors of the centred rows, t their squared singular values, and z = Q'c for
// the centred labels c of length 1. The scatter within the groups is then diag(t) - w w', with w = sqrt(t) z.
// By the Sherman-Morrison formula T^2 = (N - 2) a / (1 - a), where a = sum w^2 / (t + ridge) is the score.

#include <fmt/core.h>

#include <Eigen/Eigenvalues>
#include <chrono>
#include <cmath>
#include <future>
#include <thread>

#include "analyses/classical/statistics.hpp"
#include "inference/distributions.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::classical {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double score_tolerance = 1e-11;
/// Eigenvalues below this fraction of the largest are rounding, and their directions are left out.
constexpr double rank_tolerance = 1e-11;
/// A matrix of up to this many rows is decomposed within a small part of a second.
constexpr Index quickly_decomposed_rows = 256;

/// The eigenvalues of a symmetric matrix that stand clear of rounding, ascending, and their vectors.
struct Spectrum {
  Eigen::VectorXd values;
  RowMajor vectors;
};

/// Reads the lower triangle. Eigen's solver cannot be stopped, so a large matrix is decomposed on a thread
/// that owns its data, and that a cancelled run leaves to finish by itself.
Spectrum spectrum_of(const Context& context, Eigen::MatrixXd symmetric) {
  const bool is_quick = symmetric.rows() <= quickly_decomposed_rows;
  std::packaged_task<Spectrum()> decompose([matrix = std::move(symmetric)]() mutable {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
    matrix.resize(0, 0);
    const Eigen::VectorXd& values = solver.eigenvalues();
    const Index rank = (values.array() > rank_tolerance * std::abs(values.maxCoeff())).count();
    return Spectrum{values.tail(rank), solver.eigenvectors().rightCols(rank)};
  });
  std::future<Spectrum> spectrum = decompose.get_future();
  is_quick ? decompose() : std::thread(std::move(decompose)).detach();
  LocalWork work(context);
  while (spectrum.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) work.update();
  return spectrum.get();
}

RowMajor to_eigen(MatrixView values) {
  return Eigen::Map<const RowMajor, 0, Eigen::OuterStride<>>(values.data, values.rows, values.columns,
                                                             Eigen::OuterStride<>(values.stride));
}

/// The squares of z = Q'c. The columns of Q sum to zero, so the rows of either group will do.
Eigen::ArrayXd squared_projections(const RowMajor& basis, Sides in_x) {
  const Index m = count_x(in_x);
  const Index n = std::ssize(in_x) - m;
  const int smaller = m <= n ? 1 : 0;
  Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(basis.cols());
  for (Index row = 0; row < m + n; ++row) {
    if (in_x[row] == smaller) sum += basis.row(row);
  }
  return sum.transpose().array().square() * (static_cast<double>(m + n) / static_cast<double>(m * n));
}

/// The largest eigenvalue of diag(t) - w w', which lies between the two largest t, by bisection.
double largest_within(const Eigen::ArrayXd& t, const Eigen::ArrayXd& squared_w) {
  if (t.size() == 0) return 0.0;
  double low = t.size() > 1 ? t[t.size() - 2] : 0.0;
  double high = t[t.size() - 1];
  for (int step = 0; step < 50; ++step) {
    const double middle = 0.5 * (low + high);
    ((squared_w / (t - middle)).sum() < 1.0 ? low : high) = middle;
  }
  return high;
}

LabelStatistic as_t_squared(std::function<double(Sides)> score, Index rows) {
  const auto reported = [freedom = static_cast<double>(rows - 2)](double a) {
    return a < 1.0 - 1e-14 ? freedom * a / (1.0 - a) : HUGE_VAL;
  };
  return {std::move(score), score_tolerance, reported};
}

/// The columns centred, and of length 1 unless constant, so that units do not decide the rank.
RowMajor standard_columns(MatrixView rows) {
  RowMajor columns = to_eigen(rows);
  // The first step makes a constant column exactly zero, and keeps a large offset out of the mean.
  columns.rowwise() -= Eigen::RowVectorXd(columns.row(0));
  columns.rowwise() -= Eigen::RowVectorXd(columns.colwise().mean());
  const Eigen::RowVectorXd lengths = columns.colwise().norm().cwiseMax(std::numeric_limits<double>::min());
  columns.array().rowwise() /= lengths.array();
  return columns;
}

/// Calls work(run of the rows) for runs that are short enough to stop between them.
template <typename Work>
void for_runs_of_rows(const Context& context, std::string_view unit, RowMajor& rows, const Work& work) {
  constexpr Index run = 128;
  LocalWork progress(context, unit, rows.rows());
  for (Index first = 0; first < rows.rows(); first += run) {
    progress.update(first);
    work(rows.middleRows(first, std::min(run, rows.rows() - first)));
  }
}

}  // namespace

LabelStatistic hotelling(const Context& context, MatrixView rows, bool f_test) {
  RowMajor columns = standard_columns(rows);
  Eigen::MatrixXd products = Eigen::MatrixXd::Zero(rows.columns, rows.columns);
  for_runs_of_rows(context, "rows summed", columns,
                   [&](auto run) { products.selfadjointView<Eigen::Lower>().rankUpdate(run.transpose()); });
  const Spectrum scatter = spectrum_of(context, std::move(products));
  const Index rank = scatter.values.size();
  if (rank < rows.columns) {
    context.log->warn(
        fmt::format("some features are constant or are sums of others; Hotelling's test uses the {} of {} "
                    "directions that vary",
                    rank, rows.columns));
  }
  const RowMajor whitening = scatter.vectors * scatter.values.cwiseSqrt().cwiseInverse().asDiagonal();
  for_runs_of_rows(context, "rows whitened", columns,
                   [&](auto run) { run.leftCols(rank) = run * whitening; });
  columns.conservativeResize(Eigen::NoChange, rank);
  LabelStatistic statistic = as_t_squared(
      [basis = std::move(columns)](Sides in_x) { return squared_projections(basis, in_x).sum(); }, rows.rows);
  if (!f_test || rank == 0) return statistic;
  statistic.details = [d = static_cast<double>(rank),
                       count = static_cast<double>(rows.rows)](double t_squared) {
    const double freedom = count - d - 1.0;
    const double f = t_squared * freedom / (d * (count - 2.0));
    return std::vector<Detail>{
        {"f", f}, {"f_df1", d}, {"f_df2", freedom}, {"f_p_value", f_tail(f, d, freedom)}};
  };
  return statistic;
}

LabelStatistic ridge_hotelling(const Context& context, MatrixView squared_distances, Index m) {
  const Index rows = squared_distances.rows;
  Eigen::MatrixXd gram = -0.5 * to_eigen(squared_distances);
  const Eigen::VectorXd means = gram.rowwise().mean();
  gram.colwise() -= means;
  gram.rowwise() -= (means.array() - means.mean()).matrix().transpose();
  Spectrum spectrum = spectrum_of(context, std::move(gram));
  const Eigen::ArrayXd t = spectrum.values;

  const double ridge = largest_within(t, t * squared_projections(spectrum.vectors, observed_sides(m, rows))) /
                       static_cast<double>(rows - 2);
  // Each labeling gets its own ridge. Keeping the observed one would break the test's level.
  const auto score = [t, basis = std::move(spectrum.vectors)](Sides in_x) {
    const Eigen::ArrayXd squared_w = t * squared_projections(basis, in_x);
    return (squared_w / (t + largest_within(t, squared_w))).sum();
  };
  LabelStatistic statistic = as_t_squared(score, rows);
  statistic.details = [ridge](double /*observed*/) { return std::vector<Detail>{{"ridge", ridge}}; };
  return statistic;
}

}  // namespace mmdkit::classical
