#include "analyses/match/pairing/assignment.hpp"

#include <cmath>

#include "parallel/rounds.hpp"

namespace mmdkit::matching {
namespace {

/// Solves an assignment of no more rows than columns. The prices (dual variables) keep every reduced cost,
/// cost - row price - column price, at 0 for assigned pairs and no less for others, as Dijkstra needs.
class Solver {
 public:
  Solver(MatrixView costs, const Context& context)
      : costs_(costs),
        row_price_(costs.rows),
        column_price_(costs.columns),
        column_of_(costs.rows, unassigned),
        row_of_(costs.columns, unassigned),
        reached_from_(costs.columns) {
    LocalWork work(context);
    for (Index row = 0; row < costs.rows; ++row) {
      work.update();
      const Index free_column = search(row);
      reprice(row, distance_[free_column]);
      augment(free_column);
    }
  }

  [[nodiscard]] const std::vector<Index>& column_of() const { return column_of_; }
  [[nodiscard]] const std::vector<Index>& row_of() const { return row_of_; }

 private:
  /// The free column at the end of the shortest alternating path from the row.
  Index search(Index row) {
    distance_.assign(costs_.columns, HUGE_VAL);
    std::vector<Index> open = indices({0, costs_.columns});
    settled_.clear();
    for (double so_far = 0.0;;) {
      const double base = so_far - row_price_[row];
      Index nearest = 0;
      so_far = HUGE_VAL;
      for (Index k = 0; k < std::ssize(open); ++k) {
        const Index column = open[k];
        const double distance = base + costs_(row, column) - column_price_[column];
        if (distance < distance_[column]) {
          distance_[column] = distance;
          reached_from_[column] = row;
        }
        // Capped costs tie by the thousand. Preferring a free column ends those searches at once.
        if (distance_[column] < so_far || (distance_[column] == so_far && row_of_[column] == unassigned)) {
          so_far = distance_[column];
          nearest = k;
        }
      }
      const Index column = open[nearest];
      if (row_of_[column] == unassigned) return column;
      settled_.push_back(column);
      open[nearest] = open.back();
      open.pop_back();
      row = row_of_[column];
    }
  }

  void reprice(Index new_row, double path_length) {
    row_price_[new_row] += path_length;
    for (const Index column : settled_) {
      row_price_[row_of_[column]] += path_length - distance_[column];
      column_price_[column] -= path_length - distance_[column];
    }
  }

  void augment(Index column) {
    while (column != unassigned) {
      const Index row = reached_from_[column];
      row_of_[column] = row;
      std::swap(column_of_[row], column);
    }
  }

  MatrixView costs_;
  std::vector<double> row_price_;
  std::vector<double> column_price_;
  std::vector<Index> column_of_;
  std::vector<Index> row_of_;

  std::vector<double> distance_;
  std::vector<Index> reached_from_;
  std::vector<Index> settled_;
};

}  // namespace

std::vector<Index> cheapest_assignment(MatrixView costs, const Context& context) {
  if (costs.rows <= costs.columns) return Solver(costs, context).column_of();
  Matrix transposed(costs.columns, costs.rows);
  for (Index i = 0; i < costs.rows; ++i) {
    for (Index j = 0; j < costs.columns; ++j) transposed(j, i) = costs(i, j);
  }
  return Solver(transposed.view(), context).row_of();
}

}  // namespace mmdkit::matching
