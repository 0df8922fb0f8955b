#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// An undirected graph with labelled nodes.
struct Graph {
  std::string label;
  std::vector<Index> node_labels;
  /// Each node's neighbours, ascending.
  std::vector<std::vector<Index>> neighbours;

  auto fields() { return std::tie(label, node_labels, neighbours); }
};

using GraphSet = std::vector<Graph>;

}  // namespace mmdkit
