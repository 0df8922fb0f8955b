#pragma once

#include <vector>

#include "base/index.hpp"
#include "mmdkit/match.hpp"

namespace mmdkit::matching {

std::vector<std::string> names_of(const std::vector<Attribute>& attributes);

/// Throws a usage error for a value out of range.
void validate(const MatchOptions& options);

/// The pins and forbidden pairs, by position.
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

 private:
  std::vector<Index> pin_of_a_;
  std::vector<Index> pin_of_b_;
  std::vector<bool> forbidden_;
};

}  // namespace mmdkit::matching
