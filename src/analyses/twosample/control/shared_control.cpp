#include "analyses/twosample/control/shared_control.hpp"

#include <bit>

#include "base/exact_sum.hpp"
#include "kernel/design_sums.hpp"
#include "kernel/kept_values.hpp"
#include "kernel/labelled_sums.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit {
namespace {

template <typename T>
std::span<T> part_of(std::span<T> values, Range range) {
  return values.subspan(range.begin, range.size());
}

Matrix zero_matrix(Index rows, Index columns) {
  Matrix zeros(rows, columns);
  std::ranges::fill(zeros.values(), 0.0);
  return zeros;
}

std::vector<std::vector<Index>> members_of(std::span<const Index> classes) {
  std::vector<std::vector<Index>> members(std::ranges::max(classes) + 1);
  for (Index row = 0; row < std::ssize(classes); ++row) members[classes[row]].push_back(row);
  return members;
}

Index require_control_bytes(const Context& context, Index rows, Index features, Index classes) {
  const Index sums_bytes = (rows + classes) * (classes + 2) * Index{sizeof(double)};
  const Index held = 2 * PackedBlock::bytes(rows, features) + sums_bytes;
  // On their way here the sums are also the results of tasks, and a stage of the journal.
  context.require(held + 2 * sums_bytes, "use fewer controls or features, since every rank holds them");
  return held;
}

void copy_tile(const Tile& values, MutableMatrixView out) {
  for (Index i = 0; i < values.rows; ++i)
    std::copy_n(&values.view<double>()(i, 0), values.columns, &out(i, 0));
}

/// Leaves the entries of a design whose Y lacks the controls that are in X.
void drop_controls(KernelSums& sums, RowList dropped) {
  const Index m = std::ssize(dropped);
  for (std::vector<double>* values :
       {&sums.with_x, &sums.with_y, &sums.with_self, &sums.for_labelings, &sums.with_shares}) {
    Index kept = m;
    for (Index row = m, next = 0; row < std::ssize(*values); ++row) {
      if (next < m && dropped[next] == row - m) {
        ++next;
      } else {
        (*values)[kept++] = (*values)[row];
      }
    }
    values->resize(kept);
  }
}

std::vector<Index> marked_rows(LabelBits labels) {
  std::vector<Index> rows;
  for (Index word = 0; word < std::ssize(labels.words()); ++word) {
    for (std::uint64_t bits = labels.words()[word]; bits != 0; bits &= bits - 1)
      rows.push_back(64 * word + std::countr_zero(bits));
  }
  return rows;
}

/// Over the pairs of distinct rows, in both orders.
double sum_of_block(KernelTiles& tiles, const PackedBlock& block, bool rounded) {
  long double sum = 0.0L;
  for (Index i = 0; i < block.tiles(); ++i) {
    for (Index j = i; j < block.tiles(); ++j) {
      const Tile values = tiles.upper_values(block, i, j);
      if (rounded) round_values(values);
      TileSums sums;
      sum_values(values, {}, sums);
      sum += total(std::span(sums.rows).first(values.rows));
    }
  }
  return 2.0 * static_cast<double>(sum);
}

}  // namespace

SharedControl::SharedControl(const Context& context, const RowSource& source, RowList rows,
                             std::vector<Index> classes, Metric metric, const PassKernel& kernel)
    : metric_(std::move(metric)),
      kernel_(kernel),
      classes_(classes.empty() ? std::vector<Index>(rows.size()) : std::move(classes)),
      members_(members_of(classes_)),
      held_bytes_(require_control_bytes(context, std::ssize(rows), source.columns(),
                                        std::ssize(members_) * (kernel.rounded ? 2 : 1))),
      values_(fetch_rows(context.comm, source, rows)),
      packed_(metric_, values_.view()) {
  sum_within(context.holding(held_bytes_));
}

