#include "engine/tile_sums.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/sums/design_sums.hpp"
#include "kernel/sums/evaluate.hpp"
#include "kernel/sums/forms.hpp"
#include "kernel/sums/leave_out.hpp"
#include "kernel/sums/narrow_sums.hpp"

namespace mmdkit {
namespace {

using TileVector = std::array<double, max_tile_side>;
using Bounds = std::array<double, 2>;

TileVector tabulate(const RowValues& values, Range rows) {
  TileVector table{};
  values(rows, table.data());
  return table;
}

std::vector<Bounds> bounds_of(const RowValues& values, const Grid& grid, double least_counted) {
  std::vector<Bounds> bounds(grid.tile_rows(), {HUGE_VAL, -HUGE_VAL});
  for (Index tile_row = 0; tile_row < grid.tile_rows(); ++tile_row) {
    const TileVector table = tabulate(values, grid.rows_of(tile_row));
    auto& [least, largest] = bounds[tile_row];
    for (const double value : std::span(table).first(grid.rows_of(tile_row).size())) {
      if (value >= least_counted)
        std::tie(least, largest) = std::pair(std::min(least, value), std::max(largest, value));
    }
  }
  return bounds;
}

/// The number of lists of totals, and their length. Row sums have none. The sums of one list share a scale.
struct TotalsShape {
  using Shape = std::optional<std::array<Index, 2>>;

  Shape operator()(const sum::Weighted& /*sum*/) const { return {}; }
  Shape operator()(const sum::InClass& /*sum*/) const { return {}; }
  Shape operator()(const sum::OwnUnit& /*sum*/) const { return {}; }
  Shape operator()(const sum::Trace& /*sum*/) const { return {{1, 1}}; }
  Shape operator()(const sum::CentredSquares& /*sum*/) const { return {{1, 1}}; }
  Shape operator()(const sum::LabelForms& sum) const { return {{1, sum.labelings}}; }
  Shape operator()(const sum::VectorForms& sum) const { return {{std::ssize(sum.starts) - 1, 1}}; }
  Shape operator()(const sum::WithoutEachFeature& sum) const { return {{1, sum.features}}; }
  Shape operator()(const sum::BlockForms& sum) const { return {{1, sum.totals()}}; }
  Shape operator()(const sum::TwoTables& sum) const { return {{1, sum.totals()}}; }
  Shape operator()(const sum::BinPairs& sum) const {
    const Index bins = std::ssize(sum.starts) - 1;
    return {{sum.scales.size(), bins * bins}};
  }
};

/// The bins that some rows reach into.
Range bins_spanned(std::span<const Index> starts, Range rows) {
  return {std::ranges::upper_bound(starts, rows.begin) - starts.begin() - 1,
          std::ranges::lower_bound(starts, rows.end) - starts.begin()};
}

/// Adds one tile to the sums of one kernel after another. It computes the pairs, the kernel's values and
/// their plain sums at most once, and only when a sum asks for them.
class TileAdder {
 public:
  TileAdder(const PassPlan& plan, TileSource& tiles, const TileJob& job)
      : plan_(plan),
        tiles_(tiles),
        job_(job),
        rows_(tiles.grid().rows_of(job.at.row)),
        columns_(tiles.grid().rows_of(job.at.column)),
        scratch_(job.workspace.tiles.data() + tiles.grid().tile_bytes(Precision::float64)) {}

  /// The slots are those of one kernel.
  void add_sums(std::span<const SumSlot> slots) {
    kernel_ = &plan_.kernels[slots.front().kernel].kernel;
    is_squared_ = plan_.kernels[slots.front().kernel].is_squared;
    values_.reset();
    has_plain_ = false;
    is_weighted_ = false;
    // Draws of bins have no ties that need equal rows to give equal bits.
    may_be_narrow_ = std::holds_alternative<sum::BinPairs>(slots.front().sum->kind);
    if (needs_values(slots)) unweighted_values();
    for (const SumSlot& slot : slots) std::visit([&](const auto& kind) { add(slot, kind); }, slot.sum->kind);
  }

