#pragma once

#include <span>
#include <vector>

#include "engine/line/line_summary.hpp"
#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit {

/// Two sums for each labeling s of a batch, which is a 0/1 vector over the pooled rows with kernel matrix K.
struct LabelingForms {
  explicit LabelingForms(Index labelings) : own(labelings), with_all(labelings) {}

  std::vector<double> own;       ///< s'Ks
  std::vector<double> with_all;  ///< s'K1
};

/// An ascending sample under the Gaussian kernel. Each labeling of it is summarised on the same intervals, so
/// that it costs O(rows), not O(rows^2).
class PooledLine {
 public:
  /// `width` is at most interval_width(sigma). Without `row_weights`, each row counts once.
  PooledLine(std::vector<double> sorted, double sigma, double width, std::vector<double> row_weights = {});

  [[nodiscard]] Index points() const { return std::ssize(positions_); }

  /// Each labeling's forms, whose `with_all` pairs it with the first labeling. `first_weights`, one for each
  /// row, stand in for that labeling's zeros and ones and for the rows' own weights.
  [[nodiscard]] LabelingForms forms(PickedRows picked, std::span<const double> first_weights = {}) const;

  /// For each labeling, the weighted sum of its rows' terms.
  [[nodiscard]] std::vector<double> totals(PickedRows picked, std::span<const double> terms) const;

 private:
  /// The mass that the picked rows leave on each point, as a matrix of points x labelings.
  [[nodiscard]] Matrix weigh_points(PickedRows picked) const;
  void add_by_patches(PickedRows picked, const Segment& interval, MutableMatrixView weights) const;
  /// Adds to sums(k, l) the weighted sum of terms_of(row)[k] over those of the rows that labeling l picks.
  template <typename TermsOf>
  void add_picked(PickedRows picked, Range rows, const TermsOf& terms_of, MutableMatrixView sums) const;

  std::vector<double> values_;
  std::vector<double> row_weights_;
  double sigma_;
  double width_;
  std::vector<Segment> segments_;
  std::vector<double> positions_;
};

}  // namespace mmdkit
