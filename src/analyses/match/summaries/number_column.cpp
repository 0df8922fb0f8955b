#include "analyses/match/summaries/number_column.hpp"

#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "data/columns/column.hpp"
#include "engine/distance_sample.hpp"
#include "engine/line/line_median.hpp"
#include "engine/line/line_summary.hpp"

namespace mmdkit::matching {
namespace {

static_assert(median_rows <= median_gap_capacity);

/// The place in the shuffle of the last value that joins the sample of two columns.
Index last_place(std::span<const Index> a, std::span<const Index> b) {
  if (std::ssize(a) + std::ssize(b) <= median_rows) return std::numeric_limits<Index>::max();
  Index from_a = median_rows - std::ssize(b);
  for (Index at_most = std::ssize(a); from_a < at_most;) {
    const Index middle = (from_a + at_most) / 2;
    if (a[middle] < b[median_rows - 1 - middle]) {
      from_a = middle + 1;
    } else {
      at_most = middle;
    }
  }
  return std::max(from_a > 0 ? a[from_a - 1] : 0, from_a < median_rows ? b[median_rows - 1 - from_a] : 0);
}

/// When a thousand draws are all equal, nearly every non-zero distance is one from that value.
double median_distance_from(double common, std::span<const double> a, std::span<const double> b) {
  std::vector<double> distances;
  for (const std::span<const double> sorted : {a, b}) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), common);
    for (auto x = sorted.begin(); x != first; ++x) distances.push_back(common - *x);
    for (auto x = last; x != sorted.end(); ++x) distances.push_back(*x - common);
  }
  if (distances.empty()) return 1.0;
  std::ranges::sort(distances);
  return 0.5 * (distances[(distances.size() - 1) / 2] + distances[distances.size() / 2]);
}

/// The 5% to 95% range, widened by its own length on both sides. Values equal to the median are left out of
/// those quantiles, so that a column that is nearly all zeros keeps its other values.
std::pair<double, double> outlier_fences(std::span<const double> sorted) {
  const double median = sorted[sorted.size() / 2];
  const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), median);
  const Range ties{first - sorted.begin(), last - sorted.begin()};
  const Index others = std::ssize(sorted) - ties.size();
  const auto other = [&](Index i) { return sorted[i < ties.begin ? i : i + ties.size()]; };
  const double low = std::min(median, other(others / 20));
  const double high = std::max(median, other(others - 1 - others / 20));
  return {low - (high - low), high + (high - low)};
}

}  // namespace

std::array<RowDraws, 2> draw_rows(Index rows_a, Index rows_b, std::uint64_t seed) {
  std::vector<Index> pooled = indices({0, rows_a + rows_b});
  Stream(seed, "pair median").shuffle(std::span(pooled));
  std::array<RowDraws, 2> draws;
  for (Index place = 0; place < std::ssize(pooled); ++place) {
    const bool in_a = pooled[place] < rows_a;
    RowDraws& own = draws[in_a ? 0 : 1];
    own.rows.push_back(in_a ? pooled[place] : pooled[place] - rows_a);
    own.places.push_back(place);
  }
  return draws;
}

NumberColumn::NumberColumn(std::span<double> cells, const RowDraws* draws) {
  for (Index i = 0; draws != nullptr && i < std::ssize(cells) && std::ssize(places_) < median_rows; ++i) {
    const double value = cells[draws->rows[i]];
    if (std::isnan(value)) continue;
    sample_.push_back({value, draws->places[i]});
    places_.push_back(draws->places[i]);
  }
  std::ranges::sort(sample_, {}, &Drawn::value);
  extent_ = extent_of(cells);
  values_ = cells;
  if (extent_.count < std::ssize(cells))
    values_ = {cells.begin(),
               std::remove_if(cells.begin(), cells.end(), [](double x) { return std::isnan(x); })};
  // Each pair's own bandwidth calls for summaries at many widths. Sorting first keeps them independent of
  // the order in which they are made.
  if (draws != nullptr) sort();
}

void NumberColumn::sort() {
  if (!std::exchange(sorted_, true)) sort_numbers(values_);
}

std::vector<double> NumberColumn::percentiles() const {
  if (values_.empty()) return {};
  std::vector<double> some(std::min<Index>(extent_.count, 1000));
  for (Index i = 0; i < std::ssize(some); ++i)
    some[i] = values_[(2 * i + 1) * extent_.count / (2 * some.size())];
  sort_numbers(some);
  std::vector<double> points(101);
  for (Index i = 0; i <= 100; ++i) points[i] = some[(i * (some.size() - 1) + 50) / 100];
  points.front() = extent_.low;
  points.back() = extent_.high;
  return points;
}

std::pair<double, double> NumberColumn::standardise() {
  if (!(extent_.low < extent_.high)) return {0.0, 1.0};
  sort();
  const auto [low, high] = outlier_fences(values_);
  // In units of the fences' span, squares can neither overflow nor vanish.
  const auto reduced = [low = low, high = high](double x) {
    return (std::clamp(x, low, high) - low) / (high - low);
  };
  const auto count = static_cast<double>(extent_.count);
  double mean = 0.0;
  for (const double x : values_) mean += reduced(x) / count;
  double variance = 0.0;
  for (const double x : values_) variance += (reduced(x) - mean) * (reduced(x) - mean) / count;

  const double centre = low + mean * (high - low);
  const double scale = std::sqrt(variance) * (high - low);
  const auto change = [&](double& x) {
    x = std::clamp((x - centre) / scale, -largest_column_number, largest_column_number);
  };
  std::ranges::for_each(values_, change);
  std::ranges::for_each(sample_, change, &Drawn::value);
  extent_ = {extent_.count, values_.front(), values_.back()};
  return {centre, scale};
}

PointSet NumberColumn::summarise(double width) {
  if (!sorted_ && fits_few_intervals(extent_, width)) return summarise_unsorted(values_, extent_, width);
  sort();
  return summarise_sorted(values_, width);
}

double pair_median(const NumberColumn& a, const NumberColumn& b) {
  const Index last = last_place(a.places_, b.places_);
  std::array<double, median_rows + 1> pooled;
  const auto take = [last](const NumberColumn& column, double* out) {
    std::size_t count = 0;
    for (const NumberColumn::Drawn& drawn : column.sample_) {
      out[count] = drawn.value;
      count += drawn.place <= last ? 1 : 0;
    }
    return std::span(out, count);
  };
  const std::span<double> from_a = take(a, pooled.data());
  const std::span<double> from_b = take(b, pooled.data() + from_a.size());
  const double median = median_gap(from_a, from_b);
  return median > 0.0 ? median : median_distance_from(pooled[0], a.values_, b.values_);
}

}  // namespace mmdkit::matching
