#include <cmath>

#include "data/prepare/components/eigenvectors.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/algebra/symmetric.hpp"

namespace mmdkit {
namespace {

/// The squares of smaller numbers may be lost. Beside entries of about 1 they count as 0.
constexpr double negligible = 1e-100;
/// A thread takes so many rows of a sweep, and has a sum of its own for them.
constexpr Index sweep_rows = 32 * symmetric_block;

struct Tridiagonal {
  std::vector<double> diagonal;
  /// Entry k joins the rows k and k + 1.
  std::vector<double> beside;
};

/// Replaces x by the v for which I - v v' leaves x nothing but its last entry, and returns that entry.
double make_reflector(std::span<double> x) {
  const double length = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
  const double last = -std::copysign(length, x.back());
  const double scale = length < negligible ? 0.0 : 1.0 / std::sqrt(length * (length + std::abs(x.back())));
  x.back() -= last;
  for (double& entry : x) entry *= scale;
  return last;
}

/// Householder's reduction, from the last row up. Row m is left with its reflector before the diagonal.
///
/// A reflector v changes the matrix A by v w' + w v', where w = A v - (v'A v / 2) v. The time goes into
/// moving A through the caches, so the sweep that makes this change also multiplies by the next reflector.
Tridiagonal reduce(Team team, Matrix& matrix) {
  const Index size = matrix.rows();
  Tridiagonal reduced{std::vector<double>(size), std::vector<double>(size)};
  Matrix vectors = zero_matrix(3, size);
  std::span<double> v = vectors.row(0);
  std::span<double> next = vectors.row(1);
  const std::span<double> w = vectors.row(2);
  Matrix sums(divide_up(size, sweep_rows), size);
  for (Index m = size - 1;; --m) {
    const std::span<double> row = matrix.row(m);
    for (Index j = 0; j <= m; ++j) row[j] -= v[m] * w[j] + w[m] * v[j];
    reduced.diagonal[m] = row[m];
    if (m == 0) return reduced;
    reduced.beside[m - 1] = make_reflector(row.first(m));
    std::fill(std::copy_n(row.begin(), m, next.begin()), next.end(), 0.0);
    // The sweep takes whole blocks, and with these zeros it leaves the reflectors in them as they are.
    v[m] = w[m] = 0.0;
    team.for_each_run(round_up(m, symmetric_block), sweep_rows, [&](Range rows) {
      double* const sum = sums.row(rows.begin / sweep_rows).data();
      std::fill_n(sum, rows.end, 0.0);
      update_and_multiply(matrix.view(), rows, v.data(), w.data(), next.data(), sum);
    });
    std::swap(v, next);
    std::ranges::fill(w, 0.0);
    for (const Range rows : runs_of({0, m}, sweep_rows)) {
      for (Index j = 0; j < rows.end; ++j) w[j] += sums(rows.begin / sweep_rows, j);
    }
    const double half = std::inner_product(v.begin(), v.begin() + m, w.begin(), 0.0) / 2.0;
    for (Index j = 0; j < m; ++j) w[j] -= half * v[j];
  }
}

/// The rotations of one QR step, as rotate_strip takes them, from the row `first` on.
struct QrStep {
  Index first = 0;
  std::vector<double> tangents;
};

/// One implicit step with Wilkinson's shift, on the rows from `first` to `last`.
QrStep take_qr_step(Tridiagonal& matrix, Index first, Index last) {
  std::vector<double>& d = matrix.diagonal;
  std::vector<double>& e = matrix.beside;
  const double half_gap = (d[last - 1] - d[last]) / 2.0;
  const double square = e[last - 1] * e[last - 1];
  const double root = std::copysign(std::sqrt(half_gap * half_gap + square), half_gap);
  double x = d[first] - (d[last] - square / (half_gap + root));
  double bulge = e[first];
  QrStep step{first, std::vector<double>(last - first)};
  for (Index k = first; k < last; ++k) {
    const double length = std::copysign(std::sqrt(x * x + bulge * bulge), x);
    const bool turns = std::abs(length) > negligible;
    const double cosine = turns ? x / length : 1.0;
    const double sine = turns ? bulge / length : 0.0;
    step.tangents[k - first] = sine / (1.0 + cosine);
    if (k > first) e[k - 1] = length;
    const double change = (d[k + 1] - d[k]) * sine + 2.0 * cosine * e[k];
    d[k] += sine * change;
    d[k + 1] -= sine * change;
    x = e[k] = cosine * change - e[k];
    bulge = sine * e[k + 1];
    e[k + 1] *= cosine;
  }
  return step;
}

/// Leaves the eigenvalues on the diagonal, and returns the steps, the last first.
std::vector<QrStep> diagonalise(Team team, Tridiagonal& matrix) {
  double rounding = negligible;
  for (const std::vector<double>* entries : {&matrix.diagonal, &matrix.beside}) {
    for (const double entry : *entries) rounding = std::max(rounding, 0x1p-53 * std::abs(entry));
  }
  std::vector<QrStep> steps;
  for (Index last = std::ssize(matrix.diagonal) - 1; last > 0;) {
    Index first = last;
    while (first > 0 && std::abs(matrix.beside[first - 1]) > rounding) --first;
    if (first == last) {
      matrix.beside[--last] = 0.0;
    } else {
      steps.push_back(take_qr_step(matrix, first, last));
      if (team.listener != nullptr) team.listener->update();
    }
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

Eigenvectors direct_eigenvectors(Team team, Matrix matrix, Index count) {
  const Index size = matrix.rows();
  Tridiagonal reduced = reduce(team, matrix);
  const std::vector<QrStep> steps = diagonalise(team, reduced);
  std::vector<Index> order = indices({0, size});
  std::ranges::stable_sort(order, std::greater(), [&](Index k) { return reduced.diagonal[k]; });
  order.resize(count);
  Eigenvectors found{items_at(reduced.diagonal, order), Matrix(size, round_up(count, dense_step))};
  team.for_each_run(count, dense_step, [&](Range columns) {
    Matrix strip = zero_matrix(size, dense_step);
    for (Index k = columns.begin; k < columns.end; ++k) strip(order[k], k - columns.begin) = 1.0;
    for (const QrStep& step : steps) rotate_strip(step.tangents, strip.row(step.first).data());
    for (Index m = 1; m < size; ++m) reflect_strip(matrix.row(m).first(m), strip.values().data());
    for (Index i = 0; i < size; ++i) std::ranges::copy(strip.row(i), &found.vectors(i, columns.begin));
  });
  return found;
}

}  // namespace mmdkit
