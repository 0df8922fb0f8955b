#include "analyses/kmm/working_set.hpp"

#include <cmath>

#include "kernel/algebra/pair_steps.hpp"

namespace mmdkit::weighting {
namespace {

constexpr Index steps_per_row = 100;

/// The size of the problem on `rows` weights, with its padding and one more variable for the slack of the
/// sum.
Index padded_size(Index rows) { return round_up(rows + 1, pair_problem_step); }

/// The gradient that all free variables would have at the minimum.
double common_gradient(const FeasibleSet& set, const Iterate& now) {
  double sum = 0.0;
  double count = 0.0;
  for (Index i = 0; i < set.size(); ++i) {
    if (!set.is_free(i, now.point[i])) continue;
    sum += now.gradient[i];
    count += 1.0;
  }
  return count > 0.0 ? sum / count : -set.gap(now.point, now.gradient, 0.0).multiplier;
}

/// The rows of the working set, ascending. Free rows have priority, but leave some room for rows at a bound
/// that violate the optimality conditions.
std::vector<Index> choose_rows(const FeasibleSet& set, const Iterate& now) {
  const double common = common_gradient(set, now);
  using Ranked = std::pair<double, Index>;
  std::vector<Ranked> free;
  std::vector<Ranked> bound;
  for (Index i = 0; i < set.size(); ++i) {
    const double slope = now.gradient[i] - common;
    if (set.is_free(i, now.point[i])) {
      free.emplace_back(-std::abs(slope), i);
    } else if (set.lower[i] < set.upper[i]) {
      bound.emplace_back(now.point[i] <= set.lower[i] ? slope : -slope, i);
    }
  }
  const Index violators = std::ranges::count_if(bound, [](const Ranked& row) { return row.first < 0.0; });
  const Index free_count =
      std::min(std::ssize(free), working_set_rows - std::min(violators, working_set_rows / 4));
  // Rows that nearly violate the conditions may come to do so, but each row makes every step dearer.
  const Index bound_count =
      std::min({std::ssize(bound), working_set_rows - free_count, violators + working_set_rows / 8});

  std::vector<Index> rows;
  for (const auto& [ranked, count] : {std::pair(&free, free_count), std::pair(&bound, bound_count)}) {
    std::ranges::nth_element(*ranked, ranked->begin() + count);
    for (Index i = 0; i < count; ++i) rows.push_back((*ranked)[i].second);
  }
  std::ranges::sort(rows);
  return rows;
}

/// K + ridge I between the rows, with zeros for the slack and the padding.
Matrix padded_hessian(const Context& context, KernelMatrix& matrix, double ridge, std::vector<Index> rows) {
  const Index count = std::ssize(rows);
  rows.resize(padded_size(count), rows.back());
  Matrix hessian = matrix.submatrix(context, rows);
  for (Index i = 0; i < hessian.rows(); ++i) {
    hessian(i, i) += ridge;
    std::ranges::fill(hessian.row(i).subspan(i < count ? count : 0), 0.0);
  }
  return hessian;
}

}  // namespace

RowVector improve_working_set(const Context& context, KernelMatrix& matrix, double ridge,
                              const FeasibleSet& set, const Iterate& now, double reduction) {
  const std::vector<Index> rows = choose_rows(set, now);
  const Index count = std::ssize(rows);
  const auto gather = [&](const RowVector& all) {
    std::vector<double> chosen(padded_size(count));
    for (Index i = 0; i < count; ++i) chosen[i] = all[rows[i]];
    return chosen;
  };
  std::vector<double> lower = gather(set.lower);
  std::vector<double> upper = gather(set.upper);
  std::vector<double> values = gather(now.point);
  std::vector<double> gradient = gather(now.gradient);
  if (set.least_sum < set.most_sum) {
    const double sum = std::clamp(total(now.point), set.least_sum, set.most_sum);
    lower[count] = sum - set.most_sum;
    upper[count] = sum - set.least_sum;
  }

  const Matrix hessian = padded_hessian(context, matrix, ridge, rows);
  take_pair_steps({hessian.view(), lower, upper, values, gradient}, reduction, steps_per_row * count);
  RowVector point = now.point;
  for (Index i = 0; i < count; ++i) point[rows[i]] = values[i];
  return point;
}

Index working_set_bytes(Index rows) {
  const Index size = padded_size(std::min(rows, working_set_rows));
  return size * size * Index{sizeof(double)};
}

}  // namespace mmdkit::weighting
