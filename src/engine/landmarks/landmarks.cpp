#include "engine/landmarks/landmarks.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/kernel.hpp"
#include "kernel/pairs/products.hpp"
#include "kernel/sums/evaluate.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr Index side = 144;
constexpr Index tile_bytes = side * side * sizeof(double);

Range tile_rows(Index tile, Index rows) { return intersect({tile * side, (tile + 1) * side}, {0, rows}); }

/// The kernel between a few fixed rows and any others.
class KernelColumns {
 public:
  KernelColumns(MatrixView fixed, Metric metric, const Kernel& kernel)
      : metric_(std::move(metric)),
        kernel_(kernel),
        count_(fixed.rows),
        packed_(tiles() * packed(nullptr).bytes()) {
    for (Index tile = 0; tile < tiles(); ++tile)
      pack(fixed.row_block(tile_rows(tile, count_)), fixed_tile(tile));
  }

  [[nodiscard]] Index held_bytes() const { return packed_.size(); }
  [[nodiscard]] Index scratch_bytes() const { return (tiles() + 1) * tile_bytes + packed(nullptr).bytes(); }

  /// The kernel values, in `scratch`: a column for each of at most `side` rows, padded to a multiple of 8.
  MatrixView operator()(MatrixView rows, std::byte* scratch) const {
    const PackedRows others = packed(scratch + (tiles() + 1) * tile_bytes);
    pack(rows, others);
    for (Index tile = 0; tile < tiles(); ++tile) {
      const Tile pairs{scratch + tiles() * tile_bytes, Precision::float64, side,
                       tile_rows(tile, count_).size(), rows.rows};
      compute_pairs(metric_.geometry, fixed_tile(tile), others, pairs);
      kernel_values(kernel_, pairs, scratch + tile * tile_bytes);
    }
    return {reinterpret_cast<const double*>(scratch), count_, round_up(rows.rows, 8), side};
  }

 private:
  [[nodiscard]] Index tiles() const { return divide_up(count_, side); }
  [[nodiscard]] PackedRows packed(std::byte* memory) const {
    return metric_.packed(side, std::ssize(metric_.centre), memory);
  }
  void pack(MatrixView rows, const PackedRows& out) const {
    Matrix moved = moves_rows(metric_.geometry) ? Matrix(rows) : Matrix();
    for (Index i = 0; i < moved.rows(); ++i) place_row(metric_.geometry, moved.view().row(i));
    pack_rows(moved.rows() > 0 ? MatrixView(moved.view()) : rows, metric_.centre, {0, side}, true, out);
  }
  [[nodiscard]] PackedRows fixed_tile(Index tile) const {
    return packed(const_cast<std::byte*>(packed_.data()) + tile * packed(nullptr).bytes());
  }

  Metric metric_;
  Kernel kernel_;
  Index count_;
  Buffer<std::byte> packed_;
};

class LandmarkFeatures final : public FeatureMap {
 public:
  LandmarkFeatures(KernelColumns columns, Matrix whitening)
      : columns_(std::move(columns)), whitening_(std::move(whitening)) {}

  [[nodiscard]] Index width() const override { return whitening_.columns(); }
  [[nodiscard]] Index held_bytes() const override {
    return columns_.held_bytes() + static_cast<Index>(whitening_.values().size_bytes());
  }
  [[nodiscard]] Index scratch_bytes() const override { return columns_.scratch_bytes(); }

  void apply(MatrixView rows, std::byte* scratch, MutableMatrixView features) const override {
    for (Index tile = 0; tile * side < rows.rows; ++tile) {
      const MatrixView values = columns_(rows.row_block(tile_rows(tile, rows.rows)), scratch);
      const MutableMatrixView out = features.row_block({tile * side, tile * side + values.columns});
      std::fill_n(out.data, out.rows * out.stride, 0.0);
      add_transposed_product(values, whitening_.view(), out, Sparsity::upper_right);
    }
  }

 private:
  KernelColumns columns_;
  /// V', with a row for each landmark.
  Matrix whitening_;
};

