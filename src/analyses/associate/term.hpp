#pragma once

#include <string>
#include <vector>

#include "base/index.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::associate {

/// A column of metadata, as it enters the design.
struct Term {
  std::string name;
  /// A term is a category, a number or a date.
  AttributeType type = AttributeType::category;
  /// A term that is not tested is a covariate.
  bool is_tested = true;
  /// For each row: the number, the days since 1970, or the position among the levels.
  std::vector<double> values;
  std::vector<std::string> levels;

  [[nodiscard]] bool is_category() const { return type == AttributeType::category; }
};

/// A term's columns of the design matrix, which are made one at a time. Their values lie in or near [0, 1].
class TermColumns {
 public:
  /// `values` holds one for each unit, and they must vary. Unless `linear`, numbers become a natural cubic
  /// spline with knots at their extremes and their thirds.
  TermColumns(const Term& term, std::vector<double> values, bool linear);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] std::vector<double> operator[](Index column) const;

  static constexpr Index spline_columns = 3;

 private:
  std::vector<double> values_;
  bool is_category_;
  Index count_;
  std::vector<double> knots_;
};

}  // namespace mmdkit::associate
