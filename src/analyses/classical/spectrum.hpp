#pragma once

#include <Eigen/Core>

#include "parallel/context.hpp"

namespace mmdkit {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The eigenvalues of a symmetric matrix that stand clear of rounding, ascending, and their vectors.
///
/// It takes the steps of Eigen's solver (Golub and Van Loan, Matrix Computations, 8.3), but as LocalWork,
/// since that one call can take minutes and cannot be stopped.
struct Spectrum {
  /// Reads the lower triangle.
  Spectrum(const Context& context, Eigen::MatrixXd symmetric);

  Eigen::VectorXd values;
  RowMajor vectors;
};

}  // namespace mmdkit
