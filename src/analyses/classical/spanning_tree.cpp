// Friedman and Rafsky's (1979) two statistics on the minimum spanning tree.

#include <cmath>
#include <tuple>

#include "analyses/classical/statistics.hpp"
#include "inference/distributions.hpp"

namespace mmdkit::classical {
namespace {

/// Each row's neighbours in the tree.
using Tree = std::vector<std::vector<Index>>;

/// Prim's algorithm. Among equal edges it takes the first to have come up, and rows come up by precedence.
Tree spanning_tree(const Neighbourhood& rows) {
  struct Outside {
    Index row = 0;
    Index nearest = 0;
    double squared = HUGE_VAL;
  };
  std::vector<Outside> outside(rows.squared.rows);
  for (Index row = 0; row < std::ssize(outside); ++row) outside[rows.precedence[row]].row = row;
  Tree tree(outside.size());
  for (auto next = outside.begin(); outside.size() > 1;) {
    const Index added = next->row;
    outside.erase(next);
    next = outside.begin();
    for (auto other = outside.begin(); other != outside.end(); ++other) {
      if (const double squared = rows.squared(added, other->row); squared < other->squared)
        *other = {other->row, added, squared};
      if (other->squared < next->squared) next = other;
    }
    tree[next->row].push_back(next->nearest);
    tree[next->nearest].push_back(next->row);
  }
  return tree;
}

/// A tree with one row as its root.
struct Rooted {
  /// The rows, level by level.
  std::vector<Index> order;
  std::vector<Index> parent;
  /// The number of edges to the root, and the length of that path.
  std::vector<std::pair<Index, double>> depth;
};

Rooted rooted_at(const Tree& tree, const Neighbourhood& rows, Index root) {
  Rooted rooted{
      {root}, std::vector<Index>(tree.size(), -1), std::vector<std::pair<Index, double>>(tree.size())};
  for (std::size_t next = 0; next < rooted.order.size(); ++next) {
    const Index row = rooted.order[next];
    for (const Index child : tree[row]) {
      if (child == rooted.parent[row]) continue;
      rooted.parent[child] = row;
      rooted.depth[child] = {rooted.depth[row].first + 1,
                             rooted.depth[row].second + std::sqrt(rows.squared(row, child))};
      rooted.order.push_back(child);
    }
  }
  return rooted;
}

/// The rows in preorder from one end of the tree's longest path, with the shallowest subtrees first.
std::vector<Index> height_directed_preorder(const Tree& tree, const Neighbourhood& rows) {
  const Rooted trial =
      rooted_at(tree, rows, std::ranges::min_element(rows.precedence) - rows.precedence.begin());
  const Index root = std::ranges::max(trial.order, {}, [&](Index row) { return trial.depth[row]; });
  const Rooted rooted = rooted_at(tree, rows, root);
  std::vector<Index> height(tree.size());
  for (auto row = rooted.order.rbegin(); *row != root; ++row)
    height[rooted.parent[*row]] = std::max(height[rooted.parent[*row]], height[*row] + 1);

  std::vector<Index> order;
  for (std::vector<Index> waiting{root}; !waiting.empty();) {
    const Index row = waiting.back();
    waiting.pop_back();
    order.push_back(row);
    std::vector<Index> children = tree[row];
    std::erase(children, rooted.parent[row]);
    std::ranges::sort(children, std::greater(), [&](Index child) {
      return std::tuple(height[child], rows.squared(row, child), rows.precedence[child]);
    });
    waiting.insert(waiting.end(), children.begin(), children.end());
  }
  return order;
}

/// The number of runs against its mean and variance over all labelings of this tree.
std::vector<Detail> runs_as_normal(double runs, double m, double count, double adjacent_edges) {
  const double twice_mn = 2.0 * m * (count - m);
  const double pairs = count * (count - 1.0);
  const double mean = twice_mn / count + 1.0;
  const double variance =
      twice_mn / pairs *
      ((twice_mn - count) / count +
       (adjacent_edges - count + 2.0) * (pairs - 2.0 * twice_mn + 2.0) / ((count - 2.0) * (count - 3.0)));
  const double z = variance > 1e-9 ? (runs - mean) / std::sqrt(variance) : not_a_number;
  return {{"expected_runs", mean}, {"z", z}, {"normal_p_value", normal_tail(-z)}};
}

}  // namespace

LabelStatistic wolf_runs(const Neighbourhood& rows, Index m) {
  const Tree tree = spanning_tree(rows);
  LabelStatistic statistic{[parent = rooted_at(tree, rows, 0).parent](Sides in_x) {
    Index runs = 1;
    for (Index row = 1; row < std::ssize(parent); ++row) runs += in_x[row] ^ in_x[parent[row]];
    return -static_cast<double>(runs);
  }};
  statistic.reported = std::negate();
  if (m == 0) return statistic;
  double adjacent_edges = 0.0;
  for (const std::vector<Index>& neighbours : tree)
    adjacent_edges += 0.5 * static_cast<double>(neighbours.size() * (neighbours.size() - 1));
  statistic.details = [=, count = static_cast<double>(tree.size())](double runs) {
    return runs_as_normal(runs, static_cast<double>(m), count, adjacent_edges);
  };
  return statistic;
}

LabelStatistic smirnov_on_tree(const Neighbourhood& rows) {
  return largest_gap(height_directed_preorder(spanning_tree(rows), rows),
                     std::vector<std::uint8_t>(rows.squared.rows, 1));
}

}  // namespace mmdkit::classical