void SharedControl::sum_within(const Context& context) {
  const Index classes = std::ssize(members_);
  const Index lists = kernel_.rounded ? 2 * classes : classes;
  // The lists of one tile of controls, and then their values with themselves.
  const auto sum_tile = [&](Index j, const Context& /*alone*/) {
    const Index width = packed_.rows_of(j).size();
    std::vector<double> sums((lists + 1) * width);
    const MutableMatrixView by_class{sums.data(), lists + 1, width, width};
    KernelTiles tiles(kernel());
    for (Index i = 0; i < packed_.tiles(); ++i) {
      const Tile values = tiles.values(packed_, i, packed_, j);
      for (Index first = 0; first < lists; first += classes) {
        if (first > 0) round_values(values);
        for (Index row = 0; row < values.rows; ++row) {
          add_multiple(1.0, values.view<double>().row(row),
                       by_class.row(first + classes_[packed_.rows_of(i).begin + row]));
        }
      }
    }
    std::copy_n(tiles.with_self.begin(), width, by_class.row(lists).begin());
    return sums;
  };
  const auto by_tile =
      share_tasks<std::vector<double>>(context, {"blocks of controls", packed_.tiles()}, sum_tile);

  with_class_ = Matrix(lists, rows());
  for (Index j = 0; j < packed_.tiles(); ++j) {
    const Range controls = packed_.rows_of(j);
    const MatrixView sums{by_tile[j].data(), lists + 1, controls.size(), controls.size()};
    for (Index list = 0; list < lists; ++list)
      std::ranges::copy(sums.row(list), &with_class_(list, controls.begin));
    with_self_.insert(with_self_.end(), sums.row(lists).begin(), sums.row(lists).end());
  }
  with_all_.resize(rows());
  class_sums_ = Matrix(classes, classes);
  for (Index a = 0; a < classes; ++a) {
    add_multiple(1.0, with_class_.row(a), with_all_);
    for (Index b = 0; b <= a; ++b) {
      long double sum = 0.0L;
      for (const Index control : members_[b]) sum += with_class_(a, control);
      class_sums_(a, b) = class_sums_(b, a) = static_cast<double>(sum);
    }
  }
}

Index SharedControl::group_bytes(Index own_rows) const {
  constexpr Index vectors_over_rows = 24;
  constexpr Index tile_bytes = Index{1} << 20;
  return 2 * PackedBlock::bytes(own_rows, values_.columns()) + tile_bytes +
         vectors_over_rows * (own_rows + rows()) * Index{sizeof(double)};
}

void SharedControl::visit_strip(KernelTiles& tiles, const PackedBlock& own, Index tile,
                                const TileVisitor& visit) const {
  for (Index j = 0; j < own.tiles(); ++j)
    visit(tiles.values(own, tile, own, j), own.rows_of(tile), own.rows_of(j));
  for (Index j = 0; j < packed_.tiles(); ++j) {
    const Range controls = packed_.rows_of(j);
    visit(tiles.values(own, tile, packed_, j), own.rows_of(tile),
          {own.rows() + controls.begin, own.rows() + controls.end});
  }
}

void SharedControl::kernel_rows(const PackedBlock& own, Index tile, MutableMatrixView out) const {
  KernelTiles tiles(kernel());
  visit_strip(tiles, own, tile, [&](const Tile& values, Range /*rows*/, Range columns) {
    copy_tile(values, out.block({0, values.rows}, columns));
  });
}

/// Sums the pairs that have a row of the group.
class SharedControl::GroupWork {
 public:
  /// `shares` has the group's share of each stratum.
  GroupWork(const SharedControl& control, const Group& group, std::span<const double> shares,
            MutableMatrixView kept)
      : within_x(shares.size()),
        control_(control),
        group_(group),
        design_(group.design),
        kept_(kept),
        tiles_(control.kernel()),
        unkept_(PackedBlock::side, PackedBlock::side) {
    const Index m = design_.m();
    const std::vector<double> zeros(m + control.rows());
    sums = {zeros, zeros, zeros, zeros, zeros};
    for (Index row = 0; design_.has_strata() && row < std::ssize(zeros); ++row)
      weights_.push_back(shares[row < m ? design_.stratum_of(row) : control.classes_[row - m]]);
    for (Index tile = 0; tile < group.own.tiles(); ++tile) add_strip(tile);
  }

