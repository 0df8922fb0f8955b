#pragma once

#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace mmdkit {

/// The units of which a rank holds the sums. By default every rank holds all. Otherwise each holds a run, in
/// rank order, and the methods are collective. They give the same bits either way.
struct HeldUnits {
  Communicator comm;
  Range own{0, std::numeric_limits<Index>::max()};

  /// Calls visit(unit, its place in the holder's vectors) for these units in order. Of what it changes, the
  /// `state` passes from rank to rank.
  template <typename Visit, typename... T>
  void for_each(Range units, const Visit& visit, T&... state) const {
    const Range held = intersect(units, own);
    const auto visit_held = [&] {
      for (Index unit = held.begin; unit < held.end; ++unit) visit(unit, unit - own.begin);
    };
    comm.in_turn(visit_held, state...);
  }

  /// The sum of these units' values, in extended precision.
  [[nodiscard]] double total(std::span<const double> values, Range units) const {
    long double sum = 0.0L;
    const Range held = intersect(units, own);
    const auto add_held = [&] {
      if (held.empty()) return;
      const std::span<const double> terms = values.subspan(held.begin - own.begin, held.size());
      sum = std::accumulate(terms.begin(), terms.end(), sum);
    };
    comm.in_turn(add_held, sum);
    return static_cast<double>(sum);
  }
};

}  // namespace mmdkit
