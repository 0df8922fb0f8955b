#pragma once

#include <cstdint>

#include "analyses/twosample/control/shared_control.hpp"

namespace mmdkit::twosample {

/// The view `features` of one group against a shared control: the largest |sum_i c_i u_ij| over the features
/// j, each with its variance within strata.
class FeatureContrast {
 public:
  /// `own` has the group's values, and must outlive this object as the control must.
  FeatureContrast(const SharedControl& control, const SharedControl::Group& group, MatrixView own);

  struct Largest {
    Index feature = 0;
    /// It is positive if the marked rows have the larger values.
    double sum = 0.0;
  };
  /// The marked rows are counted from the first control, so the group's own are negative. Any others are
  /// given by rows of features that add up to theirs, a list which this empties.
  Largest largest(std::span<const std::int32_t> marked, std::vector<const double*>& others);
  [[nodiscard]] double tolerance() const { return tolerance_; }

 private:
  void add_stratum(Index stratum, std::span<const Index> rows, bool is_decoy);

  const SharedControl& control_;
  MatrixView own_;
  /// For each feature: the mean of its sum over the marked rows, and one over that sum's deviation.
  std::vector<double> expected_;
  std::vector<double> factors_;
  std::vector<double> sums_;
  double tolerance_ = 1e-10;
};

}  // namespace mmdkit::twosample
