// Sets of graphs in the TU Dortmund text format.

#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/cohort/grouping.hpp"
#include "data/sources/cell_format.hpp"
#include "io/load/sides.hpp"
#include "io/text/lines/line_reader.hpp"
#include "io/text/tenx_folder.hpp"

namespace mmdkit {
namespace {

constexpr std::string_view edges_ending = "_A.txt";

/// The path of the set's files, up to their endings.
std::string find_stem(const std::string& folder) {
  const std::set<std::string> stems = stems_in(folder, edges_ending);
  if (stems.size() != 1) {
    throw input_error(
        "{}: the folder has {} named NAME_A.txt; name a table, or a folder with one set of graphs in "
        "the TU format",
        folder, count_of(std::ssize(stems), "file"));
  }
  return *stems.begin();
}

/// The lines of one of the files.
class NumberLines {
 public:
  /// Only a file of labels can hold other characters than ASCII, and so only it is given an encoding.
  explicit NumberLines(const std::string& file, const std::optional<std::string>& encoding = {})
      : reader_(file, encoding) {}

  bool next() {
    const std::optional<Line> line = reader_.next(LineReader::ignore_quotes);
    if (line) line_ = {trim(line->text), line->number};
    rest_ = line_.text;
    return line.has_value();
  }
  [[nodiscard]] std::string_view text() const { return line_.text; }

  Index take_number() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,\t"), rest_.size()));
    Index number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    rest_.remove_prefix(end - rest_.data());
    if (error != std::errc() || rest_.find_first_not_of(" ,\t") == 0) throw fault("lacks a whole number");
    return number;
  }

  /// A number from 1 to `count`, less 1.
  Index take_position(Index count, std::string_view noun) {
    const Index number = take_number();
    if (number < 1 || number > count)
      throw fault(fmt::format("names {0} {1}, but the {0}s run from 1 to {2}", noun, number, count));
    return number - 1;
  }

  [[nodiscard]] Error fault(std::string_view cause) const {
    return input_error("{}:{}: the line {} {}; correct it, or check that the files belong together",
                       reader_.name(), line_.number, quoted_cell(line_.text), cause);
  }

 private:
  LineReader reader_;
  Line line_;
  std::string_view rest_;
};

/// A node's graph, and its position there.
struct NodePlace {
  Index graph = 0;
  Index position = 0;
};

std::vector<NodePlace> read_nodes(const std::string& file, GraphSet& graphs) {
  std::vector<NodePlace> nodes;
  for (NumberLines lines(file); lines.next();) {
    const Index graph = lines.take_position(std::ssize(graphs), "graph");
    nodes.push_back({graph, std::ssize(graphs[graph].node_labels)});
    graphs[graph].node_labels.push_back(0);
    graphs[graph].neighbours.emplace_back();
  }
  const auto hollow =
      std::ranges::find_if(graphs, [](const Graph& graph) { return graph.node_labels.empty(); });
  if (hollow != graphs.end()) {
    throw input_error("{}: graph {} has a class but no nodes; check that the file is complete", file,
                      hollow - graphs.begin() + 1);
  }
  return nodes;
}

void read_node_labels(const std::string& file, std::span<const NodePlace> nodes, GraphSet& graphs) {
  Index count = 0;
  for (NumberLines lines(file); lines.next(); ++count) {
    if (count < std::ssize(nodes))
      graphs[nodes[count].graph].node_labels[nodes[count].position] = lines.take_number();
  }
  if (count != std::ssize(nodes)) {
    throw input_error("{}: there are {} for {}; check that the files are complete", file,
                      count_of(count, "label"), count_of(std::ssize(nodes), "node"));
  }
}

void read_edges(const std::string& file, std::span<const NodePlace> nodes, GraphSet& graphs) {
  for (NumberLines lines(file); lines.next();) {
    const NodePlace from = nodes[lines.take_position(std::ssize(nodes), "node")];
    const NodePlace to = nodes[lines.take_position(std::ssize(nodes), "node")];
    if (from.graph != to.graph) throw lines.fault("joins two graphs");
    graphs[from.graph].neighbours[from.position].push_back(to.position);
    graphs[from.graph].neighbours[to.position].push_back(from.position);
  }
  for (Graph& graph : graphs) {
    for (std::vector<Index>& neighbours : graph.neighbours) {
      std::ranges::sort(neighbours);
      neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
    }
  }
}

/// NAME_A.txt has one edge "i, j" on each line, with nodes numbered from 1; an edge may be listed in one
/// direction or both. Line i of NAME_graph_indicator.txt gives the graph of node i, and line g of
/// NAME_graph_labels.txt the class of graph g. Without NAME_node_labels.txt all nodes are alike. Attributes
/// and edge labels are not read.
GraphSet read_tu_graphs(const std::string& folder, const std::string& encoding) {
  const std::string stem = find_stem(folder);
  GraphSet graphs;
  for (NumberLines lines(stem + "_graph_labels.txt", encoding); lines.next();)
    graphs.push_back({std::string(lines.text())});
  if (graphs.empty())
    throw input_error("{}_graph_labels.txt: the file is empty; list each graph's class", stem);
  const std::vector<NodePlace> nodes = read_nodes(stem + "_graph_indicator.txt", graphs);
  if (const std::string file = stem + "_node_labels.txt"; std::filesystem::exists(file))
    read_node_labels(file, nodes, graphs);
  read_edges(stem + std::string(edges_ending), nodes, graphs);
  return graphs;
}

/// Moves the given fraction of each class from B to A.
void split_classes(Sides<GraphSet>& sides, double fraction, std::uint64_t seed) {
  std::map<std::string, GraphSet> classes;
  for (Graph& graph : std::exchange(sides.b, {})) classes[graph.label].push_back(std::move(graph));
  Stream random(seed, "split graphs");
  for (auto& [label, graphs] : classes) {
    random.shuffle(std::span(graphs));
    const auto middle = graphs.begin() + std::llround(fraction * static_cast<double>(graphs.size()));
    std::move(graphs.begin(), middle, std::back_inserter(sides.a));
    std::move(middle, graphs.end(), std::back_inserter(sides.b));
  }
  if (sides.a.empty() || sides.b.empty())
    throw input_error("--split {} leaves one part empty; give a fraction nearer to 0.5", fraction);
}

}  // namespace

bool names_graph_folder(const CohortRequest& request) {
  return std::ranges::any_of(request.inputs, [&](const std::string& input) {
    std::error_code unreadable;
    return !request.read.in_memory.contains(input) && std::filesystem::is_directory(input, unreadable) &&
           !is_tenx_folder(input);
  });
}

Sides<GraphSet> load_graphs(const Context& context, const CohortRequest& request) {
  check_grouping(request);
  Sides<GraphSet> sides;
  for (const std::string& folder : request.inputs) {
    GraphSet graphs;
    context.comm.on_root([&] {
      if (request.read.in_memory.contains(folder))
        throw input_error(
            "{} is in memory, and graphs are read from folders; give two folders, or two tables", folder);
      graphs = read_tu_graphs(folder, request.read.encoding);
    });
    context.comm.broadcast(graphs);
    sides.inputs.emplace_back(Record{{"name", folder},
                                     {"format", "tu"},
                                     {"samples", graphs.size()},
                                     {"checksum", fmt::format("{:016x}", checksum(to_bytes(graphs)))}});
    sides.a = std::exchange(sides.b, std::move(graphs));
  }
  if (request.split) split_classes(sides, *request.split, request.seed);
  return sides;
}

}  // namespace mmdkit