  /// Over the pooled rows.
  KernelSums sums;
  /// For each stratum, the sum over the pairs of the group's distinct rows in it.
  std::vector<double> within_x;

 private:
  void add_strip(Index tile) {
    const PackedBlock& own = group_.own;
    const PackedBlock& controls = control_.packed_;
    const Range rows = own.rows_of(tile);
    for (Index j = 0; j < own.tiles(); ++j)
      add_values(tiles_.values(own, tile, own, j), rows, own.rows_of(j));
    std::copy_n(tiles_.with_self.begin(), rows.size(), &sums.with_self[rows.begin]);
    const bool is_plain =
        !group_.rounded && group_.among_controls.empty() && control_.metric_.precision == Precision::float64;
    for (Index j = 0; j < controls.tiles(); ++j) {
      const Range columns{own.rows() + controls.rows_of(j).begin, own.rows() + controls.rows_of(j).end};
      if (is_plain && columns.size() == PackedBlock::side) {
        add_pairs(tiles_.pairs(own, tile, controls, j), rows, columns);
      } else {
        add_values(tiles_.values(own, tile, controls, j), rows, columns);
      }
    }
  }

  /// The quick way, which serves most tiles of controls.
  void add_pairs(const Tile& pairs, Range rows, Range columns) {
    TileSums plain;
    TileSums weighted;
    keep_and_sum_kernel(control_.kernel(), pairs, by_share(rows, columns),
                        kept_.rows > 0 ? kept_.block(rows, columns) : unkept_.view(), plain, weighted);
    add(plain, rows, columns, sums.with_y, sums.with_x);
    if (design_.has_strata()) add(weighted, rows, columns, sums.with_shares, sums.with_shares);
  }

  void add_values(const Tile& values, Range rows, Range columns) {
    const MutableMatrixView view = values.view<double>();
    const bool is_own = columns.begin < design_.m();
    for (const Index control : group_.among_controls) {
      const Index copy = design_.m() + control;
      for (Index i = 0; columns.contains(copy) && i < view.rows; ++i) view(i, copy - columns.begin) = 0.0;
    }
    if (kept_.rows > 0) copy_tile(values, kept_.block(rows, columns));
    TileSums found;
    sum_values(values, {}, found);
    add(found, rows, columns, is_own ? sums.with_x : sums.with_y, sums.with_x);
    if (design_.has_strata()) {
      sum_values(values, by_share(rows, columns), found);
      add(found, rows, columns, sums.with_shares, sums.with_shares);
      if (is_own) add_within_strata(view, rows, columns);
    }
    if (!group_.rounded) return;
    round_values(values);
    sum_values(values, by_share(rows, columns), found);
    add(found, rows, columns, sums.for_labelings, sums.for_labelings);
  }

  void add_within_strata(MatrixView values, Range rows, Range columns) {
    for (Index i = 0; i < values.rows; ++i) {
      const Index stratum = design_.stratum_of(rows.begin + i);
      double same = 0.0;
      for (Index j = 0; j < values.columns; ++j)
        same += values(i, j) * static_cast<double>(design_.stratum_of(columns.begin + j) == stratum);
      within_x[stratum] += same;
    }
  }

  /// The group's own pairs come in both orders, so their columns get nothing.
  void add(const TileSums& found, Range rows, Range columns, std::span<double> of_rows,
           std::span<double> of_columns) const {
    add_multiple(1.0, std::span(found.rows).first(rows.size()), part_of(of_rows, rows));
    if (columns.begin >= design_.m())
      add_multiple(1.0, std::span(found.columns).first(columns.size()), part_of(of_columns, columns));
  }

