#include <cmath>

#include "analyses/screen/parts.hpp"
#include "base/random.hpp"
#include "inference/effect_size.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index most_resembling = 30;
/// A change is measured on at most so many rows of each sample, and fewer if they are very wide.
constexpr Index most_change_rows = 2000;
constexpr Index fewest_change_rows = 48;
constexpr Index most_change_values = Index{1} << 20;

double overlap(const FeatureSet& a, const FeatureSet& b) {
  std::vector<Index> both;
  std::ranges::set_intersection(a.features, b.features, std::back_inserter(both));
  return static_cast<double>(both.size()) /
         static_cast<double>(a.features.size() + b.features.size() - both.size());
}

/// Collective. How X differs from Y in each feature's mean, and in its mean absolute deviation, as a vector
/// of length 1.
std::vector<float> change_of(const Context& context, const Cohort& cohort, RowList x, RowList y) {
  const twosample::Subset subset = twosample::TestedRows{.x = x, .y = y}.subset();
  const Design design = twosample::design_of(subset, cohort.strata, cohort.subjects);
  const Matrix values = fetch_rows(context.comm, *cohort.values, subset.rows);
  std::vector<double> change;
  std::vector<double> column(design.rows());
  for (Index j = 0; j < values.columns(); ++j) {
    for (Index row = 0; row < design.rows(); ++row) column[row] = values(row, j);
    change.push_back(mean_difference(design, column));
    for (const std::span<double> side :
         {std::span(column).first(design.m()), std::span(column).subspan(design.m())}) {
      const double mean = std::accumulate(side.begin(), side.end(), 0.0) / static_cast<double>(side.size());
      for (double& value : side) value = std::abs(value - mean);
    }
    change.push_back(mean_difference(design, column));
  }
  const double length = std::sqrt(std::inner_product(change.begin(), change.end(), change.begin(), 0.0));
  for (double& value : change) value /= length;
  return {change.begin(), change.end()};
}

/// Collective. The cosines between the changes of some of a screen's tests. The controls' own noise would
/// make all changes alike, so the two of a pair are measured against different halves of them.
Matrix cosines_of(const Context& context, const Cohort& cohort, const ScreenOptions& options,
                  const ScreenResult& result, RowList hits) {
  const Index most =
      std::clamp(most_change_values / cohort.values->columns(), fewest_change_rows, most_change_rows);
  const auto some_of = [&](const std::vector<Index>& rows) {
    return items_at(rows, Stream(options.seed, "resemblance").choose(std::ssize(rows), most));
  };
  const RowsByLevel group_rows = rows_by_level(cohort, cohort.groups, {0, cohort.rows()});
  const Index reference = std::ssize(cohort.groups.levels) - 1;
  std::array<std::vector<std::vector<float>>, 2> changes;
  for (const Index hit : hits) {
    const ScreenTest& test = result.tests[hit];
    std::array<std::vector<Index>, 2> halves;
    for (const Index row : group_rows.at({test.part, reference}))
      halves[halves[0].size() > halves[1].size() ? 1 : 0].push_back(row);
    for (const int half : {0, 1})
      changes[half].push_back(
          change_of(context, cohort, some_of(group_rows.at({test.part, test.group})), some_of(halves[half])));
  }
  Matrix cosines(std::ssize(hits), std::ssize(hits));
  const auto across = [&](Index a, Index b) {
    return std::inner_product(changes[0][a].begin(), changes[0][a].end(), changes[1][b].begin(), 0.0);
  };
  for (Index a = 0; a < cosines.rows(); ++a) {
    for (Index b = 0; b < cosines.rows(); ++b)
      cosines(a, b) = a == b ? 1.0 : 0.5 * (across(a, b) + across(b, a));
  }
  return cosines;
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
  if (sets.empty()) return {hits, cosines_of(context, cohort, options, result, hits)};
  Matrix values(count, count);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b)
      values(a, b) = overlap(sets[result.tests[hits[a]].set], sets[result.tests[hits[b]].set]);
  }
  return {std::move(hits), std::move(values)};
}

}  // namespace mmdkit::screen
