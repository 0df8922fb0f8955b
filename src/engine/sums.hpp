#pragma once

// The sums that a pass can take over the kernel matrix K of all pairs of rows. They are plain descriptions:
// tile_sums.cpp says how a CPU adds a tile to each.

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/index.hpp"
#include "engine/block_forms.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

/// Writes one number for each row of a run. It is called on any thread, for any rows of any rank.
using RowValues = std::function<void(Range rows, double* out)>;

template <typename OfRow>
RowValues each_row(OfRow of_row) {
  return [of_row](Range rows, double* out) {
    for (Index row = rows.begin; row < rows.end; ++row) *out++ = static_cast<double>(of_row(row));
  };
}

/// The values must outlive the result.
inline RowValues listed_values(std::span<const double> values) {
  return each_row([values](Index row) { return values[row]; });
}

namespace sum {

/// For each row i, sum_j K_ij w_j.
struct Weighted {
  RowValues weights = each_row([](Index /*row*/) { return 1.0; });
};

/// For each row i, the sum of K_ij over the rows j whose class is the one that i wants. If i wants the class
/// of j, then j must want that of i. A row that wants a negative class gets 0.
struct InClass {
  RowValues classes;
  RowValues wanted = classes;
};

/// For each row, its sum over its own unit, itself included. Without units that is K_ii.
struct OwnUnit {};

/// One total: sum_i w_i K_ii.
struct Trace {
  RowValues weights;
};

/// One total: the sum of (K_ij - a_i - a_j)^2 over i < j.
struct CentredSquares {
  std::span<const double> offsets;
};

/// For B runs of rows, B x B totals. Those at (a, b) and (b, a) together hold each pair of a row of bin a and
/// a row of bin b once. It must be the first of its kernel's sums.
struct BinPairs {
  /// The first row of each bin, and then the number of rows. A bin may be empty.
  std::span<const Index> starts;
  /// There are B x B totals for each of these. Scale s of a Gaussian kernel has 2^-s times its bandwidth.
  Range scales{0, 1};
};

/// For each 0/1 labeling s, the sum of s_i K_ij s_j over i < j. The cargo is each tile row's TileLabels.
struct LabelForms {
  Index labelings = 0;
};

/// For each set of real vectors u, the sum of u_i K_ij u_j over its vectors and i < j. The cargo is each
/// tile row's strips, as kernel/sums/design_sums.hpp describes them.
struct VectorForms {
  /// The first vector of each set, and then the number of vectors.
  std::span<const Index> starts;
  /// The strips hold codes and weights, for class_forms.
  bool of_classes = false;
};

/// For each feature, the sum of c_ij K_ij over i < j, were that feature left out of the squared distances.
/// The cargo is each tile row's values, feature by feature.
struct WithoutEachFeature {
  Index features = 0;
  std::function<double(Index, Index)> coefficient;
};

}  // namespace sum

struct NamedSum {
  /// Finds the sum in the result and in a checkpoint.
  std::string name;
  std::variant<sum::Weighted, sum::InClass, sum::OwnUnit, sum::Trace, sum::CentredSquares, sum::BinPairs,
               sum::LabelForms, sum::VectorForms, sum::WithoutEachFeature, sum::BlockForms, sum::TwoTables>
      kind;
};

struct SumsOfKernel {
  Kernel kernel;
  std::vector<NamedSum> sums;
  /// Whether sums of InClass take the squares of the kernel's values. No other sum may then be among them.
  bool is_squared = false;
};

/// What a pass over all pairs of rows adds up.
struct PassPlan {
  /// The key of its stage in the journal.
  std::string key;
  /// The kernels share the tiles, and so their geometry.
  std::vector<SumsOfKernel> kernels;
  /// If set, K_ij is the kernel's value times the weights of both rows.
  RowValues row_weights;
  /// If set, each row's unit, whose rows have one weight. K is 0 within a unit for all sums but OwnUnit.
  RowValues units;
  /// Whether row sums include K_ii, and sums over i < j half of it. Otherwise the diagonal counts as 0.
  bool with_diagonal = false;
  /// Bytes that belong to this rank's tile rows, and travel with them.
  std::span<const std::byte> cargo;
  Index cargo_bytes_per_tile = 0;
  /// If set, only the tiles that it accepts are visited. It must give the same answer on all ranks.
  std::function<bool(Range rows, Range columns)> wanted;
  /// If set, printed as soon as the pass is seen to take more than an hour.
  std::string faster_way;
};

}  // namespace mmdkit
