#include "render/chart/clustering.hpp"

#include <cmath>

namespace mmdkit::html {
namespace {

Matrix usable_distances(MatrixView distances) {
  Matrix usable(distances);
  double largest = 0.0;
  for (const double value : usable.values()) largest = std::fmax(largest, value);
  for (double& value : usable.values()) value = std::isnan(value) ? largest : std::max(value, 0.0);
  return usable;
}

std::vector<Index> leaf_order(const std::vector<Dendrogram::Merge>& merges) {
  const Index leaves = std::ssize(merges) + 1;
  std::vector<Index> order;
  std::vector<Index> pending{2 * leaves - 2};
  while (!pending.empty()) {
    const Index node = pending.back();
    pending.pop_back();
    if (node < leaves) {
      order.push_back(node);
    } else {
      pending.insert(pending.end(), {merges[node - leaves].right, merges[node - leaves].left});
    }
  }
  return order;
}

}  // namespace

Dendrogram cluster(MatrixView distances) {
  const Index leaves = distances.rows;
  Matrix between = usable_distances(distances);
  // A cluster lives on in the row of its first leaf.
  std::vector<Index> alive = indices({0, leaves});
  std::vector<Index> node = alive;
  std::vector<double> size(leaves, 1.0);
  std::vector<Index> chain;
  Dendrogram tree;
  while (alive.size() > 1) {
    if (chain.empty()) chain.push_back(alive.front());
    const Index last = chain.back();
    const Index before = chain.size() > 1 ? chain[chain.size() - 2] : -1;
    // A tie goes to the one before, or the chain could run in a circle.
    Index nearest = before;
    for (const Index other : alive) {
      if (other != last && (nearest < 0 || between(last, other) < between(last, nearest))) nearest = other;
    }
    if (nearest != before) {
      chain.push_back(nearest);
      continue;
    }
    chain.resize(chain.size() - 2);
    const auto [kept, gone] = std::minmax(last, nearest);
    tree.merges.push_back({node[kept], node[gone], between(kept, gone)});
    node[kept] = leaves + std::ssize(tree.merges) - 1;
    size[kept] += size[gone];
    std::erase(alive, gone);
    for (const Index other : alive) {
      between(kept, other) = between(other, kept) =
          std::lerp(between(kept, other), between(gone, other), size[gone] / size[kept]);
    }
  }
  tree.order = leaf_order(tree.merges);
  return tree;
}

}  // namespace mmdkit::html