  [[nodiscard]] TileWeights by_share(Range rows, Range columns) const {
    if (weights_.empty()) return {};
    return {part_of(std::span(weights_), rows), part_of(std::span(weights_), columns)};
  }

  const SharedControl& control_;
  const Group& group_;
  const Design& design_;
  MutableMatrixView kept_;
  KernelTiles tiles_;
  Matrix unkept_;
  std::vector<double> weights_;
};

DesignCells::Terms SharedControl::cell_terms(const Group& group, std::span<const double> within_x) const {
  std::vector<double> sizes(within_x.size());
  std::vector<double> with_own_class(within_x.size());
  for (Index row = 0; row < group.design.m(); ++row) {
    const Index stratum = group.design.stratum_of(row);
    ++sizes[stratum];
    if (!group.among_controls.empty())
      with_own_class[stratum] += with_class_(stratum, group.among_controls[row]);
  }
  DesignCells::Terms terms{};
  for (Index stratum = 0; stratum < std::ssize(sizes); ++stratum) {
    if (sizes[stratum] > 0.0) terms[0] += 0.5 * within_x[stratum] / sizes[stratum];
    if (stratum >= std::ssize(members_)) continue;
    auto others = static_cast<double>(members_[stratum].size());
    double within_y = class_sums_(stratum, stratum);
    if (!group.among_controls.empty()) {
      others -= sizes[stratum];
      within_y += within_x[stratum] - 2.0 * with_own_class[stratum];
    }
    if (others > 1.0) terms[1] += 0.5 * within_y / others;
  }
  return terms;
}

KernelSums SharedControl::sums(const Group& group, MutableMatrixView kept) const {
  const Design& design = group.design;
  const Range controls{design.m(), design.m() + rows()};
  const Index classes = std::ssize(members_);
  std::vector<double> shares(classes, design.has_strata() ? 0.0 : 1.0);
  for (Index row = 0; design.has_strata() && row < design.m(); ++row) {
    shares.resize(std::max(std::ssize(shares), design.stratum_of(row) + 1));
    shares[design.stratum_of(row)] = design.x_share(row);
  }
  GroupWork work(*this, group, shares, kept);
  KernelSums sums = std::move(work.sums);

  const auto of_controls = [&](std::vector<double>& values) { return part_of(std::span(values), controls); };
  std::ranges::copy(with_self_, of_controls(sums.with_self).begin());
  std::ranges::copy(with_all_, of_controls(sums.with_y).begin());
  if (!group.among_controls.empty()) {
    // The controls' sums with each other hold these rows already.
    add_multiple(-1.0, of_controls(sums.with_x), of_controls(sums.with_y));
    std::ranges::fill(of_controls(sums.with_shares), 0.0);
  }
  for (Index a = 0; a < classes; ++a) {
    if (shares[a] == 0.0) continue;
    if (design.has_strata()) add_multiple(shares[a], with_class_.row(a), of_controls(sums.with_shares));
    if (group.rounded) add_multiple(shares[a], with_class_.row(classes + a), of_controls(sums.for_labelings));
  }
  if (!group.rounded) sums.for_labelings = design.has_strata() ? sums.with_shares : sums.with_x;
  if (!group.rounded && !design.has_strata()) add_multiple(1.0, sums.with_y, sums.for_labelings);
  if (design.has_strata()) sums.cell_terms = cell_terms(group, work.within_x);
  if (!group.among_controls.empty()) drop_controls(sums, group.among_controls);
  return sums;
}

