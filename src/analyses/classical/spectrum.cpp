#include "analyses/classical/spectrum.hpp"

#include <Eigen/Householder>
#include <Eigen/Jacobi>
#include <cmath>

#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// Eigenvalues below this share of the largest are rounding, and their directions are left out.
constexpr double rank_tolerance = 1e-11;

/// The matrix is basis T basis', where T has this diagonal and these entries beside it.
struct Tridiagonal {
  Eigen::VectorXd diagonal;
  Eigen::VectorXd beside;
  Eigen::MatrixXd basis;
};

Tridiagonal by_reflections(const Context& context, Eigen::MatrixXd matrix) {
  const Index size = matrix.rows();
  LocalWork progress(context, "reflections", 2 * size);
  Eigen::VectorXd beside(size);
  Eigen::VectorXd factors(size);
  for (Index k = 0; k + 1 < size; ++k) {
    const Index rest = size - k - 1;
    auto normal = matrix.col(k).tail(rest);
    normal.makeHouseholderInPlace(factors[k], beside[k]);
    normal[0] = 1.0;
    auto corner = matrix.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>();
    Eigen::VectorXd image = corner * (factors[k] * normal);
    image -= 0.5 * factors[k] * image.dot(normal) * normal;
    corner.rankUpdate(normal, image, -1.0);
    progress.update(k);
  }
  Eigen::MatrixXd basis = Eigen::MatrixXd::Identity(size, size);
  Eigen::VectorXd scratch(size);
  for (Index rest = 1; rest < size; ++rest) {
    const Index k = size - rest - 1;
    basis.bottomRightCorner(rest, rest)
        .applyHouseholderOnTheLeft(matrix.col(k).tail(rest - 1), factors[k], scratch.data());
    progress.update(size + rest);
  }
  return {matrix.diagonal(), std::move(beside), std::move(basis)};
}

/// One implicit QR step with Wilkinson's shift, on the rows from `first` to `last`.
void chase_bulge(Tridiagonal& form, Index first, Index last) {
  Eigen::VectorXd& diagonal = form.diagonal;
  Eigen::VectorXd& beside = form.beside;
  const double half_gap = 0.5 * (diagonal[last - 1] - diagonal[last]);
  const double link = beside[last - 1];
  const double shift =
      diagonal[last] - link * link / (half_gap + std::copysign(std::hypot(half_gap, link), half_gap));
  double kept = diagonal[first] - shift;
  double bulge = beside[first];
  for (Index k = first; k < last; ++k) {
    const double length = std::hypot(kept, bulge);
    const double c = length > 0.0 ? kept / length : 1.0;
    const double s = length > 0.0 ? bulge / length : 0.0;
    if (k > first) beside[k - 1] = length;
    const double upper = diagonal[k];
    const double lower = diagonal[k + 1];
    const double mixed = 2.0 * c * s * beside[k];
    diagonal[k] = c * c * upper + mixed + s * s * lower;
    diagonal[k + 1] = s * s * upper - mixed + c * c * lower;
    kept = beside[k] = c * s * (lower - upper) + (c * c - s * s) * beside[k];
    if (k + 1 < last) {
      bulge = s * beside[k + 1];
      beside[k + 1] *= c;
    }
    form.basis.applyOnTheRight(k, k + 1, Eigen::JacobiRotation<double>(c, -s));
  }
}

/// The matrix must have been scaled so that its largest entry is 1.
void diagonalise(const Context& context, Tridiagonal& form) {
  const auto links = [&](Index k) {
    const double size = 1.0 + std::abs(form.diagonal[k]) + std::abs(form.diagonal[k + 1]);
    return std::abs(form.beside[k]) > std::numeric_limits<double>::epsilon() * size;
  };
  const Index size = form.diagonal.size();
  LocalWork progress(context, "eigenvalues", size);
  for (Index last = size - 1; last > 0; --last) {
    while (links(last - 1)) {
      Index first = last - 1;
      while (first > 0 && links(first - 1)) --first;
      chase_bulge(form, first, last);
      progress.update(size - last);
    }
  }
}

}  // namespace

Spectrum::Spectrum(const Context& context, Eigen::MatrixXd symmetric) {
  const double scale = std::max(symmetric.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  symmetric /= scale;
  Tridiagonal form = by_reflections(context, std::move(symmetric));
  diagonalise(context, form);

  const double least = rank_tolerance * std::abs(form.diagonal.maxCoeff());
  std::vector<Index> order = indices({0, form.diagonal.size()});
  std::erase_if(order, [&](Index k) { return !(form.diagonal[k] > least); });
  std::ranges::stable_sort(order, {}, [&](Index k) { return form.diagonal[k]; });
  values.resize(std::ssize(order));
  vectors.resize(form.basis.rows(), values.size());
  for (Index k = 0; k < values.size(); ++k) {
    values[k] = scale * form.diagonal[order[k]];
    vectors.col(k) = form.basis.col(order[k]);
  }
}

}  // namespace mmdkit
