#include "analyses/drift/relations.hpp"

#include <cmath>
#include <map>

#include "analyses/match/evidence/joint.hpp"
#include "analyses/twosample/views/choice.hpp"
#include "analyses/twosample/views/largest_contrast.hpp"

namespace mmdkit::drift {
namespace {

constexpr Index levels_related = 16;
/// A level takes part if each table has so many rows with it, and as many without.
constexpr double least_level_rows = 10.0;
constexpr Index classes_of_number = 5;
constexpr std::size_t most_relations = 50;

/// A number's ranks, or a level's zeros and ones, over the rows of A and then of B.
struct Feature {
  Index pair = 0;
  std::string level;
  std::vector<double> values;
  /// The values standardised within each table.
  std::vector<double> scores;
};

/// Sets the feature's scores. Returns false if it varies too little in a table.
bool standardise(Feature& feature, std::span<const Range> sides) {
  for (const Range side : sides) {
    const auto values = std::span(feature.values).subspan(side.begin, side.size());
    const auto rows = static_cast<double>(side.size());
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    double squares = 0.0;
    for (const double value : values) squares += std::pow(value - sum / rows, 2);
    if (squares < 1e-12 || (!feature.level.empty() && std::min(sum, rows - sum) < least_level_rows))
      return false;
    for (const double value : values)
      feature.scores.push_back((value - sum / rows) / std::sqrt(squares / rows));
  }
  return true;
}

std::vector<Feature> related_features(const ColumnTable& a, const ColumnTable& b,
                                      std::span<const Match> pairs, std::span<const Range> sides) {
  std::vector<matching::JointColumn> columns;
  for (const Match& pair : pairs.first(std::min(std::ssize(pairs), twosample::most_paired_features)))
    columns.push_back(matching::pool_columns(a.columns[pair.a], b.columns[pair.b], pair, levels_related));
  std::vector<Feature> features;
  for (Index k = 0; k < levels_related; ++k) {
    for (Index j = 0; j < std::ssize(columns) && std::ssize(features) < twosample::most_paired_features;
         ++j) {
      // The second of two levels only mirrors the first.
      if (k >= (columns[j].width() == 2 ? 1 : columns[j].width())) continue;
      Feature feature{j, columns[j].levels.empty() ? "" : columns[j].levels[k]};
      for (Index row = 0; row < sides.back().end; ++row) feature.values.push_back(columns[j].value(row, k));
      if (standardise(feature, sides)) features.push_back(std::move(feature));
    }
  }
  return features;
}

/// The correlations, and the difference over its deviation among all labelings.
Relation correlate(const Feature& x, const Feature& y, std::span<const Range> sides) {
  Relation relation{.levels = {x.level, y.level}};
  double sum = 0.0;
  double squares = 0.0;
  double noise = 0.0;
  for (const int side : {0, 1}) {
    double own = 0.0;
    for (Index row = sides[side].begin; row < sides[side].end; ++row) {
      const double product = x.scores[row] * y.scores[row];
      own += product;
      squares += product * product;
    }
    sum += own;
    noise += 1.0 / static_cast<double>(sides[side].size());
    relation.correlations[side] = own / static_cast<double>(sides[side].size());
  }
  const auto rows = static_cast<double>(sides[1].end);
  const double variance = (squares - sum * sum / rows) / (rows - 1.0);
  if (variance > 1e-12)
    relation.z = (relation.correlations[1] - relation.correlations[0]) / std::sqrt(variance * noise);
  return relation;
}

std::vector<double> class_means(const Feature& x, const Feature& y, Range rows) {
  const Index classes = x.level.empty() ? classes_of_number : 2;
  std::vector<double> sums(classes);
  std::vector<double> counts(classes);
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Index place =
        std::min(classes - 1, static_cast<Index>(x.values[row] * static_cast<double>(classes)));
    sums[place] += y.values[row];
    ++counts[place];
  }
  for (Index k = 0; k < classes; ++k) sums[k] = counts[k] < several_rows ? not_a_number : sums[k] / counts[k];
  return sums;
}

}  // namespace

std::vector<Relation> find_relations(const Context& context, const ColumnTable& a, const ColumnTable& b,
                                     std::span<const Match> pairs, const PermutationOptions& options) {
  const std::array sides{Range{0, a.rows}, Range{a.rows, a.rows + b.rows}};
  const std::vector<Feature> features = related_features(a, b, pairs, sides);
  using Product = std::array<const Feature*, 2>;
  std::vector<Product> products;
  for (const Feature& x : features) {
    for (const Feature& y : features) {
      if (x.pair < y.pair) products.push_back({&x, &y});
    }
  }
  if (products.empty()) return {};

  const auto read = [&](RowList rows, Range columns, MutableMatrixView out) {
    for (Index j = 0; j < columns.size(); ++j) {
      const auto [x, y] = products[columns.begin + j];
      for (Index i = 0; i < out.rows; ++i) out(i, j) = x->scores[rows[i]] * y->scores[rows[i]];
    }
  };
  const Design design(a.rows, b.rows);
  const Labelings labelings(design, options.permutations, options.seed);
  const twosample::PickedUnits picked(context.threads, labelings, design.rows(), {0, labelings.count});
  const NullDraws largest =
      twosample::LargestContrast(design, make_source({design.rows(), std::ssize(products)}, read), nullptr,
                                 /*keeps=*/false)
          .score(context, picked.view());

  // Each two columns are told by their clearest two features.
  std::map<std::pair<Index, Index>, std::pair<Relation, Product>> clearest;
  for (const auto& [x, y] : products) {
    Relation relation = correlate(*x, *y, sides);
    auto& best = clearest[{x->pair, y->pair}];
    if (std::abs(relation.z) > std::abs(best.first.z)) best = {std::move(relation), Product{x, y}};
  }
  std::vector<Relation> relations;
  for (auto& [columns, best] : clearest) {
    Relation& relation = best.first;
    const auto reaches = [&](double draw) { return draw >= std::abs(relation.z) - largest.tolerance; };
    relation.p_adjusted = static_cast<double>(std::ranges::count_if(largest.statistics, reaches)) /
                          static_cast<double>(labelings.count);
    if (!rejects(relation.p_adjusted, options.alpha)) continue;
    const auto [x, y] = best.second;
    relation.columns = {a.columns[pairs[x->pair].a].name, a.columns[pairs[y->pair].a].name};
    relation.means = {class_means(*x, *y, sides[0]), class_means(*x, *y, sides[1])};
    relations.push_back(std::move(relation));
  }
  std::ranges::stable_sort(relations, std::greater(),
                           [](const Relation& relation) { return std::abs(relation.z); });
  relations.resize(std::min(relations.size(), most_relations));
  return relations;
}

}  // namespace mmdkit::drift
