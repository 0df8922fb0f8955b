#include <cmath>

#include "analyses/drift/column_drift.hpp"
#include "inference/distributions.hpp"
#include "kernel/sums/line_sums.hpp"

namespace mmdkit::drift {
namespace {

using OddKind = Oddity::Kind;

double proportion(Index count, Index cells) {
  return static_cast<double>(count) / static_cast<double>(cells);
}
double excess(const Oddity& oddity) { return std::abs(oddity.b - oddity.a); }
double middle_of(std::span<const double> sorted) { return sorted[sorted.size() / 2]; }

double median_deviation(std::span<const double> sorted) {
  std::vector<double> deviations;
  for (const double value : sorted) deviations.push_back(std::abs(value - middle_of(sorted)));
  std::ranges::nth_element(deviations, deviations.begin() + std::ssize(deviations) / 2);
  return middle_of(deviations);
}

/// How many of a sample's first cells repeat an earlier one, and how many hold the commonest key.
std::array<Index, 2> repeats_among(const ColumnSample& sample, Index cells) {
  std::vector<double> keys(cells);
  for (Index i = 0; i < cells; ++i) keys[i] = sample.codes.empty() ? sample.numbers[i] : sample.codes[i];
  sort_numbers(keys);
  std::array<Index, 2> found{};
  for_each_value(keys, {}, [&](double /*key*/, Range rows, Range /*none*/) {
    found = {found[0] + rows.size() - 1, std::max(found[1], rows.size())};
  });
  return found;
}

/// Whether the extremes are distributed like those usual values that the factor takes beyond their bound, by
/// the largest gap between the distribution functions. Both samples ascend.
bool are_multiples(std::span<const double> extremes, std::span<const double> usual, double factor,
                   double bound) {
  const Index not_zero = std::ssize(usual) - std::ranges::count(usual, 0.0);
  const std::span<const double> source =
      extremes.front() > bound ? std::span(std::ranges::upper_bound(usual, bound / factor), usual.end())
                               : std::span(usual.begin(), std::ranges::lower_bound(usual, bound / factor));
  // Some factor makes a small enough part of any sample fit.
  if (source.empty() || 4 * std::ssize(source) < not_zero) return false;
  const Index count = std::ssize(extremes);
  // The 5% point of Kolmogorov and Smirnov, with room for ordinary extremes. One repeated value leaves a gap
  // of 1/2.
  const double widest =
      std::min(0.45, 0.1 + 1.36 * std::sqrt(proportion(1, count) + proportion(1, std::ssize(source))));
  for (Index i = 0; i < count; ++i) {
    const double value = extremes[i] / factor;
    const double rounding = 1e-6 * std::abs(value);
    const Index below = std::ranges::lower_bound(source, value - rounding) - source.begin();
    const Index up_to = std::ranges::upper_bound(source, value + rounding) - source.begin();
    if (proportion(below, std::ssize(source)) - proportion(i, count) > widest ||
        proportion(i + 1, count) - proportion(up_to, std::ssize(source)) > widest)
      return false;
  }
  return true;
}

/// The power of ten, of at least so many digits, for which are_multiples holds; 1 if none does, or several.
double lone_power_of_ten(std::span<const double> extremes, std::span<const double> usual, double bound,
                         int least_digits) {
  std::vector<double> factors;
  for (int digits = -12; digits <= 12; ++digits) {
    const double factor = std::pow(10.0, digits);
    if (std::abs(digits) >= least_digits && are_multiples(extremes, usual, factor, bound))
      factors.push_back(factor);
  }
  return factors.size() == 1 ? factors.front() : 1.0;
}

}  // namespace

OdditySearch::OdditySearch(const ColumnSample& a, const ColumnSample& b, double alpha)
    : a_(a), b_(b), m_(a.side.count), n_(b.side.count), fewest_(m_ + n_ + 1) {
  if (std::min(m_, n_) < 2) return;
  const double needed = std::log(alpha / 100) / std::log(proportion(std::min(m_, n_), m_ + n_));
  fewest_ = std::max(several_rows, static_cast<Index>(std::ceil(needed)));
}

bool OdditySearch::test(Family& family, OddKind kind, Index x, Index m, Index y, Index n) {
  ++family.tests;
  Oddity found{kind, proportion(x, m), proportion(y, n)};
  if (!differ_twofold(found.a, found.b)) return false;
  found.p_value = fisher_p_value(x, m, y, n);
  if (found.b > found.a && found.p_value <= 1e-4) family.growth += excess(found);
  const Oddity& best = family.best;
  if (found.p_value > best.p_value || (found.p_value == best.p_value && excess(found) <= excess(best)))
    return false;
  family.best = found;
  return true;
}

void OdditySearch::add_numbers() {
  const Index cells = m_ + n_;
  std::vector<Index> ranks;
  for (Index rank = fewest_; 5 * rank <= cells; rank += divide_up(rank, 2)) ranks.push_back(rank);
  Family values;
  Family extremes;
  auto low = ranks.begin();
  auto high = ranks.rbegin();
  for_each_value(a_.sorted, b_.sorted, [&](double value, Range x, Range y) {
    if (x.size() + y.size() >= fewest_ && test(values, OddKind::value, x.size(), m_, y.size(), n_))
      values.best.value = value;
    // A rank within a run of ties takes in the whole run.
    const Index up_to = x.end + y.end;
    if (low != ranks.end() && *low <= up_to) test(extremes, OddKind::below, x.end, m_, y.end, n_);
    if (high != ranks.rend() && *high > cells - up_to)
      test(extremes, OddKind::above, m_ - x.begin, m_, n_ - y.begin, n_);
    while (low != ranks.end() && *low <= up_to) ++low;
    while (high != ranks.rend() && *high > cells - up_to) ++high;
  });
  if (is_placeholder(values)) values.best.kind = OddKind::placeholder;
  if (extremes.best.kind != OddKind::none) describe_extremes(extremes.best);
  // Where both are plain, the one value tells more only if it makes up the extremes.
  if (values.best.p_value < 1e-6 && extremes.best.p_value < 1e-6) {
    Oddity& weaker = excess(values.best) >= 0.8 * excess(extremes.best) ? extremes.best : values.best;
    weaker.kind = OddKind::none;
  }
  families_.insert(families_.end(), {values, extremes});
}

/// A placeholder is the one value that grew, which rounding's many are not, and leaves the other cells
/// distributed as before, which a shift or a cap does not. One of a few usual values is none.
bool OdditySearch::is_placeholder(const Family& values) const {
  const Oddity& odd = values.best;
  if (odd.b <= odd.a || excess(odd) < 0.8 * values.growth) return false;
  const Index x = std::llround(odd.a * static_cast<double>(m_));
  const Index y = std::llround(odd.b * static_cast<double>(n_));
  if (y == n_) return odd.a < 0.1;
  Index distinct = 0;
  double gap = 0.0;
  for_each_value(a_.sorted, b_.sorted, [&](double value, Range in_a, Range in_b) {
    const Index passed = value >= odd.value ? 1 : 0;
    distinct += in_a.empty() ? 0 : 1;
    gap = std::max(
        gap, std::abs(proportion(in_a.end - passed * x, m_ - x) - proportion(in_b.end - passed * y, n_ - y)));
  });
  // Kolmogorov and Smirnov's gap exceeds this by chance once in a thousand times.
  const double chance = 1.95 * std::sqrt(proportion(1, m_ - x) + proportion(1, n_ - y));
  return (x == 0 || (distinct > 20 && odd.a < 0.1)) && gap <= std::max(chance, excess(odd) / 2);
}

/// Sets the bound of the extremes, unless the whole column is a multiple. If most of B's lie beyond all of
/// A's values, they are narrowed to those.
void OdditySearch::describe_extremes(Oddity& extremes) const {
  if (a_.side.type == AttributeType::number)
    extremes.factor = lone_power_of_ten(b_.sorted, a_.sorted, -HUGE_VAL, 0);
  if (extremes.factor != 1.0) {
    extremes.kind = OddKind::multiples;
    return;
  }
  const bool is_high = extremes.kind == OddKind::above;
  const auto from_end = [&](const ColumnSample& sample, Index rank) {
    if (rank >= sample.side.count) return not_a_number;
    return sample.sorted[is_high ? sample.side.count - 1 - rank : rank];
  };
  const Index x = std::llround(extremes.a * static_cast<double>(m_));
  Index y = std::llround(extremes.b * static_cast<double>(n_));
  extremes.value =
      is_high ? std::fmax(from_end(a_, x), from_end(b_, y)) : std::fmin(from_end(a_, x), from_end(b_, y));
  if (extremes.b < extremes.a) return;
  const Index beyond = is_high ? b_.sorted.end() - std::ranges::upper_bound(b_.sorted, a_.sorted.back())
                               : std::ranges::lower_bound(b_.sorted, a_.sorted.front()) - b_.sorted.begin();
  const bool are_apart = 2 * beyond >= y;
  if (are_apart) {
    y = beyond;
    extremes.value = from_end(a_, 0);
    extremes.a = 0.0;
    extremes.b = proportion(y, n_);
  }
  if (a_.side.type != AttributeType::number || y == 0) return;
  const std::span<const double> cells =
      is_high ? std::span(b_.sorted).last(y) : std::span(b_.sorted).first(y);
  // A long tail reaches ten times the median by itself.
  extremes.factor = lone_power_of_ten(cells, a_.sorted, extremes.value, are_apart ? 1 : 2);
}

void OdditySearch::add_levels(std::span<const PooledLevel> levels) {
  Family& family = families_.emplace_back();
  for (const PooledLevel& level : levels) {
    const auto [x, y] = level.counts;
    if (x + y >= fewest_ && test(family, OddKind::level, x, m_, y, n_) && std::max(x, y) >= several_rows)
      family.best.level = level.name;
  }
}

void OdditySearch::add_far_dates() {
  const double reach = 365.0 + 10.0 * std::max(median_deviation(a_.sorted), median_deviation(b_.sorted));
  const auto far_in = [&](std::span<const double> sorted) {
    return std::ranges::count_if(sorted,
                                 [&](double day) { return std::abs(day - middle_of(sorted)) > reach; });
  };
  Family& family = families_.emplace_back();
  if (!test(family, OddKind::far_dates, far_in(a_.sorted), m_, far_in(b_.sorted), n_)) return;
  const std::span<const double> sorted = (family.best.b > family.best.a ? b_ : a_).sorted;
  family.best.value =
      middle_of(sorted) - sorted.front() > sorted.back() - middle_of(sorted) ? sorted.front() : sorted.back();
}

void OdditySearch::add_repeated_keys() {
  if (std::min(m_, n_) < 2) return;
  // More cells repeat more by chance, so B gives no more than A has.
  const Index n = std::min(m_, n_);
  const auto [repeats_a, commonest_a] = repeats_among(a_, m_);
  const auto [repeats_b, commonest_b] = repeats_among(b_, n);
  Family& family = families_.emplace_back();
  // Keys that repeat in A come in clusters, so only a collapse counts there.
  if (2 * commonest_b >= n && commonest_b >= several_rows) {
    test(family, OddKind::one_key, commonest_a, m_, commonest_b, n);
  } else if (100 * repeats_a <= m_ && repeats_b * m_ > repeats_a * n) {
    test(family, OddKind::repeats, repeats_a, m_, repeats_b, n);
  }
  family.tests = 2;
}

void OdditySearch::finish(ColumnDrift& column) {
  const auto [x, y] = std::pair(a_.side.strays, b_.side.strays);
  if (x + y > 0 && std::min(m_ + x, n_ + y) > 0)
    test(families_.emplace_back(), OddKind::strays, x, m_ + x, y, n_ + y);
  std::erase_if(families_, [](const Family& family) { return family.tests == 0; });
  double least_named = HUGE_VAL;
  for (const Family& family : families_) {
    const double p_value =
        std::fmin(1.0, family.best.p_value * static_cast<double>(family.tests * std::ssize(families_)));
    column.p_levels = std::fmin(column.p_levels, p_value);
    if (family.best.kind == OddKind::none || p_value >= least_named) continue;
    least_named = p_value;
    column.oddity = family.best;
  }
}

}  // namespace mmdkit::drift