 private:
  [[nodiscard]] bool is_diagonal() const { return job_.at.row == job_.at.column; }

  /// Whether the weights of the tile's rows are all 0 or all 1, and those of its columns too.
  [[nodiscard]] bool is_unweighted(const SumSlot& slot) const {
    const auto is_flat = [](Bounds bounds) {
      return bounds == Bounds{0.0, 0.0} || bounds == Bounds{1.0, 1.0};
    };
    return is_flat(slot.bounds[job_.at.row]) && is_flat(slot.bounds[job_.at.column]);
  }

  /// Whether the tile's row or column sums give its sums over pairs of bins.
  [[nodiscard]] bool takes_plain_sums(const sum::BinPairs& sum) const {
    return sum.scales.end == 1 && !plan_.row_weights &&
           (bins_spanned(sum.starts, rows_).size() == 1 || bins_spanned(sum.starts, columns_).size() == 1);
  }

  /// Whether the sums take more than the single reduction of the tile that narrow rows give without values.
  [[nodiscard]] bool needs_values(std::span<const SumSlot> slots) const {
    bool plain = false;
    Index weighted = 0;
    for (const SumSlot& slot : slots) {
      const auto& kind = slot.sum->kind;
      if (const auto* bins = std::get_if<sum::BinPairs>(&kind)) {
        if (!takes_plain_sums(*bins)) return true;
        plain = true;
      } else if (std::holds_alternative<sum::Weighted>(kind)) {
        is_unweighted(slot) ? plain = true : ++weighted;
      } else if (std::holds_alternative<sum::InClass>(kind) ||
                 std::holds_alternative<sum::LabelForms>(kind)) {
        return true;
      }
    }
    return plan_.row_weights || plan_.units || weighted + (plain ? 1 : 0) > 1;
  }

  const Tile& pairs() {
    if (!pairs_) pairs_ = tiles_.tile(job_.at, job_.column_load, job_.workspace.tiles.data());
    return *pairs_;
  }

  /// K_ii for each row of a diagonal tile.
  TileVector diagonal() {
    TileVector terms = plan_.row_weights ? tabulate(plan_.row_weights, rows_) : TileVector();
    for (Index i = 0; i < rows_.size(); ++i)
      terms[i] = (plan_.row_weights ? terms[i] * terms[i] : 1.0) * (*kernel_)(pairs().at(i, i));
    return terms;
  }

  /// K as the plan defines it, but for the weights of the rows.
  const Tile& unweighted_values() {
    if (values_) return *values_;
    const Tile room = tiles_.grid().tile(job_.at, Precision::float64, scratch_);
    const auto runs = may_be_narrow_ ? narrow_runs() : std::nullopt;
    const bool is_stored =
        runs && store_narrow_gaussian(kernel_->bandwidth, runs->front(), runs->back(), room, plain_);
    has_plain_ = is_stored && !plan_.units && !plan_.row_weights;
    const MutableMatrixView view =
        values_.emplace(is_stored ? room : kernel_values(*kernel_, pairs(), scratch_)).view<double>();
    for (Index i = 0; is_squared_ && i < view.rows; ++i) {
      for (double& value : view.row(i)) value *= value;
    }
    if (plan_.units) take_out_units(view);
    for (Index i = 0; i < (plan_.with_diagonal && is_diagonal() ? view.rows : 0); ++i)
      view(i, i) = 0.5 * (*kernel_)(pairs().at(i, i));
    return *values_;
  }

  /// K as the plan defines it.
  const Tile& values() {
    const MutableMatrixView view = unweighted_values().view<double>();
    if (plan_.row_weights && !std::exchange(is_weighted_, true)) {
      const TileVector down = tabulate(plan_.row_weights, rows_);
      const TileVector across = tabulate(plan_.row_weights, columns_);
      for (Index i = 0; i < view.rows; ++i) {
        for (Index j = 0; j < view.columns; ++j) view(i, j) *= down[i] * across[j];
      }
    }
    return *values_;
  }