Matrix gram_matrix(MatrixView rows, const Metric& metric, const Kernel& kernel, LocalWork& work) {
  const KernelColumns columns(rows, metric, kernel);
  Buffer<std::byte> scratch(columns.scratch_bytes());
  Matrix gram(rows.rows, rows.rows);
  for (Index tile = 0; tile * side < rows.rows; ++tile) {
    work.update();
    const Range part = tile_rows(tile, rows.rows);
    const MatrixView values = columns(rows.row_block(part), scratch.data());
    for (Index i = 0; i < rows.rows; ++i) std::copy_n(&values(i, 0), part.size(), &gram(i, part.begin));
  }
  if (!std::ranges::all_of(gram.values(), [](double value) { return std::isfinite(value); })) {
    throw kernel_overflow_error(kernel_names[kernel.kind]);
  }
  return gram;
}

/// Turns a Gram matrix into that of each row's difference from the first, which is then left with zeros.
void anchor_at_first(Matrix& gram) {
  const std::vector<double> first(gram.row(0).begin(), gram.row(0).end());
  for (Index i = 0; i < gram.rows(); ++i) {
    for (Index j = i; j < gram.rows(); ++j) gram(i, j) = (gram(i, j) - first[j]) - (first[i] - first[0]);
  }
}

std::shared_ptr<const FeatureMap> features_on(const Context& context, const Matrix& candidates,
                                              const Metric& metric, const Kernel& kernel) {
  LocalWork work(context);
  const bool anchored = kernel.needs_centring();
  Matrix gram = gram_matrix(candidates.view(), metric, kernel, work);
  if (anchored) anchor_at_first(gram);
  const InverseFactor factor(gram.view(), &work);

  std::vector<Index> chosen = factor.pivots();
  const Index first = anchored ? 1 : 0;
  if (anchored) chosen.insert(chosen.begin(), 0);
  Matrix whitening = padded_zeros(std::ssize(chosen), factor.rank());
  for (Index feature = 0; feature < factor.rank(); ++feature) {
    for (Index k = 0; k <= feature; ++k) {
      whitening(first + k, feature) = factor(feature, k);
      if (anchored) whitening(0, feature) -= factor(feature, k);
    }
  }
  const Matrix landmarks = fetch_rows(Communicator(), *view_source(candidates.view()), chosen);
  return std::make_shared<LandmarkFeatures>(KernelColumns(landmarks.view(), metric, kernel),
                                            std::move(whitening));
}

}  // namespace

void validate_landmarks(Index count) {
  if (count == 0 || (count >= 2 && count <= max_landmarks)) return;
  throw usage_error("--landmarks is {}; give a number from 2 to {}, such as 256", count,
                    with_commas(max_landmarks));
}

std::shared_ptr<const FeatureMap> landmark_features(const Context& context, const RowSource& rows,
                                                    const Metric& metric, const Kernel& kernel, Index count,
                                                    std::uint64_t seed) {
  const std::vector<Index> chosen = Stream(seed, "landmarks").choose(rows.rows(), count);
  context.require(landmark_bytes(context, rows.shape(), metric.geometry, count).setup,
                  "use fewer landmarks or features");
  const Matrix candidates = fetch_rows(context.comm, rows, chosen);
  std::shared_ptr<const FeatureMap> map;
  context.comm.all_or_none([&] { map = features_on(context, candidates, metric, kernel); });
  return map;
}

LandmarkBytes landmark_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                             Index count) {
  const Index size = std::min(count, rows.rows);
  const Index width = round_up(size, dense_step);
  const Index tiles = divide_up(size, side);
  const Index packed = uncentred_metric(geometry, rows.columns).packed(side, rows.columns).bytes();
  const Index scratch = (tiles + 1) * tile_bytes + packed;
  const Index map = tiles * packed + width * width * Index{sizeof(double)};
  return {width, map + scratch + size * (3 * size + rows.columns) * Index{sizeof(double)},
          map + FeatureBlocks::working_bytes(context, rows.rows, rows.columns, width, scratch)};
}

}  // namespace mmdkit
