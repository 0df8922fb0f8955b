#pragma once

#include <vector>

#include "base/index.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::matching {

std::vector<std::string> names_of(const std::vector<Attribute>& attributes);

/// Throws a usage error for a value out of range.
void validate(const MatchOptions& options);

/// What the options and the names say of each pair, by position.
class Constraints {
 public:
  /// Throws a usage error for an unknown name, and for demands that contradict each other.
  Constraints(const std::vector<Attribute>& a, const std::vector<Attribute>& b, const MatchOptions& options);

  [[nodiscard]] bool pinned(Index a, Index b) const { return pin_of_a_[a] == b; }
  [[nodiscard]] bool has_pin_a(Index a) const { return pin_of_a_[a] >= 0; }
  [[nodiscard]] bool has_pin_b(Index b) const { return pin_of_b_[b] >= 0; }
  /// A pin rules out every other pair in its row and column.
  [[nodiscard]] bool allowed(Index a, Index b) const {
    return has_pin_a(a) || has_pin_b(b) ? pinned(a, b) : !forbidden_[a * std::ssize(pin_of_b_) + b];
  }
  /// What is taken off a pair's cost if its names are equal: 3/m + 3/n, which chance hardly ever makes up.
  /// Positions and other whole numbers are no names, and only break ties.
  [[nodiscard]] double name_discount(Index a, Index b) const {
    return namesake_[a] == b ? discount_[a] : 0.0;
  }
  /// The column of B with the name of one of A, if that says more than a position, as x1 and V2 do not.
  [[nodiscard]] Index telling_namesake(Index a) const { return are_names_telling_ ? namesake_[a] : -1; }
  /// What is known of the conversion of a column of A.
  [[nodiscard]] const KnownConversion& known(Index a) const { return known_[a]; }

 private:
  void take_known(const std::vector<Attribute>& a, const std::vector<Attribute>& b,
                  const KnownConversion& known);

  std::vector<Index> namesake_;
  bool are_names_telling_ = false;
  std::vector<double> discount_;
  std::vector<KnownConversion> known_;
  std::vector<Index> pin_of_a_;
  std::vector<Index> pin_of_b_;
  std::vector<bool> forbidden_;
};

}  // namespace mmdkit::matching
