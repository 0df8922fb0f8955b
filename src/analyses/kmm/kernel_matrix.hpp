#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"
#include "engine/tiles/tile_source.hpp"

namespace mmdkit {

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
  /// `name` is the key under which the journal keeps it, finished or not, or with a slash the start of
  /// such keys.
  virtual Product times(const Context& context, std::span<const double> vector, const std::string& name) = 0;
  /// K (from + move) - K from, to within the rounding of those, if that is quicker than the first of them.
  virtual std::optional<RowVector> change(const Context& /*context*/, std::span<const double> /*from*/,
                                          std::span<const double> /*move*/, const std::string& /*name*/) {
    return {};
  }

  /// Whether `part` is offered.
  [[nodiscard]] virtual bool has_parts() const { return false; }
  /// K between the listed rows, on every rank.
  virtual Matrix part(const Context& /*context*/, const std::vector<Index>& /*rows*/) { return {}; }
};

/// A product is one pass over the pairs, less those of two rows that the vector leaves at zero. For
/// `repeated` products wide rows keep their tiles, if that leaves the memory to load them a second time.
/// Many narrow rows take most pairs from a SeriesProduct of up to `most_moments`.
std::unique_ptr<KernelMatrix> exact_kernel_matrix(SourcePointer rows, Metric metric, const Kernel& kernel,
                                                  bool repeated, Index most_moments);
/// The least memory that its methods need, beside their results and those moments.
Index exact_kernel_bytes(const Context& context, const RowSource& rows, const Metric& metric);

/// F F' for the features F, which must outlive it.
std::unique_ptr<KernelMatrix> feature_kernel_matrix(FeatureBlocks& features);

}  // namespace mmdkit
