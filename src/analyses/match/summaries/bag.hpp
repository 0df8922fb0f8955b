#pragma once

#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "analyses/match/evidence/pair_test.hpp"
#include "parallel/context.hpp"

// Kernels that are dot products of sparse vectors of length 1: those for categories, text and graphs. A
// sample's mean vector is its whole summary, and the biased MMD^2 is the squared distance between two means.

namespace mmdkit::matching {

struct SparseEntry {
  std::uint64_t key = 0;
  double value = 0.0;
};

/// A sparse vector's entries are in ascending order of distinct keys.
using SparseVector = std::vector<SparseEntry>;

/// How often each key occurs, scaled to the given length. The keys are hashes, of which 52 bits are kept.
SparseVector scaled_counts(std::span<const std::uint64_t> keys, double length = 1.0);

/// A level's indicator vector, whose dot products are the equality kernel.
SparseVector level_vector(std::string_view level);

/// The counts of all runs of one, two and three characters in UTF-8 text. Its start and end count as
/// characters in the longer runs.
SparseVector ngram_vector(std::string_view text);

/// A sample in which item i occurs counts[i] times. Vectors are made when needed, since those of a column
/// of text are many times its size.
struct Bag {
  std::vector<Index> counts;
  std::function<SparseVector(Index)> vector_of;
};

inline Index bytes_of(const SparseVector& vector) { return std::ssize(vector) * Index{sizeof(SparseEntry)}; }

inline constexpr std::string_view less_text = "leave out columns of long text with --ignore";

/// The number of distinct keys is not known beforehand, so this throws once they outgrow the memory.
SparseVector mean_vector(const Bag& bag,
                         const Context& alone = {.memory_bytes = std::numeric_limits<Index>::max()});
double squared_distance(const SparseVector& a, const SparseVector& b);

/// The permutation test between two bags. O(permutations x the entries of all items).
std::optional<double> bag_p_value(const Bag& a, const Bag& b, const PairDraws& draws);

}  // namespace mmdkit::matching
