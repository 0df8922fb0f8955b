#pragma once

// The sums of a pass over pairs of blocks, which are runs of rows. Flipping the signs of whole blocks needs
// nothing else of the kernel matrix K.

#include <array>
#include <span>

#include "base/exact_sum.hpp"
#include "base/matrix.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {

class Grid;
class TileSource;
struct Tile;
struct TileJob;

/// The number of pairs of so many blocks, each with itself included. The pair of the blocks a <= b has the
/// place block_pairs(b) + a.
constexpr Index block_pairs(Index blocks) { return blocks * (blocks + 1) / 2; }

namespace sum {

/// For each pair of blocks, the sum of u_i K_ij u_j over the vectors u and the pairs of rows i < j.
struct BlockForms {
  /// The first row of each block, and then the number of rows.
  std::span<const Index> starts;
  /// Each row is a vector, with zeros up to a multiple of tile_step.
  MatrixView vectors;

  [[nodiscard]] Index totals() const { return block_pairs(std::ssize(starts) - 1); }
};

/// Sums over i < j of two centred kernels on the same rows: R of the pass's own tiles, and L of a second
/// table's. They are those of L_ij R_ij for each pair of blocks, without the pairs of one subject; and then
/// the sums of R_ij^2, of L_ij^2, and of L_ij R_ij within subjects. The cargo is the second source's load.
/// This sum overwrites the kernel's values, and so must be the plan's only one.
struct TwoTables {
  /// The centred kernel is scale (K + Q'B + B'Q - V).
  struct Centring {
    /// The rows of Q, of B and of Q again, with zeros up to a multiple of tile_step.
    MatrixView factors;
    /// V_ij is this number of their subject if i and j have the same, and otherwise 0.
    std::span<const double> of_subjects;
    double scale = 1.0;
  };

  std::span<const Index> starts;
  /// Each row's subject, which lies in one block.
  std::span<const Index> subjects;
  std::array<Centring, 2> centrings;
  /// The second table's tiles, on the pass's grid, and its kernel.
  TileSource* tiles = nullptr;
  Kernel kernel;
  /// Aligned room for two float64 tiles for each thread.
  std::byte* scratch = nullptr;

  [[nodiscard]] Index totals() const { return block_pairs(std::ssize(starts) - 1) + 3; }
};

}  // namespace sum

/// These add one tile of the kernel's values to the totals of a sum.
void add_tile_to(const sum::BlockForms& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals);
void add_tile_to(const sum::TwoTables& sum, const Tile& values, const Grid& grid, const TileJob& job,
                 ExactSums& totals);

}  // namespace mmdkit
