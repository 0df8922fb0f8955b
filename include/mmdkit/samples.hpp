#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mmdkit/data.hpp"

namespace mmdkit {

/// A matrix with one sample in each row. Any dense Eigen matrix, array, block, map or expression converts to
/// it.
///
/// Doubles that lie in memory are viewed where they are, and must outlive this object; anything else is
/// copied. No Eigen type reaches the compiled library, so the caller's Eigen version and compiler flags are
/// free.
class Samples {
 public:
  /// Row i and column j is values[i * row_step + j * column_step].
  Samples(const double* values, std::int64_t rows, std::int64_t columns, std::int64_t row_step,
          std::int64_t column_step = 1)
      : values_(values), rows_(rows), columns_(columns), row_step_(row_step), column_step_(column_step) {}

  template <typename Dense>
  requires requires(const Dense& matrix) { matrix.derived().eval(); }
  Samples(const Dense& matrix) : rows_(matrix.rows()), columns_(matrix.cols()), row_step_(columns_) {
    if constexpr (requires {
                    { matrix.derived().data() } -> std::convertible_to<const double*>;
                    matrix.derived().rowStride();
                  }) {
      values_ = matrix.derived().data();
      row_step_ = matrix.derived().rowStride();
      column_step_ = matrix.derived().colStride();
    } else {
      copy(matrix.derived().eval());
    }
  }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  double operator()(std::int64_t i, std::int64_t j) const {
    return values_[i * row_step_ + j * column_step_];
  }

  [[nodiscard]] DenseMatrix matrix() const { return {values_, rows_, columns_, row_step_, column_step_}; }

  /// The columns' names, if any. Two samples that both name their features are aligned by name.
  std::vector<std::string> features;
  /// Each row's stratum and subject, if any, for `test` and `sweep`: the command's --strata and --subject.
  std::vector<std::string> strata;
  std::vector<std::string> subjects;
  /// Whether these are only this rank's rows, of which there may be none. The sample is then the rows of all
  /// ranks in rank order, and the strata and subjects are this rank's too. `match` refuses them.
  bool spread = false;
  /// If either sample sets this, no feature is left out for its name and no transform is chosen: the
  /// command's --as-is.
  bool as_is = false;

 private:
  template <typename Plain>
  void copy(const Plain& matrix) {
    auto values = std::make_shared<std::vector<double>>();
    values->reserve(rows_ * columns_);
    for (std::int64_t i = 0; i < rows_; ++i) {
      for (std::int64_t j = 0; j < columns_; ++j) values->push_back(static_cast<double>(matrix(i, j)));
    }
    values_ = values->data();
    copy_ = std::move(values);
  }

  const double* values_ = nullptr;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t row_step_;
  std::int64_t column_step_ = 1;
  std::shared_ptr<const std::vector<double>> copy_;
};

}  // namespace mmdkit
