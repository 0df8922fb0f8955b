#pragma once

#include <memory>
#include <string>

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit::weighting {

/// The kernel matrix K of some rows, which is never stored. All methods with a context are collective.
class KernelMatrix {
 public:
  virtual ~KernelMatrix() = default;

  struct Product {
    /// K v
    RowVector values;
    /// sum_i v_i K_ii
    double trace = 0.0;
  };
  /// K times a vector. The journal keeps the product, finished or not, under the key `name` or under keys
  /// that start with `name` and a slash.
  virtual Product times(const Context& context, std::span<const double> vector, const std::string& name) = 0;

  /// Whether `times_move` is rough: good to about six digits, in half the time and memory.
  [[nodiscard]] virtual bool is_rough_for_moves() const { return false; }
  /// K times a solver's move, whose error shrinks with the move.
  virtual RowVector times_move(const Context& context, std::span<const double> move,
                               const std::string& name) {
    return times(context, move, name).values;
  }

  /// Whether `submatrix` is offered.
  [[nodiscard]] virtual bool has_submatrices() const { return false; }
  /// K between the listed rows, on every rank.
  virtual Matrix submatrix(const Context& /*context*/, const std::vector<Index>& /*rows*/) { return {}; }
};

/// The exact kernel matrix of `rows`. A product is one pass over the pairs, less those of two rows that the
/// vector leaves at zero. For `repeated` products wide rows keep their tiles, if that leaves the memory to
/// load them a second time. Many rows of few features take most pairs from a SeriesProduct of up to
/// `most_moments`.
std::unique_ptr<KernelMatrix> exact_kernel_matrix(SourcePointer rows, Metric metric, const Kernel& kernel,
                                                  bool repeated, Index most_moments);
/// The least memory that an exact kernel matrix needs, beside its results and the moments of its series.
Index exact_kernel_bytes(const Context& context, const RowSource& rows, const Metric& metric);

/// The kernel matrix F F' of the features F, which must outlive it.
std::unique_ptr<KernelMatrix> feature_kernel_matrix(FeatureBlocks& features);

using WantedTiles = std::function<bool(Range rows, Range columns)>;

/// Collective. The exact kernel matrix of the rows times a vector, with all but the wanted tiles taken as 0.
KernelMatrix::Product partial_product(const Context& context, const SourcePointer& rows, const Metric& metric,
                                      const Kernel& kernel, std::span<const double> vector,
                                      const std::string& name, const WantedTiles& wanted);

}  // namespace mmdkit::weighting
