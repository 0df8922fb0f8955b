#pragma once

#include <cmath>
#include <optional>

#include "analyses/match/pairing/conversion.hpp"
#include "analyses/match/summaries/number_column.hpp"

// Columns of numbers or dates that are alike in other units.

namespace mmdkit::matching {

/// Whether two columns have about as many ties, which no change of units alters, and which a kernel of the
/// median bandwidth hardly sees: to that, a 0/1 column is much like a standardised salary.
bool alike_in_ties(const Attribute& a, const Attribute& b);

/// The changes of units that two columns' percentiles allow.
struct UnitGuess {
  /// The best of the usual changes, such as pounds to kilograms.
  std::optional<UnitChange> usual;
  /// A change whose factor is the ratio of the columns' magnitudes.
  std::optional<UnitChange> estimated;
  /// The best of the usual factors with a minus sign.
  std::optional<UnitChange> flipped;
  /// The mean gap between the percentiles after the best change, in units of A's spread.
  double misfit = HUGE_VAL;
};

/// Guesses in O(1), so that all pairs can be tried. There is no guess if no change comes near.
std::optional<UnitGuess> guess_units(const Attribute& a, const Attribute& b);

/// The conversion by a change that needs no trying. The values must be sorted.
Conversion with_units(UnitChange units, const NumberColumn& x, const NumberColumn& y, Support support);

/// Tries a guess on all values, which must be sorted. The result lacks the pair's positions. For columns that
/// are known to be related and yet lie far apart, and so `need_units`, any usual change that fits is sure.
std::optional<Conversion> try_units(const UnitGuess& guess, const Attribute& a, const NumberColumn& x,
                                    const Attribute& b, const NumberColumn& y, bool need_units);

/// B's ascending values in A's units, again ascending.
std::vector<double> in_units_of_a(std::span<const double> b, UnitChange units);

/// The median distance within A alone, since converting leaves the ties of two columns slightly apart.
inline double converted_bandwidth(const NumberColumn& a) {
  return std::max(pair_median(a, {}), least_bandwidth);
}

}  // namespace mmdkit::matching
