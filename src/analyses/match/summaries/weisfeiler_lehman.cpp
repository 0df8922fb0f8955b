#include "analyses/match/summaries/weisfeiler_lehman.hpp"

#include <cmath>

#include "base/bytes.hpp"

namespace mmdkit {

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

}  // namespace mmdkit