void SharedControl::add_cell_sums(const Design& design, const PackedBlock& own, KernelSums& sums) const {
  std::vector<double> strata(design.rows());
  sums.own_cell = sums.other_cell = strata;
  for (Index row = 0; row < design.rows(); ++row) {
    strata[row] = static_cast<double>(design.stratum_of(row));
    if (const Index control = row - design.m(); control >= 0)
      sums.own_cell[row] = with_class_(classes_[control], control);
  }
  KernelTiles tiles(kernel());
  const auto add = [&](const Tile& values, Range own_rows, Range columns) {
    TileSums found;
    sum_within_classes(values, part_of(std::span(strata), own_rows), part_of(std::span(strata), columns),
                       found);
    const bool is_own = columns.begin < design.m();
    const std::span to(is_own ? sums.own_cell : sums.other_cell);
    add_multiple(1.0, std::span(found.rows).first(own_rows.size()), part_of(to, own_rows));
    if (!is_own) add_multiple(1.0, std::span(found.columns).first(columns.size()), part_of(to, columns));
  };
  for (Index tile = 0; tile < own.tiles(); ++tile) visit_strip(tiles, own, tile, add);
}

Measurement SharedControl::measure(const MeasureRequest& request, MatrixView own) const {
  const Design& design = request.design;
  const bool rounded = kernel_.rounded && may_round(design, request.labelings.count());
  PackedBlock block(metric_, own);
  KernelSums all = sums({.design = design, .own = block, .rounded = rounded});
  if (request.bounds_share && design.has_strata()) add_cell_sums(design, block, all);
  Measurement result = measurement_of(request, kernel(), all);
  if (request.labelings.count() == 0) return result;

  const Quadratic quadratic = quadratic_of(request.contrast, design, all.for_labelings, all.with_self);
  KernelTiles tiles(kernel());
  std::vector<double> marked_sums;
  for (Index number = 0; number < request.labelings.count(); ++number) {
    const std::vector<Index> marked = marked_rows(request.labelings.draw(number));
    block.pack(own.rows, [&](Index i) {
      return marked[i] < own.rows ? own.row(marked[i]) : row(marked[i] - own.rows);
    });
    all.forms.push_back(sum_of_block(tiles, block, rounded));
    long double sum = 0.0L;
    for (const Index pooled : marked) sum += quadratic.per_row[pooled];
    marked_sums.push_back(static_cast<double>(sum));
  }
  result.draws = null_draws(kernel(), all, quadratic, std::move(marked_sums));
  return result;
}

Matrix SharedControl::unit_table(const Design& design, const PackedBlock& own) const {
  const Index m_units = design.m_units();
  Matrix with_rows = zero_matrix(m_units, design.rows());
  KernelTiles tiles(kernel());
  for (Index tile = 0; tile < own.tiles(); ++tile) {
    visit_strip(tiles, own, tile, [&](const Tile& values, Range own_rows, Range columns) {
      for (Index i = own_rows.begin; i < own_rows.end; ++i) {
        add_multiple(design.weight_of(i), values.view<double>().row(i - own_rows.begin),
                     part_of(with_rows.row(design.unit_of(i)), columns));
      }
    });
    const Range own_rows = own.rows_of(tile);
    for (Index i = own_rows.begin; i < own_rows.end; ++i)
      with_rows(design.unit_of(i), i) += design.weight_of(i) * tiles.with_self[i - own_rows.begin];
  }

  Matrix table = zero_matrix(design.units(), design.units());
  for (Index row = 0; row < design.rows(); ++row) {
    const Index unit = design.unit_of(row);
    const double weight = design.weight_of(row);
    for (Index a = 0; a < std::min(m_units, unit + 1); ++a) table(unit, a) += weight * with_rows(a, row);
    if (unit >= m_units) table(unit, unit) += weight * weight * with_self_[row - design.m()];
  }
  for (Index a = 0; a < design.units(); ++a) {
    for (Index b = m_units; b <= a; ++b) {
      table(a, b) += class_sums_(a - m_units, b - m_units) /
                     static_cast<double>(members_[a - m_units].size() * members_[b - m_units].size());
    }
    for (Index b = 0; b < a; ++b) table(b, a) = table(a, b);
  }
  return table;
}

}  // namespace mmdkit
