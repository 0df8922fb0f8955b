#include "analyses/twosample/faster/cell_features.hpp"

#include "kernel/dense.hpp"

namespace mmdkit {
namespace {

/// Every block of rows adds this many terms at most, which take some 40 MB.
constexpr Index most_cell_features = Index{1} << 18;

double feature_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<CellFeatures> CellFeatures::of(const Context& context, FeatureBlocks& units,
                                             const Design& design, const std::string& name) {
  if (!DesignCells::are_needed(design)) return {};
  if (2 * design.stratum_count() * units.width() <= most_cell_features)
    return CellFeatures(context, units, design, name);
  context.log->warn(
      "there are too many strata for --landmarks to give the size of the difference; use fewer landmarks");
  return {};
}

CellFeatures::CellFeatures(const Context& context, FeatureBlocks& units, const Design& design,
                           const std::string& name)
    : cells_(design), width_(units.width()), labels_(cells_.count()), by_labels_(width_) {
  const auto add = [&](const FeatureBlock& block, std::span<double> terms) {
    constexpr double whole = 1.0;
    for (Index i = 0; i < block.rows.size(); ++i)
      add_scaled_rows(block.features.row_block({i, i + 1}), &whole,
                      &terms[cells_.cell_of(block.rows.begin + i) * width_]);
  };
  sums_ = units.sum(context, cells_.count() * width_, add, name);
  for (Index unit = 0; unit < design.units(); ++unit)
    labels_[cells_.cell_of(unit)] = (unit < design.m_units() ? 1.0 : 0.0) - design.x_share(unit);
  for (Index cell = 0; cell < cells_.count(); ++cell) {
    for (Index k = 0; k < width_; ++k) by_labels_[k] += labels_[cell] * sum_of(cell)[k];
  }
}

DesignCells::Terms CellFeatures::terms(const RowSource& unit_rows, const Measurement& found) const {
  Matrix pair(2, width_);
  const auto of_cells = [&](Index a, Index b) { return feature_product(sum_of(a), sum_of(b)); };
  const auto of_units = [&](Index a, Index b) {
    unit_rows.read(std::array{a, b}, {0, width_}, pair.view());
    return feature_product(pair.row(0), pair.row(1));
  };
  return cells_.terms_of(of_cells, of_units, found.with_self, found.held);
}

UnitSums CellFeatures::sums_of(Index unit, std::span<const double> features, double with_self) const {
  const Index cell = cells_.cell_of(unit);
  return {with_self, feature_product(features, sum_of(cell)) - with_self,
          feature_product(features, sum_of(cell ^ 1)),
          feature_product(features, by_labels_) - labels_[cell] * with_self};
}

}  // namespace mmdkit