  void take_out_units(MutableMatrixView view) {
    const TileVector down = tabulate(plan_.units, rows_);
    const TileVector across = tabulate(plan_.units, columns_);
    const TileVector weights =
        tabulate(plan_.row_weights ? plan_.row_weights : sum::Weighted().weights, rows_);
    const auto [least, largest] = std::ranges::minmax(std::span(across).first(view.columns));
    within_units_ = {};
    for (Index i = 0; i < view.rows; ++i) {
      if (down[i] < least || largest < down[i]) continue;
      for (Index j = 0; j < view.columns; ++j) {
        if (down[i] != across[j]) continue;
        const double value = weights[i] * weights[i] * std::exchange(view(i, j), 0.0);
        within_units_.rows[i] += value;
        within_units_.columns[j] += value;
      }
    }
  }

  /// Narrow rows under one Gaussian kernel need no tile of distances. Whether they can do without depends on
  /// the data alone.
  std::optional<std::array<PackedRows, 2>> narrow_runs() {
    if (plan_.kernels.size() > 1 || kernel_->kind != KernelKind::gaussian ||
        !is_euclidean(kernel_->geometry()) ||
        !tiles_.grid().tile(job_.at, Precision::float64, nullptr).whole())
      return {};
    return tiles_.narrow_rows(job_.at, job_.column_load);
  }

  void reduce(const TileWeights& weights, TileSums& sums) {
    const auto runs = values_ ? std::nullopt : narrow_runs();
    if (!runs || !sum_narrow_gaussian(kernel_->bandwidth, runs->front(), runs->back(), weights, sums))
      sum_values(values(), weights, sums);
  }

  const TileSums& plain_sums() {
    if (!has_plain_) reduce({}, plain_);
    has_plain_ = true;
    return plain_;
  }

  void add_to_rows(const SumSlot& slot, const TileVector& terms) const {
    job_.of_rows.add(job_.at.row, slot.lists.begin, std::span(terms).first(rows_.size()));
  }

  void add_to_columns(const SumSlot& slot, const TileVector& terms) const {
    job_.of_columns.add(job_.at.column, slot.lists.begin, std::span(terms).first(columns_.size()));
  }

  void add_to_both(const SumSlot& slot, const TileSums& sums) const {
    add_to_rows(slot, sums.rows);
    add_to_columns(slot, sums.columns);
  }

  [[nodiscard]] ExactSums& totals(const SumSlot& slot, Index list = 0) const {
    return job_.workspace.totals[slot.lists.begin + list];
  }

  [[nodiscard]] std::span<double> terms(Index count) const {
    job_.workspace.terms.resize(count);
    return job_.workspace.terms;
  }

  void add(const SumSlot& slot, const sum::Weighted& sum) {
    if (is_unweighted(slot)) {
      if (slot.bounds[job_.at.column][0] == 1.0) add_to_rows(slot, plain_sums().rows);
      if (slot.bounds[job_.at.row][0] == 1.0) add_to_columns(slot, plain_sums().columns);
      return;
    }
    const TileVector down = tabulate(sum.weights, rows_);
    const TileVector across = tabulate(sum.weights, columns_);
    TileSums sums;
    reduce({std::span(down).first(rows_.size()), std::span(across).first(columns_.size())}, sums);
    add_to_both(slot, sums);
  }

  void add(const SumSlot& slot, const sum::InClass& sum) {
    const Bounds wanted = slot.wanted_bounds[job_.at.row];
    const Bounds present = slot.bounds[job_.at.column];
    if (wanted[1] < present[0] || present[1] < wanted[0]) return;
    TileSums sums;
    sum_within_classes(values(), tabulate(sum.wanted, rows_), tabulate(sum.classes, columns_), sums);
    add_to_both(slot, sums);
  }

  void add(const SumSlot& slot, const sum::OwnUnit& /*sum*/) {
    if (is_diagonal()) add_to_rows(slot, diagonal());
    if (plan_.units) add_to_both(slot, within_units_);
  }

  void add(const SumSlot& slot, const sum::Trace& sum) {
    if (!is_diagonal()) return;
    const TileVector weights = tabulate(sum.weights, rows_);
    const TileVector selves = diagonal();
    totals(slot).add(std::array{std::inner_product(weights.begin(), weights.end(), selves.begin(), 0.0)});
  }

