#include "analyses/match/conversions/units.hpp"

#include <numbers>

#include "data/columns/column.hpp"
#include "engine/line/line_summary.hpp"

namespace mmdkit::matching {
namespace {

/// With fewer values a side, shapes say too little to confirm a usual factor, or an estimated one.
constexpr Index values_for_usual_factor = 50;
constexpr Index values_for_any_factor = 200;

UnitChange inverse(UnitChange units) {
  return {1.0 / units.factor, units.offset == 0.0 ? 0.0 : -units.offset / units.factor};
}

std::vector<UnitChange> inverses(std::vector<UnitChange> changes) {
  std::ranges::transform(changes, changes.begin(), inverse);
  return changes;
}

/// The changes and their inverses, after the identity, which comes first so that it wins ties.
std::vector<UnitChange> both_ways(const std::vector<UnitChange>& changes) {
  std::vector<UnitChange> all(1);
  for (const UnitChange units : changes) all.insert(all.end(), {units, inverse(units)});
  return all;
}

const std::vector<UnitChange>& usual_changes(AttributeType a, AttributeType b) {
  static const std::vector<UnitChange> between_numbers =
      both_ways({{10},
                 {100},
                 {1e3},
                 {1e4},
                 {1e6},
                 {1e9},
                 // Pounds, inches, feet, miles, gallons and radians.
                 {1 / 0.45359237},
                 {2.54},
                 {1 / 0.0254},
                 {1 / 0.3048},
                 {1.609344},
                 {1609.344},
                 {3.785411784},
                 {180 / std::numbers::pi},
                 // Time.
                 {7},
                 {12},
                 {24},
                 {52},
                 {60},
                 {365.25},
                 {3600},
                 // Fahrenheit, kelvins, and counting from 1.
                 {1.8, 32},
                 {1, 273.15},
                 {1, 1}});
  // A two-digit year in the wrong century.
  static const std::vector<UnitChange> between_dates = both_ways({{1, 36'525}});
  // The days of R, SAS and spreadsheets, and Unix time in seconds and milliseconds.
  static const std::vector<UnitChange> to_numbers{{1}, {1, 3653}, {1, 25'569}, {86'400}, {86'400'000}};
  static const std::vector<UnitChange> to_dates = inverses(to_numbers);
  if (a == b) return a == AttributeType::number ? between_numbers : between_dates;
  return a == AttributeType::date ? to_numbers : to_dates;
}

/// The sum of |term(percent)| over the percentiles 1 to 99, which outliers do not move.
template <typename Term>
double percentile_sum(Term term) {
  double sum = 0.0;
  for (Index percent = 1; percent < 100; ++percent) sum += std::abs(term(percent));
  return sum;
}

struct Ties {
  explicit Ties(const std::vector<double>& percentiles) {
    for (std::size_t i = 0, run = 0; i < percentiles.size(); ++i) {
      run = i > 0 && percentiles[i] == percentiles[i - 1] ? run + 1 : 1;
      distinct += run == 1 ? 1 : 0;
      commonest = std::max(commonest, static_cast<double>(run) / static_cast<double>(percentiles.size()));
    }
  }

  Index distinct = 0;
  /// The proportion of the commonest value.
  double commonest = 0.0;
};

/// A pair's costs after a change, at A's median distance and at a quarter of it, which sees finer shapes.
struct ChangedCosts {
  ChangedCosts(const NumberColumn& x, const NumberColumn& y, UnitChange units) {
    const std::vector<double> changed = in_units_of_a(y.values(), units);
    const auto at = [&](double sigma) {
      return line_mmd2(summarise_sorted(x.values(), interval_width(sigma)),
                       summarise_sorted(changed, interval_width(sigma)), sigma);
    };
    const double median = converted_bandwidth(x);
    cost = at(median);
    fine = at(median / 4);
  }

  [[nodiscard]] bool within(double limit) const { return cost <= limit && fine <= 1.5 * limit; }

  double cost;
  double fine;
};

Support support_of_usual(UnitChange units, const Attribute& a, const Attribute& b, bool same_rows) {
  const bool has_dates = std::max(a.type, b.type) == AttributeType::date;
  // With a shift as well as a factor, all bell-shaped columns are too much alike.
  if (units.offset != 0.0 && !has_dates) return Support::weak;
  if (same_rows) return Support::strong;
  if (std::min(a.count, b.count) < values_for_usual_factor) return Support::weak;
  // The other factors lie so close together that one of them fits by chance, unless the ratio is known well.
  const bool is_decimal = std::abs(std::remainder(std::log10(std::abs(units.factor)), 1.0)) < 1e-9;
  const std::vector<double>& x = a.percentiles;
  const double error_of_ratio = std::sqrt(sampling_noise(a, b)) *
                                percentile_sum([&](Index i) { return x[i] - x[50]; }) /
                                percentile_sum([&](Index i) { return x[i]; });
  return has_dates || is_decimal || error_of_ratio <= 0.015 ? Support::strong : Support::doubtful;
}

/// The cost up to which a change of units fits. All costs are small where nearly all values are equal.
double fitting_cost(const Attribute& a, const Attribute& b) {
  return close_cost(a, b) * std::min(1.0, 3.0 * (1.0 - Ties(a.percentiles).commonest));
}

/// Tries the changes of a guess that keep the sign.
std::optional<Conversion> try_unflipped(const UnitGuess& guess, const Attribute& a, const NumberColumn& x,
                                        const Attribute& b, const NumberColumn& y, bool need_units) {
  const Index values = std::min(a.count, b.count);
  const double close = fitting_cost(a, b);
  std::optional<Conversion> loose;
  const auto conversion = [](UnitChange units, const ChangedCosts& costs, Support support) {
    return Conversion{{.cost = costs.cost}, support, units};
  };
  if (guess.usual) {
    const ChangedCosts costs(x, y, *guess.usual);
    const bool same_rows = costs.within(sampling_noise(a, b) / 100);
    // A shift by 1 also stands in for a factor near 1.
    const bool is_known = need_units && std::abs(guess.usual->offset) != 1.0;
    const Support support = is_known ? Support::strong : support_of_usual(*guess.usual, a, b, same_rows);
    if (costs.within(close) && support > Support::weak) return conversion(*guess.usual, costs, support);
    if (costs.within(0.03 + close)) loose = conversion(*guess.usual, costs, Support::weak);
  }
  if (guess.estimated) {
    // Estimating the factor takes away the largest part of the noise.
    const ChangedCosts costs(x, y, *guess.estimated);
    if (costs.within(close / 2) && values >= values_for_any_factor && (!loose || costs.cost < loose->cost))
      return conversion(*guess.estimated, costs, Support::doubtful);
    if (!loose && costs.within(0.01 + close)) loose = conversion(*guess.estimated, costs, Support::weak);
  }
  return loose;
}

}  // namespace

bool alike_in_ties(const Attribute& a, const Attribute& b) {
  const Ties x(a.percentiles);
  const Ties y(b.percentiles);
  return (x.distinct == 2) == (y.distinct == 2) && std::abs(x.commonest - y.commonest) <= 0.3;
}

std::optional<UnitGuess> guess_units(const Attribute& a, const Attribute& b) {
  const std::vector<double>& x = a.percentiles;
  const std::vector<double>& y = b.percentiles;
  const double spread = percentile_sum([&](Index i) { return x[i] - x[50]; });
  if (spread == 0.0 || !alike_in_ties(a, b)) return {};
  // Only the values apart from the commonest show the units.
  const double tolerance = 0.15 + 4.0 * std::sqrt(sampling_noise(a, b) / (1.0 - Ties(x).commonest));
  UnitGuess guess;
  const auto consider = [&](UnitChange units, std::optional<UnitChange>& place, double& best) {
    const auto gap = [&](Index i) {
      return x[i] - (y[units.factor > 0.0 ? i : 100 - i] - units.offset) / units.factor;
    };
    if (!(std::abs(gap(50)) * 99 <= 4.0 * tolerance * spread)) return;
    const double misfit = percentile_sum(gap) / spread;
    if (!(misfit < std::min(tolerance, best))) return;
    place = units;
    best = misfit;
    guess.misfit = std::min(guess.misfit, misfit);
  };
  for (const UnitChange units : usual_changes(a.type, b.type)) consider(units, guess.usual, guess.misfit);
  if (a.type == AttributeType::number && b.type == AttributeType::number) {
    const double of_sizes =
        percentile_sum([&](Index i) { return y[i]; }) / percentile_sum([&](Index i) { return x[i]; });
    // The ratio of the medians is exact where many values are tied there.
    double best = HUGE_VAL;
    for (const double ratio : {of_sizes, y[50] / x[50]}) {
      // A factor next to 1 only stands in for a shift, as between two periods of time stamps.
      if (std::isnormal(ratio) && ratio > 0.0 && std::abs(ratio - 1.0) > 1e-3)
        consider({ratio}, guess.estimated, best);
    }
    best = HUGE_VAL;
    for (const UnitChange units : usual_changes(a.type, b.type)) {
      if (units.offset == 0.0) consider({-units.factor}, guess.flipped, best);
    }
  }
  return guess.usual || guess.estimated || guess.flipped ? std::optional(guess) : std::nullopt;
}

Conversion with_units(UnitChange units, const NumberColumn& x, const NumberColumn& y, Support support) {
  return {{.cost = ChangedCosts(x, y, units).cost}, support, units};
}

std::optional<Conversion> try_units(const UnitGuess& guess, const Attribute& a, const NumberColumn& x,
                                    const Attribute& b, const NumberColumn& y, bool need_units) {
  std::optional<Conversion> unflipped = try_unflipped(guess, a, x, b, y, need_units);
  if (!guess.flipped) return unflipped;
  const ChangedCosts costs(x, y, *guess.flipped);
  const bool fits_unflipped = unflipped && unflipped->units.offset == 0.0 &&
                              unflipped->cost <= std::max(2.0 * costs.cost, 3.0 * sampling_noise(a, b));
  if (fits_unflipped || !costs.within(fitting_cost(a, b))) return unflipped;
  const bool same_rows = costs.within(sampling_noise(a, b) / 100);
  // The mirror image of a symmetric column is also a shifted copy, and that of two values only swaps shares.
  const double factor = -guess.flipped->factor;
  const ChangedCosts shifted(x, y, {factor, b.percentiles[50] - factor * a.percentiles[50]});
  const bool shape_tells =
      same_rows || (!shifted.within(fitting_cost(a, b)) && Ties(a.percentiles).distinct > 2);
  const Support support = support_of_usual(*guess.flipped, a, b, same_rows);
  return Conversion{
      {.cost = costs.cost}, shape_tells ? support : std::min(support, Support::doubtful), *guess.flipped};
}

std::vector<double> in_units_of_a(std::span<const double> b, UnitChange units) {
  std::vector<double> changed(b.size());
  std::ranges::transform(b, changed.begin(), [&](double y) {
    return std::clamp((y - units.offset) / units.factor, -largest_column_number, largest_column_number);
  });
  if (units.factor < 0.0) std::ranges::reverse(changed);
  return changed;
}

}  // namespace mmdkit::matching
