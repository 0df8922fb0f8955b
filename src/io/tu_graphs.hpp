#pragma once

#include <string>

#include "data/sources/graph_set.hpp"

namespace mmdkit {

/// Whether the input names a folder, the one kind of input that holds graphs.
bool is_graph_folder(const std::string& input);

/// Reads a folder in the TU Dortmund text format. Not collective.
///
/// NAME_A.txt has one edge "i, j" on each line, with nodes numbered from 1; an edge may be listed in one
/// direction or both. Line i of NAME_graph_indicator.txt gives the graph of node i, and line g of
/// NAME_graph_labels.txt the class of graph g. Without NAME_node_labels.txt all nodes are alike. Attributes
/// and edge labels are not read.
GraphSet read_tu_graphs(const std::string& folder);

}  // namespace mmdkit