  void add(const SumSlot& slot, const sum::CentredSquares& sum) {
    const MatrixView view = values().view<double>();
    TileVector by_column{};
    for (Index i = 0; i < view.rows; ++i) {
      for (Index j = is_diagonal() ? i + 1 : 0; j < view.columns; ++j) {
        const double centred = view(i, j) - sum.offsets[rows_.begin + i] - sum.offsets[columns_.begin + j];
        by_column[j] += centred * centred;
      }
    }
    totals(slot).add(std::array{std::accumulate(by_column.begin(), by_column.end(), 0.0)});
  }

  void add(const SumSlot& slot, const sum::BinPairs& sum) {
    const auto part = [&](Index bin, Range run) {
      const Range common = intersect({sum.starts[bin], sum.starts[bin + 1]}, run);
      return Range{common.begin - run.begin, common.end - run.begin};
    };
    const bool is_plain = takes_plain_sums(sum);
    // The tile is cut into strips by the bins of one side, and each strip by those of the other.
    const bool is_turned = is_plain && bins_spanned(sum.starts, rows_).size() > 1;
    const Range along = is_turned ? rows_ : columns_;
    const Range strips = bins_spanned(sum.starts, is_turned ? columns_ : rows_);
    const Range others = bins_spanned(sum.starts, along);
    const Index scales = sum.scales.size();
    const std::span<double> room = terms(scales * (max_tile_side + strips.size() * others.size()));
    const MutableMatrixView with_strip{room.data(), scales, max_tile_side, max_tile_side};
    const MutableMatrixView found{&room[scales * max_tile_side], strips.size() * scales, others.size(),
                                  others.size()};
    const RowValues& weights = plan_.row_weights;
    const TileVector down = weights ? tabulate(weights, rows_) : TileVector();
    const TileVector across = tabulate(weights ? weights : sum::Weighted().weights, along);

    for (Index strip = 0; strip < strips.size(); ++strip) {
      if (is_plain) {
        std::ranges::copy(is_turned ? plain_sums().rows : plain_sums().columns, with_strip.data);
      } else {
        const Range rows = part(strips.begin + strip, rows_);
        for (Index scale = 0; scale < scales; ++scale)
          std::fill_n(&with_strip(scale, 0), round_up(along.size(), tile_step), 0.0);
        add_scales(unweighted_values().view<double>().row_block(rows),
                   weights ? down.data() + rows.begin : nullptr, sum.scales, with_strip);
      }
      for (Index k = 0; k < others.size(); ++k) {
        const Range own = part(others.begin + k, along);
        for (Index scale = 0; scale < scales; ++scale) {
          found(strip * scales + scale, k) =
              std::transform_reduce(across.begin() + own.begin, across.begin() + own.end,
                                    with_strip.row(scale).begin() + own.begin, 0.0);
        }
      }
    }
    const std::lock_guard lock(job_.totals_lock);
    for (Index row = 0; row < found.rows; ++row) {
      job_.shared_totals[slot.lists.begin + row % scales].add(
          found.row(row), (strips.begin + row / scales) * (std::ssize(sum.starts) - 1) + others.begin);
    }
  }

  void add(const SumSlot& slot, const sum::LabelForms& sum) {
    const auto labels = [&](const std::byte* cargo) {
      return TileLabels{reinterpret_cast<const std::uint16_t*>(cargo), sum.labelings};
    };
    Buffer<std::byte>& tables = job_.workspace.form_tables;
    if (tables.span().empty()) tables = Buffer<std::byte>(form_scratch_bytes);
    const std::span<double> forms = terms(sum.labelings);
    label_forms(values(), labels(job_.row_cargo), labels(job_.column_cargo), tables.data(), forms);
    totals(slot).add(forms);
  }

