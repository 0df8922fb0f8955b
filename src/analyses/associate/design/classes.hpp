#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"

namespace mmdkit::associate {

/// A partition: rows into units, or units into strata or a factor's levels.
struct Classes {
  /// The codes count from 0.
  explicit Classes(std::vector<Index> codes);
  static Classes each_alone(Index items) { return Classes(indices({0, items})); }
  static Classes all_in_one(Index items) { return Classes(std::vector<Index>(items)); }

  std::vector<Index> of;
  std::vector<Index> sizes;

  [[nodiscard]] Index items() const { return std::ssize(of); }
  [[nodiscard]] Index count() const { return std::ssize(sizes); }
  /// The item's weight in the mean of its class.
  [[nodiscard]] double weight(Index item) const { return 1.0 / static_cast<double>(sizes[of[item]]); }

  /// Each class's sum and mean of `values`, which has one value for each item.
  [[nodiscard]] std::vector<double> sums(std::span<const double> values) const;
  [[nodiscard]] std::vector<double> means(std::span<const double> values) const;
  /// Subtracts from each value the mean of its class.
  void centre(std::span<double> values) const;
  /// The first item of each class.
  [[nodiscard]] std::vector<Index> firsts() const;
  /// Splits each class by its items' values. The classes keep their order.
  [[nodiscard]] Classes split_by(std::span<const double> values) const;
  /// A random order of the items, which keeps each within its class.
  [[nodiscard]] std::vector<Index> shuffled(Stream random) const;
};

}  // namespace mmdkit::associate
