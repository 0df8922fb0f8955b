#pragma once

#include "analyses/associate/design/design_space.hpp"
#include "engine/pass.hpp"

namespace mmdkit::associate {

/// Rows in the order of their blocks, which is the order in which a pass takes them.
struct BlockedRows {
  /// `blocks` holds each row's block.
  explicit BlockedRows(const Classes& blocks);

  std::vector<Index> rows;
  /// The first position of each block, and then the number of rows.
  std::vector<Index> starts;
};

/// A table's tiles, and the kernel to take of them.
struct KernelTiles {
  /// Collective. The tiles are of the rows in the given order, on which the bandwidth does not depend.
  KernelTiles(const Context& context, const SourcePointer& rows, const std::vector<Index>& order,
              const KernelOptions& options, std::uint64_t seed, std::optional<Index> grid_features = {});

  Kernel kernel;
  std::unique_ptr<TileSource> tiles;

  /// Collective. The least memory that it takes.
  static Index bytes(const Context& context, const RowSource& rows, const KernelOptions& options);
};

/// What one pass is to add up.
struct WantedSums {
  /// For each partition of the units, each unit's sum over its class, itself included. Null is passed over.
  std::vector<const Classes*> partitions;
  /// For each matrix V, whose rows are vectors over the units, V K.
  std::vector<MatrixView> products;
  /// For each such matrix, the sums of (V'V) o K over the pairs of blocks, as sum::BlockForms has them.
  std::vector<MatrixView> forms;
  /// Says that the vectors are 0 outside the first block, so that most tiles need no visit.
  bool is_in_first_block = false;
  /// Asks for the sum of the kernel's diagonal over the rows, and not over the units.
  bool with_trace_of_rows = false;
};

struct UnitSums {
  std::vector<std::vector<double>> partitions;
  /// Their rows have zeros up to a multiple of dense_step.
  std::vector<Matrix> products;
  std::vector<std::vector<double>> forms;
  double trace_of_rows = 0.0;
};

/// The rounding error of a sum of squares, from trace K and the intercept's part of it. Throws an input error
/// if the total sum of squares overflows, or is no more than rounding.
double checked_rounding(double trace, double intercept, const Kernel& kernel);

/// Many subspaces, which are made on any thread when their turn comes. They are given in one of two ways.
struct Subspaces {
  Index count = 0;
  /// The most vectors that each basis has.
  std::function<Index(Index)> width;
  std::function<Basis(Index)> basis;
  /// In place of `basis`, a subspace may be the span of some classes' indicators. Its width is then 1.
  std::function<Classes(Index)> classes;
  /// Collective, and optional. Prepares for a run of subspaces from `first` on, and returns its end.
  std::function<Index(Index first)> make_ready;
};

/// Sums of the kernel K between units, which is the mean over their rows. K is never stored.
class UnitKernel {
 public:
  /// `units` holds the unit of each row of the tiles. `starts` cuts those rows into blocks of whole units.
  UnitKernel(const KernelTiles& table, Classes units, std::span<const Index> starts)
      : tiles_(*table.tiles), kernel_(table.kernel), units_(std::move(units)), starts_(starts) {}

  /// Collective. Takes one pass, whose stage has this key.
  [[nodiscard]] UnitSums add_up(const Context& context, std::string key, const WantedSums& wanted) const;
  /// Collective. The memory of add_up and its result, for so many partitions and vectors together, so many
  /// forms, and so many vectors in them.
  static Index sum_bytes(const Context& context, const Grid& grid, Index row_sums, Index forms,
                         Index form_vectors, Index blocks);

  /// Collective. Takes a pass for each batch of subspaces. No bit depends on the batches.
  [[nodiscard]] std::vector<Projection> project(const Context& context, const Subspaces& spaces,
                                                Index features) const;
  /// Collective. The least memory for project, if no basis is wider than `width`.
  static Index projection_bytes(const Context& context, const Grid& grid, Index width);

 private:
  class Batch;

  [[nodiscard]] PassPlan plan(std::string key, std::vector<NamedSum> sums) const;

  TileSource& tiles_;
  Kernel kernel_;
  Classes units_;
  std::span<const Index> starts_;
};

}  // namespace mmdkit::associate
