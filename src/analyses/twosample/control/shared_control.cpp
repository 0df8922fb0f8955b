#include "analyses/twosample/control/shared_control.hpp"

#include "base/exact_sum.hpp"
#include "data/sources/scan.hpp"
#include "kernel/sums/design_sums.hpp"
#include "kernel/sums/labelled_sums.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::twosample {
namespace {

template <typename T>
std::span<T> part_of(std::span<T> values, Range range) {
  return values.subspan(range.begin, range.size());
}

std::vector<std::vector<Index>> members_of(std::span<const Index> classes) {
  std::vector<std::vector<Index>> members(std::ranges::max(classes) + 1);
  for (Index row = 0; row < std::ssize(classes); ++row) members[classes[row]].push_back(row);
  return members;
}

Index control_bytes(Index rows, Index features, Index classes) {
  return 2 * (PackedBlock::bytes(rows, features) +
              ((rows + classes) * (classes + 2) + classes * features) * Index{sizeof(double)});
}

Index require_control_bytes(const Context& context, Index rows, Index features, Index classes) {
  context.require(SharedControl::least_bytes(0, rows, features, classes),
                  "use fewer controls or features, since every rank holds them");
  return control_bytes(rows, features, classes);
}

/// Adds the pairs of a group's rows that lie in one stratum to that stratum's sum.
void add_within_strata(const Design& design, MatrixView values, Range rows, Range columns,
                       std::span<double> sums) {
  for (Index i = 0; i < values.rows; ++i) {
    const Index stratum = design.stratum_of(rows.begin + i);
    double same = 0.0;
    for (Index j = 0; j < values.columns; ++j)
      same += values(i, j) * static_cast<double>(design.stratum_of(columns.begin + j) == stratum);
    sums[stratum] += same;
  }
}

/// Leaves the entries of a design whose Y lacks the controls that are in X.
void drop_controls(KernelSums& sums, RowList dropped) {
  const Index m = std::ssize(dropped);
  for (std::vector<double>* values :
       {&sums.with_x, &sums.with_y, &sums.with_self, &sums.with_others, &sums.in_stratum}) {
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

}  // namespace

SharedControl::SharedControl(const Context& context, const RowSource& source, RowList rows,
                             std::vector<Index> classes, Metric metric, const Kernel& kernel,
                             ControlSums& within)
    : metric_(std::move(metric)),
      kernel_(kernel),
      classes_(classes.empty() ? std::vector<Index>(rows.size()) : std::move(classes)),
      members_(members_of(classes_)),
      held_bytes_(require_control_bytes(context, std::ssize(rows), source.columns(), std::ssize(members_))),
      values_(copy_rows(context, source, rows)),
      packed_(metric_, values_.view()) {
  if (within.empty()) within = sum_within(context.holding(held_bytes_));
  arrange(within);
  measure_classes();
}

void SharedControl::measure_classes() {
  class_means_ = zero_matrix(std::ssize(members_), values_.columns());
  class_squares_ = zero_matrix(std::ssize(members_), values_.columns());
  // Welford's updates, under which a constant feature keeps its value exactly.
  std::vector<double> counts(members_.size());
  for (Index control = 0; control < rows(); ++control) {
    const Index a = classes_[control];
    const double step = 1.0 / ++counts[a];
    for (Index j = 0; j < values_.columns(); ++j) {
      const double gap = values_(control, j) - class_means_(a, j);
      class_means_(a, j) += gap * step;
      class_squares_(a, j) += gap * gap * (1.0 - step);
    }
  }
}

ControlSums SharedControl::sum_within(const Context& context) const {
  const Index classes = std::ssize(members_);
  const auto sum_tile = [&](Index j, const Context& /*alone*/) {
    const Index width = packed_.rows_of(j).size();
    std::vector<double> sums((classes + 1) * width);
    const MutableMatrixView by_class{sums.data(), classes + 1, width, width};
    KernelTiles tiles(kernel());
    for (Index i = 0; i < packed_.tiles(); ++i) {
      const Tile values = tiles.values(packed_, i, packed_, j);
      for (Index row = 0; row < values.rows; ++row)
        add_multiple(1.0, values.view<double>().row(row),
                     by_class.row(classes_[packed_.rows_of(i).begin + row]));
    }
    std::copy_n(tiles.with_self.begin(), width, by_class.row(classes).begin());
    return sums;
  };
  return distribute_tasks<std::vector<double>>(
      context, {.key = "blocks of controls", .count = packed_.tiles(), .are_alike = true}, sum_tile);
}

void SharedControl::arrange(const ControlSums& by_tile) {
  const Index classes = std::ssize(members_);
  with_class_ = Matrix(classes, rows());
  for (Index j = 0; j < packed_.tiles(); ++j) {
    const Range controls = packed_.rows_of(j);
    const MatrixView sums{by_tile[j].data(), classes + 1, controls.size(), controls.size()};
    for (Index list = 0; list < classes; ++list)
      std::ranges::copy(sums.row(list), &with_class_(list, controls.begin));
    with_self_.insert(with_self_.end(), sums.row(classes).begin(), sums.row(classes).end());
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

Index SharedControl::group_bytes(Index own_rows, Index controls, Index features) {
  constexpr Index vectors_over_rows = 24;
  constexpr Index tile_bytes = Index{1} << 20;
  return 2 * PackedBlock::bytes(own_rows, features) + tile_bytes +
         vectors_over_rows * (own_rows + controls) * Index{sizeof(double)};
}

Index SharedControl::least_bytes(Index own_rows, Index controls, Index features, Index classes) {
  return control_bytes(controls, features, classes) + group_bytes(own_rows, controls, features) +
         own_rows * (features + 3) * Index{sizeof(double)};
}

void SharedControl::visit_strip(KernelTiles& tiles, const PackedBlock& own, Index tile,
                                MutableMatrixView kept, const TileVisitor& visit) const {
  for (Index j = 0; j < own.tiles(); ++j) {
    const Tile values = tiles.values(own, tile, own, j);
    for (Index i = 0; i < std::min(values.rows, kept.rows); ++i)
      std::ranges::transform(values.view<double>().row(i), &kept(i, own.rows_of(j).begin),
                             [](double value) { return 0.5 * value; });
    visit(values, own.rows_of(tile), own.rows_of(j));
  }
  for (Index j = 0; j < packed_.tiles(); ++j) {
    const Range columns{own.rows() + packed_.rows_of(j).begin, own.rows() + packed_.rows_of(j).end};
    visit(tiles.values(own, tile, packed_, j, kept.rows > 0 ? kept.block({0, kept.rows}, columns) : kept),
          own.rows_of(tile), columns);
  }
}

void SharedControl::kernel_rows(const PackedBlock& own, Index tile, MutableMatrixView out) const {
  KernelTiles tiles(kernel());
  visit_strip(tiles, own, tile, out, [](const Tile& /*values*/, Range /*rows*/, Range /*columns*/) {});
}

KernelSums SharedControl::sum_own_pairs(const Group& group, std::span<const double> fractions,
                                        MutableMatrixView kept) const {
  const Design& design = group.design;
  const Index m = design.m();
  const std::vector<double> zeros(m + rows());
  KernelSums sums{zeros, zeros, zeros, zeros, zeros};
  // Each pooled row's stratum and the group's fraction of it, and the sum over the group's pairs in each.
  std::vector<double> strata;
  std::vector<double> weights;
  std::vector<double> within_x(fractions.size());
  if (design.has_strata()) {
    for (Index row = 0; row < m + rows(); ++row) {
      const Index stratum = row < m ? design.stratum_of(row) : classes_[row - m];
      strata.push_back(static_cast<double>(stratum));
      weights.push_back(fractions[stratum]);
    }
    if (group.with_subgroup_sums) sums.own_subgroup = sums.other_subgroup = zeros;
  }

  const auto add_tile = [&](const Tile& values, Range own_rows, Range columns) {
    const MutableMatrixView view = values.view<double>();
    for (const Index control : group.among_controls) {
      if (!columns.contains(m + control)) continue;
      for (Index i = 0; i < view.rows; ++i) view(i, m + control - columns.begin) = 0.0;
    }

    const bool is_own = columns.begin < m;
    TileSums found;
    // The group's own pairs come in both orders, so their columns get nothing.
    const auto add_found = [&](std::span<double> of_rows, std::span<double> of_columns) {
      add_multiple(1.0, std::span(found.rows).first(own_rows.size()), part_of(of_rows, own_rows));
      if (!is_own)
        add_multiple(1.0, std::span(found.columns).first(columns.size()), part_of(of_columns, columns));
    };
    sum_values(values, {}, found);
    add_found(is_own ? sums.with_x : sums.with_y, sums.with_x);
    if (!design.has_strata()) return;

    sum_values(values, {part_of(std::span(weights), own_rows), part_of(std::span(weights), columns)}, found);
    add_found(sums.with_others, sums.with_others);
    if (is_own) add_within_strata(design, view, own_rows, columns, within_x);

    sum_within_classes(values, part_of(std::span(strata), own_rows), part_of(std::span(strata), columns),
                       found);
    add_found(sums.in_stratum, sums.in_stratum);
    if (group.with_subgroup_sums)
      add_found(is_own ? sums.own_subgroup : sums.other_subgroup, sums.other_subgroup);
  };
  KernelTiles tiles(kernel());
  for (Index tile = 0; tile < group.own.tiles(); ++tile) {
    const Range own_rows = group.own.rows_of(tile);
    visit_strip(tiles, group.own, tile, kept.rows > 0 ? kept.row_block(own_rows) : kept, add_tile);
    std::copy_n(tiles.with_self.begin(), own_rows.size(), &sums.with_self[own_rows.begin]);
  }
  if (design.has_strata()) sums.subgroup_terms = subgroup_terms(group, within_x);
  return sums;
}

Subgroups::Terms SharedControl::subgroup_terms(const Group& group, std::span<const double> within_x) const {
  std::vector<double> sizes(within_x.size());
  std::vector<double> with_own_class(within_x.size());
  for (Index row = 0; row < group.design.m(); ++row) {
    const Index stratum = group.design.stratum_of(row);
    ++sizes[stratum];
    if (!group.among_controls.empty())
      with_own_class[stratum] += with_class_(stratum, group.among_controls[row]);
  }
  Subgroups::Terms terms{};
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
  std::vector<double> fractions(classes, design.has_strata() ? 0.0 : 1.0);
  for (Index row = 0; design.has_strata() && row < design.m(); ++row) {
    fractions.resize(std::max(std::ssize(fractions), design.stratum_of(row) + 1));
    fractions[design.stratum_of(row)] = design.x_fraction(row);
  }
  KernelSums sums = sum_own_pairs(group, fractions, kept);

  const auto of_controls = [&](std::vector<double>& values) { return part_of(std::span(values), controls); };
  std::ranges::copy(with_self_, of_controls(sums.with_self).begin());
  std::ranges::copy(with_all_, of_controls(sums.with_y).begin());
  if (!group.among_controls.empty()) {
    // The controls' sums with each other hold these rows already.
    add_multiple(-1.0, of_controls(sums.with_x), of_controls(sums.with_y));
    std::ranges::fill(of_controls(sums.with_others), 0.0);
    std::ranges::fill(of_controls(sums.in_stratum), 0.0);
  }
  if (design.has_strata()) {
    for (Index a = 0; a < classes; ++a) {
      if (fractions[a] != 0.0) add_multiple(fractions[a], with_class_.row(a), of_controls(sums.with_others));
    }
    for (Index control = 0; control < rows(); ++control) {
      const double with_own_class = with_class_(classes_[control], control);
      sums.in_stratum[controls.begin + control] += with_own_class;
      if (group.with_subgroup_sums) sums.own_subgroup[controls.begin + control] = with_own_class;
    }
  } else {
    sums.pool_groups();
  }
  if (!group.among_controls.empty()) drop_controls(sums, group.among_controls);
  return sums;
}

Matrix SharedControl::unit_table(const Design& design, const PackedBlock& own) const {
  const Index m_units = design.m_units();
  Matrix with_rows = zero_matrix(m_units, design.rows());
  KernelTiles tiles(kernel());
  for (Index tile = 0; tile < own.tiles(); ++tile) {
    visit_strip(tiles, own, tile, {}, [&](const Tile& values, Range own_rows, Range columns) {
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

}  // namespace mmdkit::twosample
