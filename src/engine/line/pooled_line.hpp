#pragma once

#include <span>
#include <vector>

#include "engine/line/labeling_forms.hpp"
#include "engine/line/line_summary.hpp"

namespace mmdkit {

/// An ascending sample under the Gaussian kernel. Each labeling of it is summarised on the same cells, so
/// that it costs O(rows), not O(rows^2).
class PooledLine {
 public:
  PooledLine(std::vector<double> sorted, double sigma);

  [[nodiscard]] Index points() const { return std::ssize(positions_); }

  /// `with_all` pairs each labeling with the first. `first_weights`, one for each row, stand in for that
  /// labeling's zeros and ones.
  [[nodiscard]] LabelingForms forms(PickedRows picked, std::span<const double> first_weights = {}) const;

 private:
  /// points x labelings: the mass that the picked rows leave on each point.
  [[nodiscard]] Matrix weigh_points(PickedRows picked) const;
  void weigh_nodes(PickedRows picked, const Segment& cell, MutableMatrixView weights) const;
  void set_first_column(std::span<const double> row_weights, Matrix& weights) const;

  std::vector<double> values_;
  double sigma_;
  double width_;
  std::vector<Segment> segments_;
  std::vector<double> positions_;
};

}  // namespace mmdkit
