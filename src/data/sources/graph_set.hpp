#pragma once

#include <string>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// An undirected graph with labelled nodes.
struct Graph {
  std::string label;
  std::vector<Index> node_labels;
  /// Each node's neighbours, ascending.
  std::vector<std::vector<Index>> neighbours;

  template <typename Archive>
  void fields(Archive& archive) {
    archive(label, node_labels, neighbours);
  }
};

using GraphSet = std::vector<Graph>;

}  // namespace mmdkit
