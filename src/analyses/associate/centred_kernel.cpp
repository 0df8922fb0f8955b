#include "analyses/associate/centred_kernel.hpp"

#include <cmath>

#include "analyses/associate/flips.hpp"
#include "base/exact_sum.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::associate {
namespace {

/// The fit takes a few steps, unless the design nearly uses up the rows.
constexpr Index most_fitting_steps = 200;

double dot_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// B = (Q A Q' / 2) Q - Q A, with which M A M = A + Q'B + B'Q for a symmetric matrix A.
Matrix change_of(const Basis& basis, Image image) {
  for (double& value : image.gram.values()) value *= 0.5;
  for (double& value : image.products.values()) value = -value;
  for (Index k = 0; k < basis.size(); ++k)
    add_scaled_rows(basis.view(), image.gram.row(k).data(), image.products.row(k).data());
  return std::move(image.products);
}

/// Turns the `sums` of A, as CentredKernel lays them out, into those of M A M.
void add_change(const Basis& basis, const Matrix& change, const Classes& subjects, std::span<double> sums) {
  const Index rows = subjects.items();
  for (Index k = 0; k < basis.size(); ++k) {
    for (Index i = 0; i < rows; ++i) sums[i] += 2.0 * basis[k][i] * change(k, i);
    const std::vector<double> q = subjects.sums(basis[k]);
    const std::vector<double> b = subjects.means(change.row(k));
    for (Index subject = 0; subject < subjects.count(); ++subject)
      sums[rows + subject] += 2.0 * q[subject] * b[subject];
  }
}

/// M V M for the V that has the numbers `fit`: its B, and its sums.
struct CentredCovariance {
  CentredCovariance(const Basis& basis, const Classes& subjects, std::span<const double> fit)
      : sums(fit.begin(), fit.end()) {
    const Index rows = subjects.items();
    const std::span<const double> shared = fit.subspan(rows);
    Matrix products(basis.view());
    for (Index k = 0; k < basis.size(); ++k) {
      const std::vector<double> means = subjects.means(basis[k]);
      for (Index i = 0; i < rows; ++i)
        products(k, i) = fit[i] * products(k, i) + shared[subjects.of[i]] * means[subjects.of[i]];
    }
    change = change_of(basis, {basis, std::move(products)});
    for (Index i = 0; i < rows; ++i) {
      sums[i] += shared[subjects.of[i]] * subjects.weight(i);
      sums[rows + subjects.of[i]] += fit[i] * subjects.weight(i);
    }
    add_change(basis, change, subjects, sums);
  }

  Matrix change;
  std::vector<double> sums;
};

/// Collective. Finds by conjugate gradients the V whose M V M has the kernel's sums.
void fit_covariance(const Context& context, const Classes& subjects, CentredKernel& kernel) {
  kernel.fit.resize(kernel.sums.size());
  kernel.misfit = kernel.sums;
  std::vector<double> direction = kernel.misfit;
  double left = dot_product(kernel.misfit, kernel.misfit);
  const double enough = left * std::pow(std::max(1e-9, 10.0 * kernel.rounding), 2);
  for (Index step = 0; step < most_fitting_steps && left > enough; ++step, end_round(context)) {
    const std::vector<double> image = CentredCovariance(kernel.basis, subjects, direction).sums;
    const double curvature = dot_product(direction, image);
    if (!(curvature > 1e-12 * dot_product(direction, direction))) return;
    for (std::size_t i = 0; i < image.size(); ++i) {
      kernel.fit[i] += left / curvature * direction[i];
      kernel.misfit[i] -= left / curvature * image[i];
    }
    const double before = std::exchange(left, dot_product(kernel.misfit, kernel.misfit));
    for (std::size_t i = 0; i < image.size(); ++i)
      direction[i] = kernel.misfit[i] + left / before * direction[i];
  }
}

}  // namespace

CentredKernel::CentredKernel(const Context& context, const KernelTiles& table, const BlockedRows& order,
                             const DesignSpace& space, const Classes& subjects)
    : basis(space.basis()), kernel(table.kernel) {
  const Index rows = subjects.items();
  const Classes each = Classes::each_alone(rows);
  UnitSums found = UnitKernel(table, Classes(order.rows), order.starts)
                       .add_up(context, "products", {{&each, &subjects}, {basis.view()}});
  Image image(basis, std::move(found.products.front()));
  const std::vector<double> ones = basis.coordinates(std::vector(rows, 1.0));
  const double trace = total(found.partitions.front());
  double intercept = 0.0;
  partition.residual = {trace, rows - basis.size()};
  for (Index k = 0; k < basis.size(); ++k) {
    intercept += ones[k] / static_cast<double>(rows) * dot_product(ones, image.gram.row(k));
    partition.strata_ss += k < space.indicators() ? image.gram(k, k) : 0.0;
    partition.residual.ss -= image.gram(k, k);
  }
  partition.strata_ss -= intercept;
  partition.total = {trace - intercept, rows - 1};
  rounding = checked_rounding(trace, intercept, kernel) / partition.residual.ss;
  if (!(rounding > 0.0 && rounding < 0.01))
    throw input_error(
        "the other columns explain all of one table, so nothing is left to relate; leave some out");
  scale = static_cast<double>(rows) / partition.residual.ss;

  change = change_of(basis, std::move(image));
  sums = std::move(found.partitions.front());
  std::ranges::copy(subjects.means(found.partitions.back()), std::back_inserter(sums));
  add_change(basis, change, subjects, sums);
  for (double& sum : sums) sum *= scale;
  fit_covariance(context, subjects, *this);
  const CentredCovariance fitted(basis, subjects, fit);
  for (Index i = 0; i < std::ssize(change.values()); ++i)
    change.values()[i] -= fitted.change.values()[i] / scale;
  for (Index subject = 0; subject < subjects.count(); ++subject)
    of_subjects.push_back(fit[rows + subject] / static_cast<double>(subjects.sizes[subject]) / scale);
}

Matrix CentredKernel::factors_for(std::span<const Index> rows) const {
  const Index rank = basis.size();
  Matrix factors = zero_matrix(3 * rank, round_up(std::ssize(rows), tile_step));
  for (Index k = 0; k < rank; ++k) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      factors(k, i) = factors(2 * rank + k, i) = basis[k][rows[i]];
      factors(rank + k, i) = change(k, rows[i]);
    }
  }
  return factors;
}

// trace(A B) = trace(U_a U_b) + trace(V_a B) + trace(U_a V_b), however good the fits are.
double plain_product(const CentredKernel& a, const CentredKernel& b, double of_pairs) {
  const double of_diagonals = dot_product(std::span(a.misfit).first(a.partition.total.df + 1), b.misfit);
  return 2.0 * of_pairs + of_diagonals + dot_product(a.fit, b.sums) + dot_product(a.misfit, b.fit);
}

}  // namespace mmdkit::associate
