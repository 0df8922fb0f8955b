#pragma once

#include "analyses/associate/associate.hpp"
#include "analyses/associate/unit_kernel.hpp"

namespace mmdkit::associate {

/// A table's kernel K, with a design taken out by M = I - Q'Q, as M K M = U + M V M.
///
/// V is what each row, and each subject, has in common with only itself: a number on each entry of the
/// diagonal, plus one on all pairs of each subject's rows. It is fitted by least squares, which leaves U a
/// diagonal of 0 and a sum of 0 within each subject. With only an intercept and no replicates, U is Szekely
/// and Rizzo's U-centred matrix. The figures are scaled to give M K M a mean diagonal of 1, so that no
/// product overflows.
struct CentredKernel {
  /// Collective. Takes a pass. `subjects` holds each row's subject, and the space has an indicator for each
  /// stratum. Throws an input error if the design leaves no variation.
  CentredKernel(const Context& context, const KernelTiles& table, const BlockedRows& order,
                const DesignSpace& space, const Classes& subjects);

  /// The factors of U - (K - V), as sum::TwoTables takes them, for tiles of these rows.
  [[nodiscard]] Matrix factors_for(std::span<const Index> rows) const;

  const Basis& basis;
  Kernel kernel;
  Partition partition;
  double scale = 1.0;
  /// The rounding error of a sum of squares, over the trace.
  double rounding = 0.0;
  /// The unscaled B in U = K - V + Q'B + B'Q, and V's unscaled number for each subject.
  Matrix change;
  std::vector<double> of_subjects;

  /// These three have an entry for each row, and then one for each subject. The `sums` are the diagonal of
  /// M K M, and its sum within each subject over the subject's size. `misfit` holds those of U, and `fit` the
  /// numbers of V, a subject's times its size.
  std::vector<double> sums;
  std::vector<double> misfit;
  std::vector<double> fit;
};

/// trace(A B) of the two kernels M K M, from the sum of the products of their U over the pairs i < j.
double plain_product(const CentredKernel& a, const CentredKernel& b, double of_pairs);

}  // namespace mmdkit::associate
