#pragma once

#include <string>
#include <vector>

#include "analyses/associate/design/classes.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::associate {

/// A column of metadata, as it enters the design.
struct Variable {
  std::string name;
  /// A variable is a category, a number or a date.
  AttributeType type = AttributeType::category;
  /// For each row: the number, the days since 1970, or the position among the levels.
  std::vector<double> values;
  std::vector<std::string> levels;

  [[nodiscard]] bool is_category() const { return type == AttributeType::category; }
};

/// One variable, or the interaction of several.
struct Term {
  /// The positions of its variables among the design's, ascending.
  std::vector<Index> variables;
  /// A term that is not tested is a covariate.
  bool is_tested = true;
  std::string name;

  /// Whether this is an interaction of the other term's variables and more.
  [[nodiscard]] bool contains(const Term& other) const {
    return variables.size() > other.variables.size() && std::ranges::includes(variables, other.variables);
  }
};

/// A term's columns of the design matrix, which are made one at a time: for each combination of its
/// categories that occurs, each product of one column of each number. Their values lie in or near [-1, 1].
class TermColumns {
 public:
  /// The variables hold one value for each unit, must vary, and must outlive this object. Unless `linear`, a
  /// number is a natural cubic spline with knots at its extremes and its thirds. `terms` is the whole design.
  TermColumns(const Term& term, std::span<const Term> terms, std::span<const Variable> variables,
              bool linear);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] std::vector<double> operator[](Index column) const;

  static constexpr Index spline_columns = 3;

 private:
  /// A number enters as x = (value - origin) / scale. A straight line has no knots.
  struct Number {
    std::span<const double> values;
    double origin;
    double scale;
    std::vector<double> knots;
  };

  Classes combinations_;
  std::vector<Number> numbers_;
  Index count_;
};

}  // namespace mmdkit::associate
