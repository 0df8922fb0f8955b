#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/sources/row_source.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Turns a row into a vector of features, whose bits depend on that row alone.
class FeatureMap {
 public:
  virtual ~FeatureMap() = default;

  /// The length of a vector of features, padded with zeros to a multiple of dense_step.
  [[nodiscard]] virtual Index width() const = 0;
  [[nodiscard]] virtual Index held_bytes() const = 0;
  [[nodiscard]] virtual Index scratch_bytes() const { return 0; }
  /// Maps the rows, on any thread. It may write to `features` up to the next multiple of 8 rows.
  virtual void apply(MatrixView rows, std::byte* scratch, MutableMatrixView features) const = 0;
};

/// The map that takes each column's value to (value - centre) * scale.
std::shared_ptr<const FeatureMap> scaled_columns(std::vector<double> centres, std::vector<double> scales);

struct FeatureBlock {
  Range rows;
  MatrixView features;
  int thread = 0;
};

/// The features of all rows of a source: the linear-time counterpart of the pass over pairs.
///
/// Blocks of rows depend on the data's shape alone, and each rank owns a run of them. It keeps their
/// features if the memory allows, and otherwise reads and maps its rows in each sweep. The bits are the same.
/// All methods that take a context are collective.
class FeatureBlocks {
 public:
  /// Refuses if `context` has too little memory for a sweep. With `keep`, features may fill most of the rest.
  FeatureBlocks(const Context& context, SourcePointer rows, std::shared_ptr<const FeatureMap> map, bool keep);

  [[nodiscard]] Index rows() const { return rows_->rows(); }
  [[nodiscard]] Index width() const { return map_->width(); }
  [[nodiscard]] Range own_rows() const { return rows_of(own_); }
  [[nodiscard]] Index held_bytes() const { return held_bytes_; }

  /// Calls `work` for each of this rank's blocks, on some thread.
  void visit(const Context& context, const std::function<void(const FeatureBlock&)>& work);

  /// `work` gives each block's terms, which start as zeros on a cache line. Returns their exact sums on every
  /// rank. A sweep with a `name` is kept in the journal under it, and shows its progress.
  using Terms = std::function<void(const FeatureBlock&, std::span<double>)>;
  std::vector<double> sum(const Context& context, Index size, const Terms& work,
                          const std::string& name = "");
  /// The memory that `sum` takes for each term on a rank.
  static Index sum_bytes_per_term(const Context& context);

  /// Each row's dot product with `vector`, on every rank.
  std::vector<double> times(const Context& context, std::span<const double> vector);

  /// sum_i w_i f_i and sum_i w_i |f_i|^2
  struct WeightedSum {
    std::vector<double> features;
    double squared_length = 0.0;
  };
  WeightedSum weighted_sum(const Context& context, std::span<const double> weights);

  /// The upper triangle of sum_i w_i f_i f_i', then sum_i w_i f_i and sum_i v_i f_i. Rows of weight 0 cost
  /// little.
  struct Moments {
    Matrix products;
    std::vector<double> weighted;
    std::vector<double> valued;
  };
  Moments moments(const Context& context, std::span<const double> weights, std::span<const double> values);
  /// The moments under weights and values that are all 1. They are kept for the next call.
  const Moments& plain_moments(const Context& context);
  /// The memory that `moments` takes on a rank, with an InverseFactor of the products.
  static Index moments_bytes(const Context& context, Index width);
  /// The most memory for a sweep of rows of `columns` values, beside the map and any kept features.
  static Index working_bytes(const Context& context, Index rows, Index columns, Index width,
                             Index scratch_bytes);

 private:
  struct Workspace {
    Buffer<std::byte> scratch;
    Matrix features;
  };

  [[nodiscard]] Range rows_of(Range blocks) const {
    return {std::min(blocks.begin * block_rows_, rows()), std::min(blocks.end * block_rows_, rows())};
  }
  MutableMatrixView kept_features(Index block);
  void take_turn(const Context& context, std::span<const Index> blocks,
                 const std::function<void(const FeatureBlock&)>& work);
  /// Visits the listed blocks in rounds, and tells `after_round` how many of them are done.
  void sweep(const Context& context, std::span<const Index> blocks,
             const std::function<void(const FeatureBlock&)>& work,
             const std::function<void(Index)>& after_round);

  SourcePointer rows_;
  std::shared_ptr<const FeatureMap> map_;
  Index block_rows_;
  Range own_;
  /// The number of blocks that a rank reads at once, in one turn.
  Index turn_blocks_;
  Index held_bytes_ = 0;
  Matrix staging_;
  std::vector<Workspace> workspaces_;
  bool keeps_ = false;
  bool filled_ = false;
  Matrix kept_;
  std::optional<Moments> plain_moments_;
  /// The round's clock runs on from sweep to sweep, so that many short sweeps can also be cancelled.
  Stopwatch round_;
};

}  // namespace mmdkit
