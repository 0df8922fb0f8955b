// Finds the matrix that an input means, and the format that describes it.

#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/formats.hpp"
#include "io/binary/readers.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

/// Links can form cycles, and no list of choices need be longer.
constexpr Index max_nodes_searched = 2000;

struct Candidate {
  Node node;
  /// A matrix or table, as opposed to a vector, which may well be labels.
  bool is_wide = true;
};

bool is_sparse(const Node& group) { return group.find("indptr") || group.has_attribute("MATLAB_sparse"); }

bool holds_numbers(const Node& node) {
  if (node.has_attribute("MATLAB_class")) return holds_matlab_numbers(node);
  return node.is_numeric() || node.content() == hdf5::Content::records;
}

/// The numeric nodes under a group, nearest first. MATLAB hides its own groups behind #, and R behind a dot.
/// The broken links that are met on the way go to `broken`.
std::vector<Candidate> candidates_under(const Node& top, std::vector<std::string>* broken = nullptr) {
  std::vector<Candidate> found;
  std::deque<Node> groups{top};
  for (Index searched = 0; !groups.empty() && searched < max_nodes_searched; groups.pop_front()) {
    if (broken != nullptr) std::ranges::move(groups.front().broken_links(), std::back_inserter(*broken));
    for (const Node& node : groups.front().children()) {
      ++searched;
      if (node.leaf().starts_with('#') || node.leaf().starts_with('.')) continue;
      if (node.is_group()) {
        if (is_sparse(node)) {
          found.push_back({node});
        } else {
          groups.push_back(node);
        }
      } else if (holds_numbers(node) && !node.shape().empty() && node.length() != 1) {
        found.push_back({node, !node.length() || node.content() == hdf5::Content::records});
      }
    }
  }
  std::stable_partition(found.begin(), found.end(), std::mem_fn(&Candidate::is_wide));
  return found;
}

std::string choices(const std::vector<Candidate>& candidates) {
  if (candidates.empty()) return "it holds no numeric data set, so export it again";
  std::vector<std::string> paths;
  paths.reserve(candidates.size());
  for (const Candidate& candidate : candidates) paths.push_back(candidate.node.path());
  return fmt::format("name one of {}, as in {}", quoted_list(paths), candidates.front().node.name());
}

bool first_is_obvious(const std::vector<Candidate>& candidates) {
  return std::ranges::count_if(candidates, &Candidate::is_wide) == 1 || candidates.size() == 1;
}

/// Warns if the matrix that was meant may be one that the file has lost.
Node obvious_matrix(Log& log, const Node& group) {
  std::vector<std::string> broken;
  const std::vector<Candidate> candidates = candidates_under(group, &broken);
  // A vector may well be labels, and so is no stand-in for a matrix.
  const bool has_matrix = !candidates.empty() && candidates.front().is_wide;
  if (!broken.empty() && !has_matrix) return group.at(broken.front());  // Throws, and names its target.
  const bool lacks_x = lies_in_h5ad(group) && (group.path() == "/" || group.path() == "/raw");
  if (lacks_x && !(has_matrix && first_is_obvious(candidates)))
    throw input_error("{} has no matrix X; {}", group.name(), choices(candidates));
  if (!first_is_obvious(candidates))
    throw input_error("{} has no one obvious matrix; {}", group.name(), choices(candidates));
  const Node& matrix = candidates.front().node;
  if (lacks_x || !broken.empty()) {
    log.warn(fmt::format("{} has {}, and {} is read as its one matrix; if that is meant, name it as {}",
                         group.name(), lacks_x ? "no matrix X" : "a dangling link at " + quoted_list(broken),
                         matrix.path(), matrix.name()));
  }
  return matrix;
}

Node named_node(const Node& root, const InputSpec& input) {
  if (const std::optional<Node> named = root.find(input.path, hdf5::BrokenLink::is_error)) return *named;
  throw input_error("{} has no data set {}; {}", input.file, input.path, choices(candidates_under(root)));
}

std::optional<Description> describe_by_format(const Node& node, const ReadOptions& options) {
  for (const auto describe :
       {describe_cohort_file, describe_h5ad, describe_loom, describe_gctx, describe_tenx, describe_matlab}) {
    if (auto description = describe(node, options)) return description;
  }
  return {};
}

Description describe(Log& log, const Node& named, const ReadOptions& options) {
  if (auto description = describe_by_format(named, options)) return *std::move(description);
  if (!named.is_group()) return describe_plain(named, options);
  if (is_sparse(named)) {
    throw input_error("{} is a sparse matrix in an unknown layout; save it as .h5ad, or dense", named.name());
  }
  return describe(log, obvious_matrix(log, named), options);
}

}  // namespace

std::vector<std::string> rival_matrices(const Context& context, const std::string& file,
                                        const ReadOptions& options) {
  std::vector<std::string> paths;
  Node::with_root(context, InputFile(file), options.encoding, [&](const Node& root) {
    if (describe_by_format(root, options)) return;
    const std::vector<Candidate> candidates = candidates_under(root);
    if (first_is_obvious(candidates)) return;
    for (const Candidate& candidate : candidates) {
      if (candidate.is_wide == candidates.front().is_wide) paths.push_back(candidate.node.path());
    }
  });
  return paths;
}

Dataset read_hdf5(const Context& context, const InputSpec& input, const ReadOptions& options) {
  Dataset read = read_on_every_rank(context.comm, input.file, [=](const InputFile& file) {
    Dataset dataset;
    Node::with_root(context, file, options.encoding, [&](const Node& root) {
      dataset = to_dataset(input.name(), describe(*context.log, named_node(root, input), options), options,
                           context.memory_bytes, context.comm);
    });
    return dataset;
  });
  if (read.distributed_samples) read.distributed_samples->join();
  return read;
}

}  // namespace mmdkit
