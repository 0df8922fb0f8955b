#include "analyses/twosample/sample_map.hpp"

#include <Eigen/Eigenvalues>
#include <map>

#include "analyses/twosample/test_choice.hpp"
#include "base/random.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "mmdkit/error.hpp"

namespace mmdkit::twosample {
namespace {

using Gram = Eigen::Map<Eigen::MatrixXd>;

/// This many vectors suffice for the flattest of spectra, that of wide noise, at a tenth of the cost of a
/// whole decomposition.
constexpr Index krylov_vectors = 96;
/// Most spectra fall off so fast that this many vectors settle the picture.
constexpr Index first_krylov_vectors = 32;
/// Beside the largest kernel value, anything smaller is rounding.
constexpr double negligible = 1e-12;

/// Rows in one of the `strata` that lacks the other group add nothing to a test, and are left out.
std::vector<Index> choose_rows(const TwoSamples& samples, const Factor& strata, std::uint64_t seed) {
  std::vector<std::array<Index, 2>> counts(std::max<std::size_t>(1, strata.levels.size()));
  const auto counts_of = [&](Index row) -> std::array<Index, 2>& {
    return counts[strata.empty() ? 0 : strata.codes[row]];
  };
  for (Index row = 0; row < samples.rows->rows(); ++row) ++counts_of(row)[row < samples.m ? 0 : 1];
  Stream random(seed, "sample map");
  std::vector<Index> rows;
  for (const int group : {0, 1}) {
    Index compared = 0;
    for (const std::array<Index, 2>& both : counts) compared += both[1 - group] > 0 ? both[group] : 0;
    const std::vector<Index> chosen = random.choose(compared, mapped_rows_per_group);
    auto next = chosen.begin();
    for (Index row = group == 0 ? 0 : samples.m, place = 0; next != chosen.end(); ++row) {
      if (counts_of(row)[1 - group] == 0 || place++ != *next) continue;
      rows.push_back(row);
      ++next;
    }
  }
  return rows;
}

/// Collective. The distances, dot products or given kernel values of the chosen rows.
Matrix pairs_of(const Context& context, const SourcePointer& all, const std::vector<Index>& chosen,
                Geometry geometry) {
  const Index count = std::ssize(chosen);
  const Context free = context.holding(all->held_bytes());
  const Index bytes = count * (count + 3 * krylov_vectors) * Index{sizeof(double)};
  free.require(bytes);
  const SourcePointer rows = select_samples(all, chosen, geometry);

  const Context rest = free.holding(bytes);
  return pair_table(rest, *row_tiles(rest, rows, make_metric(rest, *rows, geometry)));
}

/// Subtracts from each row's image in feature space the mean of its stratum.
void centre(Gram& gram, const Factor& strata, const std::vector<Index>& chosen) {
  std::map<Index, std::vector<Index>> members;
  for (Index i = 0; i < gram.rows(); ++i) members[strata.empty() ? 0 : strata.codes[chosen[i]]].push_back(i);
  for (int side = 0; side < 2; ++side) {
    for (const auto& [stratum, columns] : members) {
      Eigen::VectorXd mean = Eigen::VectorXd::Zero(gram.rows());
      for (const Index j : columns) mean += gram.col(j) / static_cast<double>(columns.size());
      for (const Index j : columns) gram.col(j) -= mean;
    }
    gram.transposeInPlace();
  }
}

/// An orthonormal basis of the Krylov space of two random vectors. One would miss a repeated eigenvalue.
Eigen::MatrixXd krylov_basis(const Gram& gram, Index vectors, std::uint64_t seed) {
  Stream random(seed, "principal components");
  Eigen::MatrixXd basis(gram.rows(), std::min(gram.rows(), vectors));
  for (Index k = 0; k < basis.cols(); ++k) {
    Eigen::VectorXd next(gram.rows());
    const auto orthogonalise = [&] {
      for (int pass = 0; pass < 2; ++pass) {
        for (Index j = 0; j < k; ++j) next -= basis.col(j).dot(next) * basis.col(j);
      }
      return next.norm() > negligible;
    };
    if (k >= 2) next.noalias() = gram * basis.col(k - 2);
    if (k < 2 || !orthogonalise()) {
      for (double& value : next) value = random.normal();
      orthogonalise();
    }
    basis.col(k) = next.normalized();
  }
  return basis;
}

/// The two leading components of a centred Gram matrix that was divided by `scale`. Its first `in_x` rows are
/// those of X. A picture needs only three digits, so this is several times as quick as leading_eigenvectors.
std::array<Component, 2> leading_components(const Gram& gram, double scale, Index in_x, std::uint64_t seed,
                                            Index vectors = first_krylov_vectors) {
  const Eigen::MatrixXd basis = krylov_basis(gram, vectors, seed);
  const Eigen::MatrixXd image = gram * basis;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(basis.transpose() * image);
  std::array<Component, 2> components;
  Index which = basis.cols();
  for (Component& component : components) {
    const double variance = solver.eigenvalues()[--which];
    component.scores.assign(gram.rows(), 0.0);
    if (!(variance > negligible)) continue;
    const Eigen::VectorXd direction = basis * solver.eigenvectors().col(which);
    // If the residual is under this bound, the variance is right to about its square.
    if (vectors < krylov_vectors && (gram * direction - variance * direction).norm() > 1e-3 * variance)
      return leading_components(gram, scale, in_x, seed, krylov_vectors);
    const double length =
        std::sqrt(variance) * std::sqrt(scale) * (direction.head(in_x).sum() > 0.0 ? -1.0 : 1.0);
    for (Index i = 0; i < gram.rows(); ++i) component.scores[i] = length * direction[i];
    component.fraction = variance / gram.trace();
  }
  return components;
}

/// Collective. Gives a map that has its kernel and its rows the components.
SampleMap completed_map(const Context& context, const TwoSamples& samples, SampleMap map,
                        std::uint64_t seed) {
  const Kernel& kernel = map.kernel;
  Matrix table;
  try {
    table = pairs_of(context, samples.rows, map.rows, kernel.geometry());
  } catch (const Error& error) {
    // A finished test must not be lost for the sake of its picture.
    if (error.status() != Status::no_resource) throw;
    context.log->note("note: report.html has no map of the samples, for lack of memory");
    return {kernel};
  }
  context.comm.on_root([&] {
    double scale = std::numeric_limits<double>::min();
    for (double& value : table.values()) {
      value = kernel(value);
      scale = std::max(scale, std::abs(value));
    }
    Gram gram(table.values().data(), table.rows(), table.columns());
    gram /= scale;
    centre(gram, samples.strata, map.rows);
    map.components = leading_components(
        gram, scale, std::ranges::lower_bound(map.rows, samples.m) - map.rows.begin(), seed);
  });
  return map;
}

}  // namespace

SampleMap map_samples(const Context& context, const TwoSamples& samples, const TestOptions& options,
                      const TestResult& result) {
  const Kernel kernel =
      contrast_kernel(uses_kernel(options.method) ? options.kernel : KernelOptions{KernelKind::linear},
                      result.kernel.bandwidth);
  return completed_map(context, samples, {kernel, choose_rows(samples, samples.strata, options.seed)},
                       options.seed);
}

SampleMap map_samples(const Context& context, const TwoSamples& samples, const Kernel& kernel,
                      std::uint64_t seed) {
  return completed_map(context, samples, {kernel, choose_rows(samples, {}, seed)}, seed);
}

}  // namespace mmdkit::twosample
