#include <cmath>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/random.hpp"
#include "data/cohort/grouping.hpp"
#include "io/load/sides.hpp"
#include "io/tu_graphs.hpp"

namespace mmdkit {
namespace {

/// Moves the given share of each class from B to A.
void split_classes(Sides<GraphSet>& sides, double share, std::uint64_t seed) {
  std::map<std::string, GraphSet> classes;
  for (Graph& graph : std::exchange(sides.b, {})) classes[graph.label].push_back(std::move(graph));
  Stream random(seed, "split graphs");
  for (auto& [label, graphs] : classes) {
    random.shuffle(std::span(graphs));
    const auto middle = graphs.begin() + std::llround(share * static_cast<double>(graphs.size()));
    std::move(graphs.begin(), middle, std::back_inserter(sides.a));
    std::move(middle, graphs.end(), std::back_inserter(sides.b));
  }
  if (sides.a.empty() || sides.b.empty())
    throw input_error("--split {} leaves one part empty; give a share nearer to 0.5", share);
}

}  // namespace

Sides<GraphSet> load_graphs(const Context& context, const CohortRequest& request) {
  check_grouping(request);
  Sides<GraphSet> sides;
  for (const std::string& folder : request.inputs) {
    GraphSet graphs;
    context.comm.on_root([&] { graphs = read_tu_graphs(folder); });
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
