#include <map>

#include "analyses/match/match.hpp"
#include "analyses/match/pairing/pair_tasks.hpp"
#include "analyses/match/pairing/pairing.hpp"
#include "analyses/match/summaries/weisfeiler_lehman.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// The graphs of each class as vectors, with the classes in the order of their first graphs.
class GraphClasses {
 public:
  GraphClasses(const GraphSet& graphs, int threads) {
    std::vector<SparseVector> vectors(graphs.size());
    parallel_for(threads, std::ssize(graphs), [&](Index g, int) { vectors[g] = subtree_vector(graphs[g]); });
    std::map<std::string, std::size_t> position_of;
    for (std::size_t g = 0; g < graphs.size(); ++g) {
      const auto [entry, is_new] = position_of.try_emplace(graphs[g].label, attributes_.size());
      if (is_new) attributes_.push_back({.name = graphs[g].label, .type = AttributeType::graphs});
      members_.resize(attributes_.size());
      members_[entry->second].push_back(std::move(vectors[g]));
      ++attributes_[entry->second].count;
    }
    for (Index i = 0; i < std::ssize(members_); ++i) means_.push_back(mean_vector(bag(i)));
  }

  [[nodiscard]] const std::vector<Attribute>& attributes() const { return attributes_; }
  [[nodiscard]] const SparseVector& mean(Index i) const { return means_[i]; }
  [[nodiscard]] Bag bag(Index i) const {
    return {std::vector<Index>(members_[i].size(), 1), [this, i](Index g) { return members_[i][g]; }};
  }

 private:
  std::vector<Attribute> attributes_;
  std::vector<std::vector<SparseVector>> members_;
  std::vector<SparseVector> means_;
};

}  // namespace

MatchResult match_graph_classes(const Context& context, const GraphSet& a, const GraphSet& b,
                                const MatchOptions& options) {
  validate(options);
  const GraphClasses first(a, context.threads);
  const GraphClasses second(b, context.threads);
  MatchResult result{.a = first.attributes(), .b = second.attributes()};
  const Context rest = holding_costs(context, std::ssize(result.a), std::ssize(result.b));
  const Constraints constraints(result.a, result.b, options);
  result.costs = share_cost_rows(rest, "classes", result, [&](Index i, Index j) {
    return squared_distance(first.mean(i), second.mean(j));
  });
  choose_pairs(result, constraints, options.max_cost, *context.log);
  if (options.permutations > 0) {
    share_pair_tests(rest, result, [&](const Match& match, const Context&) {
      return bag_p_value(first.bag(match.a), second.bag(match.b), options);
    });
  }
  return result;
}

}  // namespace mmdkit
