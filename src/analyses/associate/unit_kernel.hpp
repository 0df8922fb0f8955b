#pragma once

#include "analyses/associate/basis.hpp"
#include "analyses/associate/classes.hpp"
#include "engine/pass.hpp"

namespace mmdkit::associate {

/// trace(H K), where H projects on a subspace of `df` dimensions.
struct Projection {
  double ss = 0.0;
  Index df = 0;

  auto fields() { return MMDKIT_NAMED(ss, df); }
};

/// Many subspaces, which are made on any thread when their turn comes. They are given in one of two ways.
struct Subspaces {
  Index count = 0;
  /// The most vectors that each basis has.
  std::function<Index(Index)> width;
  std::function<Basis(Index)> basis;
  /// In place of `basis`, a subspace may be the span of some classes' indicators. Its width is then 1.
  std::function<Classes(Index)> classes;
};

/// Sums of the kernel K between units, which is the mean over their rows. K is never stored.
class UnitKernel {
 public:
  UnitKernel(TileSource& tiles, const Kernel& kernel, const Classes& units)
      : tiles_(tiles), kernel_(kernel), units_(units) {}

  /// Collective. For each partition of the units, each unit's sum over its class, itself included.
  [[nodiscard]] std::vector<std::vector<double>> class_sums(const Context& context,
                                                            std::span<const Classes* const> partitions) const;

  /// Collective. Takes a pass for each batch of subspaces, of about `batch_width` vectors or as many as fit.
  /// No bit depends on the batches.
  [[nodiscard]] std::vector<Projection> project(const Context& context, const Subspaces& spaces,
                                                Index batch_width) const;

  /// Collective. The least memory for class_sums and project, if no basis is wider than `width`.
  static Index bytes(const Context& context, const Grid& grid, Index partitions, Index width);

 private:
  class Batch;

  [[nodiscard]] PassPlan plan(std::string key, std::vector<NamedSum> sums) const;

  TileSource& tiles_;
  Kernel kernel_;
  const Classes& units_;
};

}  // namespace mmdkit::associate
