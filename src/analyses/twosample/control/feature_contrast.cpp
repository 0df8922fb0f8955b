#include "analyses/twosample/control/feature_contrast.hpp"

#include <cmath>
#include <map>

#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit::twosample {

FeatureContrast::FeatureContrast(const SharedControl& control, const SharedControl::Group& group,
                                 MatrixView own)
    : control_(control), own_(own), expected_(own.columns), factors_(own.columns), sums_(own.columns) {
  std::map<Index, std::vector<Index>> by_stratum;
  for (Index row = 0; row < own.rows; ++row) by_stratum[group.design.stratum_of(row)].push_back(row);
  for (const auto& [stratum, rows] : by_stratum) add_stratum(stratum, rows, !group.among_controls.empty());
  for (Index j = 0; j < own.columns; ++j) {
    factors_[j] = std::isnormal(factors_[j]) ? 1.0 / std::sqrt(factors_[j]) : 0.0;
    tolerance_ = std::max(tolerance_, relative_rounding * std::abs(expected_[j]) * factors_[j]);
  }
}

// The factors hold the variances until all strata are added.
void FeatureContrast::add_stratum(Index stratum, std::span<const Index> rows, bool is_decoy) {
  if (stratum >= std::ssize(control_.members()) || control_.members()[stratum].empty()) {
    for (const Index row : rows) add_multiple(1.0, own_.row(row), expected_);
    return;
  }
  const auto marked = static_cast<double>(rows.size());
  const double size = static_cast<double>(control_.members()[stratum].size()) + (is_decoy ? 0.0 : marked);
  for (Index j = 0; j < own_.columns; ++j) {
    const double mean = control_.class_means()(stratum, j);
    double gaps = 0.0;
    double squares = control_.class_squares()(stratum, j);
    for (const Index row : is_decoy ? RowList() : rows) {
      gaps += own_(row, j) - mean;
      squares += (own_(row, j) - mean) * (own_(row, j) - mean);
    }
    expected_[j] += marked * (mean + gaps / size);
    factors_[j] +=
        marked * (size - marked) / (size * std::max(size - 1.0, 1.0)) * (squares - gaps * gaps / size);
  }
}

FeatureContrast::Largest FeatureContrast::largest(std::span<const std::int32_t> marked,
                                                  std::vector<const double*>& others) {
  for (const Index row : marked)
    others.push_back(row < 0 ? &own_(own_.rows + row, 0) : control_.row(row).data());
  sum_listed_rows(others, sums_);
  others.clear();
  Largest found;
  for (Index j = 0; j < own_.columns; ++j) {
    const double sum = (sums_[j] - expected_[j]) * factors_[j];
    if (std::abs(sum) > std::abs(found.sum)) found = {j, sum};
  }
  return found;
}

}  // namespace mmdkit::twosample
