// The statistics that count rows of each sample: below a value, in a grid's box, or among a row's neighbours.

#include <array>
#include <cmath>
#include <map>

#include "analyses/classical/statistics.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::classical {
namespace {

/// The most bins on each axis that leave the grid at most n^0.8 boxes, but at least 2.
Index bins_per_axis(Index sample_size, Index features) {
  const auto root = [](double value, double power) { return std::floor(std::pow(value, power) + 1e-9); };
  const double boxes = root(static_cast<double>(sample_size), 0.8);
  return std::max<Index>(2, static_cast<Index>(root(boxes, 1.0 / static_cast<double>(features))));
}

/// The number of each row's box among all bins^d.
std::vector<Index> grid_boxes(MatrixView rows, Index bins) {
  std::vector<Index> boxes(rows.rows);
  for (Index j = 0; j < rows.columns; ++j) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (Index i = 0; i < rows.rows; ++i) {
      low = std::min(low, rows(i, j));
      high = std::max(high, rows(i, j));
    }
    for (Index i = 0; i < rows.rows && high > low; ++i) {
      const auto bin = static_cast<Index>((rows(i, j) - low) * static_cast<double>(bins) / (high - low));
      boxes[i] = boxes[i] * bins + std::min(bin, bins - 1);
    }
  }
  return boxes;
}

/// For each row all the others, nearest first.
std::vector<std::uint16_t> sorted_neighbours(const Context& context, const Neighbourhood& rows) {
  struct Neighbour {
    double squared;
    std::uint16_t precedence;
    std::uint16_t row;
    bool operator<(const Neighbour& other) const {
      return squared < other.squared || (squared == other.squared && precedence < other.precedence);
    }
  };
  const Index count = rows.squared.rows;
  std::vector<std::uint16_t> lists(count * (count - 1));
  LocalWork progress(context, "rows' neighbours sorted", count);
  parallel_for(context.threads, count, [&](Index i, int thread) {
    if (thread == 0) progress.update(i);
    std::vector<Neighbour> others;
    others.reserve(count);
    for (Index j = 0; j < count; ++j) {
      if (j != i)
        others.push_back({rows.squared(i, j), static_cast<std::uint16_t>(rows.precedence[j]),
                          static_cast<std::uint16_t>(j)});
    }
    std::sort(others.begin(), others.end());
    std::ranges::transform(others, lists.begin() + i * (count - 1), &Neighbour::row);
  });
  return lists;
}

}  // namespace

LabelStatistic largest_gap(std::vector<Index> order, std::vector<std::uint8_t> step_ends) {
  // The gaps are whole numbers until the last division, so that equal gaps have equal bits.
  return {[order = std::move(order), step_ends = std::move(step_ends)](Sides in_x) {
    const Index count = std::ssize(order);
    const Index m = count_x(in_x);
    Index gap = 0;
    Index largest = 0;
    for (Index place = 0; place < count; ++place) {
      gap += in_x[order[place]] * count - m;
      largest = std::max(largest, std::abs(gap) * step_ends[place]);
    }
    return static_cast<double>(largest) / static_cast<double>(m * (count - m));
  }};
}

LabelStatistic kolmogorov_smirnov(std::span<const double> values) {
  std::vector<Index> order = indices({0, std::ssize(values)});
  std::ranges::sort(order, {}, [&](Index row) { return values[row]; });
  std::vector<std::uint8_t> step_ends(order.size());
  for (std::size_t place = 0; place + 1 < order.size(); ++place)
    step_ends[place] = values[order[place]] < values[order[place + 1]] ? 1 : 0;
  return largest_gap(std::move(order), std::move(step_ends));
}

LabelStatistic biau_gyorfi(MatrixView rows, Index sample_size, Log& log) {
  const Index bins = bins_per_axis(sample_size, rows.columns);
  std::vector<Index> box_of = grid_boxes(rows, bins);
  std::map<Index, Index> numbers;
  for (Index& box : box_of) box = numbers.try_emplace(box, std::ssize(numbers)).first->second;
  const Index boxes = std::ssize(numbers);
  if (5 * boxes > 4 * rows.rows) {
    log.warn(
        "most rows are alone in their cell of the grid, so the Biau-Gyorfi test has little power; use fewer "
        "features, or --method mmd");
  }
  LabelStatistic statistic{[box_of = std::move(box_of), boxes](Sides in_x) {
    const Index count = std::ssize(box_of);
    const Index m = count_x(in_x);
    std::vector<Index> excess(boxes);
    for (Index row = 0; row < count; ++row) excess[box_of[row]] += in_x[row] * count - m;
    Index sum = 0;
    for (const Index part : excess) sum += std::abs(part);
    return static_cast<double>(sum) / static_cast<double>(m * (count - m));
  }};
  statistic.details = [=](double /*observed*/) {
    return std::vector<Detail>{{"bins_per_axis", static_cast<double>(bins)},
                               {"cells_in_use", static_cast<double>(boxes)}};
  };
  return statistic;
}

LabelStatistic hall_tajvidi(const Context& context, const Neighbourhood& rows) {
  auto score = [lists = sorted_neighbours(context, rows)](Sides in_x) {
    const Index count = std::ssize(in_x);
    const Index m = count_x(in_x);
    const std::array sizes{count - m, m};
    std::array<long double, 2> sums{};
    for (Index row = 0; row < count; ++row) {
      const int side = in_x[row];
      const Index others = sizes[1 - side];
      const std::uint16_t* const nearest = &lists[row * (count - 1)];
      // N - 1 times the difference between the count of the other sample and its expectation.
      Index excess = 0;
      Index squares = 0;
      for (Index j = 0; j < others; ++j) {
        excess += (in_x[nearest[j]] ^ side) * (count - 1) - others;
        squares += excess * excess;
      }
      sums[side] += static_cast<long double>(squares);
    }
    return static_cast<double>((sums[0] / sizes[0] + sums[1] / sizes[1]) / ((count - 1) * (count - 1)));
  };
  // The statistic is of the order of N^2 under the null hypothesis.
  return {std::move(score), 1e-13 * std::pow(static_cast<double>(rows.squared.rows), 2)};
}

}  // namespace mmdkit::classical
