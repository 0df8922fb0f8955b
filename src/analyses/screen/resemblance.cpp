#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/control/packed_block.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index most_resembling = 30;
/// A witness takes at most so many rows of each sample, and fewer if they are very wide.
constexpr Index most_witness_rows = 2000;
constexpr Index most_witness_values = Index{1} << 20;

double overlap(const FeatureSet& a, const FeatureSet& b) {
  std::vector<Index> both;
  std::ranges::set_intersection(a.features, b.features, std::back_inserter(both));
  return static_cast<double>(both.size()) /
         static_cast<double>(a.features.size() + b.features.size() - both.size());
}

/// A witness function at the points, less its mean and scaled to length 1. `rows` are those of the design.
std::vector<double> standardised_witness(const Design& design, const twosample::PackedBlock& rows,
                                         const twosample::PackedBlock& points, const Kernel& kernel) {
  twosample::KernelTiles tiles(kernel);
  std::vector<double> witness(points.rows());
  for (Index tile = 0; tile < rows.tiles(); ++tile) {
    const MatrixView values = tiles.values(rows, tile, points, 0).view<double>();
    for (Index i = 0; i < values.rows; ++i) {
      const Index row = rows.rows_of(tile).begin + i;
      const double weight = design.centred_label(design.unit_of(row)) * design.weight_of(row);
      for (Index j = 0; j < values.columns; ++j) witness[j] += weight * values(i, j);
    }
  }
  const double mean = total(witness) / static_cast<double>(witness.size());
  for (double& value : witness) value -= mean;
  const double length = std::sqrt(std::inner_product(witness.begin(), witness.end(), witness.begin(), 0.0));
  for (double& value : witness) value /= length;
  return witness;
}

/// Collective. The standardised witness functions of some of a screen's tests, at the same random rows.
std::vector<std::vector<double>> witnesses_of(const Context& context, const Cohort& cohort,
                                              const ScreenOptions& options, const ScreenResult& result,
                                              RowList hits) {
  const RowSource& values = *cohort.values;
  const Kernel kernel = contrast_kernel(options.kernel, result.kernel.bandwidth);
  const Metric metric = make_metric(context, values, kernel.geometry());
  const auto some_of = [&](const std::vector<Index>& rows, Index most) {
    const Index count = std::min(most, std::max(tile_step, most_witness_values / values.columns()));
    return items_at(rows, Stream(options.seed, "resemblance", most).choose(std::ssize(rows), count));
  };
  const auto packed = [&](RowList rows) {
    return twosample::PackedBlock(metric, fetch_rows(context.comm, values, rows).view());
  };
  const twosample::PackedBlock points =
      packed(some_of(indices({0, values.rows()}), twosample::PackedBlock::side));
  const RowsByLevel group_rows = rows_by_level(cohort, cohort.groups, {0, values.rows()});
  const Index reference = std::ssize(cohort.groups.levels) - 1;

  std::vector<std::vector<double>> witnesses;
  for (const Index hit : hits) {
    const ScreenTest& test = result.tests[hit];
    const std::vector<Index> x = some_of(group_rows.at({test.part, test.group}), most_witness_rows);
    const std::vector<Index> y = some_of(group_rows.at({test.part, reference}), most_witness_rows);
    const twosample::Subset subset = twosample::TestedRows{.x = x, .y = y}.subset();
    const Design design = twosample::design_of(subset, cohort.strata, cohort.subjects);
    witnesses.push_back(standardised_witness(design, packed(subset.rows), points, kernel));
  }
  return witnesses;
}

}  // namespace

Resemblance resemblance(const Context& context, const Cohort& cohort, std::span<const FeatureSet> sets,
                        const ScreenOptions& options, const ScreenResult& result) {
  std::vector<Index> hits;
  std::set<Index> sets_taken;
  for (Index i = 0; i < result.tested && std::ssize(hits) < most_resembling; ++i) {
    const ScreenTest& test = result.tests[i];
    if (test.differs() && (sets.empty() || sets_taken.insert(test.set).second)) hits.push_back(i);
  }
  const Index count = std::ssize(hits);
  if (count < 2) return {};
  std::vector<std::vector<double>> functions;
  if (sets.empty()) functions = witnesses_of(context, cohort, options, result, hits);
  Matrix values(count, count);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) {
      values(a, b) = sets.empty() ? std::inner_product(functions[a].begin(), functions[a].end(),
                                                       functions[b].begin(), 0.0)
                                  : overlap(sets[result.tests[hits[a]].set], sets[result.tests[hits[b]].set]);
    }
  }
  return {std::move(hits), std::move(values)};
}

}  // namespace mmdkit::screen
