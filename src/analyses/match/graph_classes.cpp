#include <cmath>
#include <map>

#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/match/summaries/bag.hpp"
#include "base/bytes.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::matching {
namespace {

/// A refinement replaces each node's label by that label together with the multiset of its neighbours'
/// labels (Shervashidze et al. 2011). The vector counts the labels after 1, 2 and 3 refinements, each round
/// scaled to length 1 / sqrt(3), so that dot products are the mean of three normalised kernels. O(edges).
SparseVector subtree_vector(const Graph& graph) {
  constexpr int refinements = 3;
  // Hashes name the refined labels, so that graphs need no common dictionary.
  std::vector<std::uint64_t> labels(graph.node_labels.begin(), graph.node_labels.end());
  std::vector<std::uint64_t> refined(labels.size());
  std::vector<std::uint64_t> signature;
  SparseVector vector;
  for (int round = 1; round <= refinements; ++round) {
    for (std::size_t node = 0; node < labels.size(); ++node) {
      signature.assign(1, labels[node]);
      for (const Index neighbour : graph.neighbours[node]) signature.push_back(labels[neighbour]);
      std::sort(signature.begin() + 1, signature.end());
      refined[node] = checksum(std::as_bytes(std::span(signature)), round);
    }
    labels.swap(refined);
    const SparseVector counts = scaled_counts(labels, std::sqrt(1.0 / refinements));
    vector.insert(vector.end(), counts.begin(), counts.end());
  }
  std::ranges::sort(vector, {}, &SparseEntry::key);
  return vector;
}

/// The graphs of each class as vectors, with the classes in the order of their first graphs.
struct GraphClasses {
  std::vector<Attribute> attributes;
  std::vector<std::vector<SparseVector>> members;
  std::vector<SparseVector> means;

  [[nodiscard]] Bag bag(Index i) const {
    return {std::vector<Index>(members[i].size(), 1), [this, i](Index g) { return members[i][g]; }};
  }
};

GraphClasses classes_of(const GraphSet& graphs, int threads) {
  std::vector<SparseVector> vectors(graphs.size());
  parallel_for(threads, std::ssize(graphs), [&](Index g, int) { vectors[g] = subtree_vector(graphs[g]); });
  GraphClasses classes;
  std::map<std::string, std::size_t> position_of;
  for (std::size_t g = 0; g < graphs.size(); ++g) {
    const auto [entry, is_new] = position_of.try_emplace(graphs[g].label, classes.attributes.size());
    if (is_new) classes.attributes.push_back({.name = graphs[g].label, .type = AttributeType::graphs});
    classes.members.resize(classes.attributes.size());
    classes.members[entry->second].push_back(std::move(vectors[g]));
    ++classes.attributes[entry->second].count;
  }
  for (Index i = 0; i < std::ssize(classes.members); ++i)
    classes.means.push_back(mean_vector(classes.bag(i)));
  return classes;
}

}  // namespace

MatchResult match_graph_classes(const Context& context, const GraphSet& a, const GraphSet& b,
                                const MatchOptions& options) {
  validate(options);
  GraphClasses first;
  GraphClasses second;
  context.comm.all_or_none([&] {
    first = classes_of(a, context.threads);
    second = classes_of(b, context.threads);
  });
  MatchResult result{.a = first.attributes, .b = second.attributes};
  const Context rest = holding_costs(context, std::ssize(result.a), std::ssize(result.b));
  const Constraints constraints(result.a, result.b, options);
  result.costs = cost_matrix(rest, "classes", result, [&](Index i, Index j) {
    return squared_distance(first.means[i], second.means[j]);
  });
  choose_pairs(context, result, constraints, options.max_cost);
  if (options.permutations > 0) {
    test_chosen_pairs(rest, result, [&](const Match& match, const Context& alone) {
      return bag_p_value(first.bag(match.a), second.bag(match.b), {options, alone});
    });
  }
  return result;
}

MemoryPlan match_memory(const GraphSet& a, const GraphSet& b) {
  Index nodes = 0;
  for (const GraphSet* graphs : {&a, &b}) {
    for (const Graph& graph : *graphs) nodes += std::ssize(graph.node_labels);
  }
  // A node has three weighted labels of 16 bytes, in its graph's vector, its class's mean and a test.
  return {.work_bytes = nodes * 3 * 3 * 16, .remedy = "use fewer graphs"};
}

}  // namespace mmdkit::matching