  void add(const SumSlot& slot, const sum::VectorForms& sum) {
    const Index strips = divide_up(sum.starts.back(), strip_width);
    const Index strip_size = (sum.of_classes ? 2 : 1) * tiles_.grid().side() * strip_width;
    double* const forms = terms(strips * strip_width).data();
    for (Index strip = 0; strip < strips; ++strip) {
      const auto in = [&](const std::byte* cargo) {
        return reinterpret_cast<const double*>(cargo) + strip * strip_size;
      };
      (sum.of_classes ? class_forms : real_forms)(values(), in(job_.row_cargo), in(job_.column_cargo),
                                                  forms + strip * strip_width);
    }
    for (Index set = 0; set < slot.lists.size(); ++set)
      totals(slot, set).add(
          std::array{std::accumulate(forms + sum.starts[set], forms + sum.starts[set + 1], 0.0)});
  }

  /// The sums of engine/block_forms.hpp have their arithmetic there.
  template <typename Sum>
  void add(const SumSlot& slot, const Sum& sum) {
    add_tile_to(sum, values(), tiles_.grid(), job_, totals(slot));
  }

  /// It overwrites the pairs, and so must be the plan's only sum.
  void add(const SumSlot& slot, const sum::WithoutEachFeature& sum) {
    const Tile& squared = pairs();
    auto* const coefficients = reinterpret_cast<double*>(scratch_);
    for (Index i = 0; i < squared.side; ++i) {
      for (Index j = 0; j < squared.side; ++j) {
        const bool is_pair = i < squared.rows && j < squared.columns && (!squared.diagonal || i < j);
        coefficients[i * squared.side + j] =
            is_pair ? sum.coefficient(rows_.begin + i, columns_.begin + j) : 0.0;
        if (!is_pair) squared.view<double>()(i, j) = 0.0;
      }
    }
    const std::span<double> sums = terms(sum.features);
    sum_without_each_feature(*kernel_, squared, coefficients, reinterpret_cast<const double*>(job_.row_cargo),
                             reinterpret_cast<const double*>(job_.column_cargo), sums);
    totals(slot).add(sums);
  }

  const PassPlan& plan_;
  TileSource& tiles_;
  const TileJob& job_;
  Range rows_;
  Range columns_;
  std::byte* scratch_;
  std::optional<Tile> pairs_;

  // The rest belongs to the present kernel.
  const Kernel* kernel_ = nullptr;
  std::optional<Tile> values_;
  bool may_be_narrow_ = false;
  bool is_squared_ = false;
  bool is_weighted_ = false;
  bool has_plain_ = false;
  TileSums plain_;
  TileSums within_units_;
};

}  // namespace

std::vector<SumSlot> slots_of(const PassPlan& plan, const Grid& grid) {
  std::vector<SumSlot> slots;
  Index row_lists = 0;
  Index total_lists = 0;
  for (Index kernel = 0; kernel < std::ssize(plan.kernels); ++kernel) {
    for (const NamedSum& named : plan.kernels[kernel].sums) {
      SumSlot& slot = slots.emplace_back(SumSlot{kernel, &named});
      const auto shape = std::visit(TotalsShape(), named.kind);
      Index& next = shape ? total_lists : row_lists;
      slot.lists = {next, next + (shape ? shape->front() : 1)};
      next = slot.lists.end;
      if (shape) slot.length = shape->back();
      slot.is_shared = std::holds_alternative<sum::BinPairs>(named.kind);
      if (const auto* weighted = std::get_if<sum::Weighted>(&named.kind))
        slot.bounds = bounds_of(weighted->weights, grid, -HUGE_VAL);
      if (const auto* in_class = std::get_if<sum::InClass>(&named.kind)) {
        slot.bounds = bounds_of(in_class->classes, grid, 0.0);
        slot.wanted_bounds = bounds_of(in_class->wanted, grid, 0.0);
      }
    }
  }
  return slots;
}

void add_tile(const PassPlan& plan, std::span<const SumSlot> slots, TileSource& tiles, const TileJob& job) {
  TileAdder adder(plan, tiles, job);
  for (const SumsOfKernel& kernel : plan.kernels) {
    if (!kernel.sums.empty()) adder.add_sums(slots.first(kernel.sums.size()));
    slots = slots.subspan(kernel.sums.size());
  }
}

}  // namespace mmdkit
