#include <cmath>

#include "analyses/screen/parts.hpp"
#include "analyses/twosample/control/packed_block.hpp"
#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "data/cohort/naming.hpp"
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

/// The witness functions of a screen's tests, at the same random rows.
class Witnesses {
 public:
  Witnesses(const Context& context, const twosample::GroupTests& common)
      : context_(context),
        common_(common),
        values_(*common.cohort.values),
        group_rows_(rows_by_level(common.cohort, common.cohort.groups, {0, values_.rows()})),
        metric_(make_metric(context, values_, common.kernels.front().kernel.geometry())),
        points_(metric_, fetch_rows(context.comm, values_,
                                    some_of(indices({0, values_.rows()}), twosample::PackedBlock::side))
                             .view()) {}

  /// Collective. A test's witness, less its mean and scaled to length 1.
  [[nodiscard]] std::vector<double> standardised(const ScreenTest& test) const {
    const Index reference = std::ssize(common_.cohort.groups.levels) - 1;
    const std::vector<Index> x = some_of(group_rows_.at({test.part, test.group}), most_witness_rows);
    const std::vector<Index> y = some_of(group_rows_.at({test.part, reference}), most_witness_rows);
    const twosample::Subset subset = twosample::TestedRows{.x = x, .y = y}.subset();
    const Design design = common_.design(subset);
    const twosample::PackedBlock rows(metric_, fetch_rows(context_.comm, values_, subset.rows).view());
    twosample::KernelTiles tiles(common_.kernels.front().kernel);
    std::vector<double> witness(points_.rows());
    for (Index tile = 0; tile < rows.tiles(); ++tile) {
      const MatrixView values = tiles.values(rows, tile, points_, 0).view<double>();
      for (Index i = 0; i < values.rows; ++i) {
        const Index row = rows.rows_of(tile).begin + i;
        const double label = (row < subset.m ? 1.0 : 0.0) - design.x_fraction(design.unit_of(row));
        for (Index j = 0; j < values.columns; ++j) witness[j] += label * design.weight_of(row) * values(i, j);
      }
    }
    const double mean = total(witness) / static_cast<double>(witness.size());
    for (double& value : witness) value -= mean;
    const double length = std::sqrt(std::inner_product(witness.begin(), witness.end(), witness.begin(), 0.0));
    for (double& value : witness) value /= length;
    return witness;
  }

 private:
  [[nodiscard]] std::vector<Index> some_of(const std::vector<Index>& rows, Index most) const {
    const Index count = std::min(most, std::max(tile_step, most_witness_values / values_.columns()));
    return items_at(rows, Stream(common_.options.seed, "resemblance", most).choose(std::ssize(rows), count));
  }

  const Context& context_;
  const twosample::GroupTests& common_;
  const RowSource& values_;
  RowsByLevel group_rows_;
  Metric metric_;
  twosample::PackedBlock points_;
};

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
  if (sets.empty()) {
    const twosample::GroupTests common{
        cohort, options, {{contrast_kernel(options.kernel, result.kernel.bandwidth)}}};
    const Witnesses witnesses(context, common);
    for (const Index hit : hits) functions.push_back(witnesses.standardised(result.tests[hit]));
  }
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
