// What the values are, and how they are prepared.

#include <cmath>

#include "base/error.hpp"
#include "base/exact_sum.hpp"
#include "base/text.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/cohort/roles/roles.hpp"
#include "data/prepare/transforms.hpp"
#include "data/prepare/value_warnings.hpp"

namespace mmdkit {
namespace {

/// Fewer features than this are more likely measurements of several kinds than counts or a series.
constexpr Index many_features = 50;

/// Collective. Some runs of consecutive rows from all parts of a source, in 2 MB. They depend on its shape
/// alone. Very wide rows are cut short.
Matrix some_rows(const Communicator& comm, const RowSource& source) {
  constexpr Index runs = 16;
  const Index width = std::min(source.columns(), Index{1} << 14);
  const Index count = std::min({source.rows(), Index{2048}, (Index{1} << 18) / std::max<Index>(1, width)});
  std::vector<Index> rows;
  for (Index run = 0; run < runs; ++run) {
    const Range part = even_part(count, runs, run);
    const Index skipped = (source.rows() - count) * run / (runs - 1);
    for (Index i = part.begin; i < part.end; ++i) rows.push_back(skipped + i);
  }
  Matrix values(count, width);
  fetch_rows(comm, source, rows, {0, width}, values.view());
  return values;
}

/// What some rows show of one feature, its missing cells aside.
struct Glance {
  double smallest = HUGE_VAL;
  double largest = -HUGE_VAL;
  double mean = 0.0;
  double deviation = 0.0;
  bool is_whole = true;
  /// Most rows have its smallest value, as in a rare allele or a pixel at the edge.
  bool is_rare = false;

  [[nodiscard]] bool is_binary() const { return is_whole && smallest >= 0.0 && largest <= 1.0; }
};

std::vector<Glance> glance_at(const Communicator& comm, const RowSource& source) {
  const Matrix rows = some_rows(comm, source);
  std::vector<Glance> features(rows.columns());
  std::vector<double> values;
  for (Index j = 0; j < rows.columns(); ++j) {
    values.clear();
    for (Index i = 0; i < rows.rows(); ++i) {
      if (std::isfinite(rows(i, j))) values.push_back(rows(i, j));
    }
    if (values.empty()) continue;
    const auto count = static_cast<double>(values.size());
    Glance& feature =
        features[j] = {std::ranges::min(values), std::ranges::max(values), total(values) / count};
    // In units of the range no square overflows or is lost.
    const double range = feature.largest - feature.smallest;
    double squares = 0.0;
    for (const double value : values)
      squares += range > 0.0 ? std::pow((value - feature.mean) / range, 2) : 0.0;
    feature.deviation = range * std::sqrt(squares / count);
    feature.is_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
    feature.is_rare = 2 * std::ranges::count(values, feature.smallest) > std::ssize(values);
  }
  return features;
}

double smallest_of(std::span<const Glance> features) {
  return std::ranges::min(features, {}, &Glance::smallest).smallest;
}
double largest_of(std::span<const Glance> features) {
  return std::ranges::max(features, {}, &Glance::largest).largest;
}

bool is_profile(const Dataset& input) {
  const Content content = content_of(input);
  return (content != Content::unknown && content != Content::prepared) ||
         input.values->columns() > most_measurements || are_named_like_profile(input.features);
}

/// Collective.
bool seems_counts(const Communicator& comm, const Dataset& input) {
  const Index width = input.values->columns();
  const bool is_declared = content_of(input) == Content::counts;
  if (content_of(input) == Content::prepared || width < (is_profile(input) ? 20 : many_features))
    return false;
  // One fraction or negative number settles it, and spares most other data the reading of more rows.
  Matrix first(1, 20);
  fetch_rows(comm, *input.values, indices({0, 1}), {0, first.columns()}, first.view());
  if (std::ranges::any_of(first.values(),
                          [](double value) { return value < 0.0 || value > std::floor(value); }))
    return false;
  const std::vector<Glance> features = glance_at(comm, *input.values);
  if (!std::ranges::all_of(features, &Glance::is_whole) || smallest_of(features) < 0.0) return false;
  if (is_declared) return true;
  // Counts have a long tail. Genotypes stay small, and pixels and ratings end at a ceiling that many features
  // reach.
  const double largest = largest_of(features);
  const bool has_ceiling = largest == 255.0 || std::ranges::count(features, largest, &Glance::largest) >=
                                                   std::max<Index>(4, std::ssize(features) / 10);
  const bool is_one_hot =
      !is_profile(input) && 2 * std::ranges::count_if(features, &Glance::is_binary) > width;
  const bool has_small = std::ranges::any_of(features, [](const Glance& feature) {
    return feature.largest > 0.0 &&
           (feature.smallest > 0.0 ? feature.smallest : feature.largest) < detection_limit;
  });
  return largest > 10.0 && !has_ceiling && !is_one_hot && has_small;
}

/// Whether the groups' mean logarithms of the totals differ by 2% or more, and by three standard errors of
/// the F statistic.
bool depths_differ(std::span<const double> totals, const Factor& groups) {
  std::vector<double> sums(groups.levels.size());
  std::vector<double> sizes(groups.levels.size());
  for (Index row = 0; row < std::ssize(totals); ++row) {
    sums[groups.codes[row]] += std::log(totals[row]);
    sizes[groups.codes[row]] += 1.0;
  }
  const double rows = total(sizes);
  const double mean = total(sums) / rows;
  const auto freedom = static_cast<double>(std::ssize(sizes) - std::ranges::count(sizes, 0.0) - 1);
  double between = 0.0;
  double within = 0.0;
  double widest = 0.0;
  for (Index row = 0; row < std::ssize(totals); ++row) {
    const double own = sums[groups.codes[row]] / sizes[groups.codes[row]];
    between += std::pow(own - mean, 2);
    within += std::pow(std::log(totals[row]) - own, 2);
    widest = std::max(widest, std::abs(own - mean));
  }
  return widest >= 0.01 &&
         between * (rows - freedom - 1.0) > within * (freedom + 3.0 * std::sqrt(2.0 * freedom));
}

/// Whether many features of one stem are abundances, whose means are positive, or principal components, which
/// are centred and stand in the order of their variance.
bool share_a_unit(std::span<const Glance> features) {
  const Index count = std::ssize(features);
  const auto is_positive = [](const Glance& feature) { return feature.mean > 0.0; };
  if (count >= many_features && 10 * std::ranges::count_if(features, is_positive) >= 9 * count) return true;
  const auto is_centred = [](const Glance& feature) {
    return std::abs(feature.mean) < 0.15 * feature.deviation;
  };
  const auto rises = [](const Glance& one, const Glance& next) {
    return next.deviation > 1.1 * one.deviation;
  };
  return count >= 10 && std::ranges::all_of(features, is_centred) &&
         std::ranges::adjacent_find(features, rises) == features.end();
}

}  // namespace

FeatureKind kind_of_features(const Context& context, std::span<const Dataset> inputs) {
  if (std::ranges::all_of(inputs, [&](const Dataset& input) { return seems_counts(context.comm, input); }))
    return FeatureKind::counts;
  if (std::ranges::any_of(inputs, is_profile)) return FeatureKind::profiles;
  const Dataset& first = inputs.front();
  return first.values->columns() >= many_features && have_one_stem(first.features)
             ? FeatureKind::series
             : FeatureKind::measurements;
}

bool choose_normalisation(const Context& context, Pool& pool, CohortRequest& request) {
  std::vector<double> totals = count_totals(context, *pool.values);
  if (std::ranges::any_of(totals, [](double sum) { return std::isnan(sum); }) || total(totals) == 0.0)
    return false;
  std::vector<bool> has_counts(totals.size());
  for (std::size_t row = 0; row < totals.size(); ++row) has_counts[row] = totals[row] > 0.0;
  if (const std::vector<std::string> empty = pool.keep_rows(has_counts, "no counts"); !empty.empty())
    context.log->warn(fmt::format("left out {} without any count: {}", count_of(std::ssize(empty), "sample"),
                                  quoted_list(empty)));
  std::erase(totals, 0.0);

  Preparation& preparation = request.preparation;
  const auto differ = [&](const Factor& groups) { return depths_differ(totals, groups); };
  const bool stay_whole = preparation.missing != Missing::mean && !preparation.floor;
  const bool thins = stay_whole && (differ(pool.groups) || std::ranges::any_of(pool.terms, differ));
  if (thins) preparation.transforms.push_back(Transform::thin);
  // A scale far above the depth would make the step from 0 to one read outweigh all others.
  const bool is_bulk = total(totals) > 1e5 * static_cast<double>(totals.size());
  preparation.transforms.insert(preparation.transforms.end(),
                                {is_bulk ? Transform::cpm : Transform::cp10k, Transform::log1p});
  request.choices->transform_reason =
      thins ? "they are counts, whose depth differs between the groups" : "they are counts";
  return true;
}

void choose_scaling(const Context& context, const Pool& pool, Index indicators, CohortRequest& request) {
  std::vector<Glance> numbers = glance_at(context.comm, *pool.values);
  numbers.resize(std::min(std::ssize(numbers), pool.values->columns() - indicators));
  const bool are_alike =
      pool.features().empty() || have_one_stem(std::span(pool.features()).first(numbers.size()));
  const auto is_score = [](const Glance& feature) {
    return feature.is_whole && feature.largest - feature.smallest <= 10.0;
  };
  std::erase_if(numbers, [](const Glance& feature) { return feature.deviation == 0.0; });
  const bool are_scores = std::ranges::all_of(numbers, is_score);
  const bool has_binary = std::erase_if(numbers, std::mem_fn(&Glance::is_binary)) > 0;
  if (numbers.empty()) return;
  // A feature that is mostly absent has a small deviation in any unit.
  const double widest = std::ranges::max(numbers, {}, &Glance::deviation).deviation;
  const bool span_widely = std::ranges::any_of(numbers, [&](const Glance& feature) {
    return !feature.is_rare && widest > (are_alike ? 100.0 : 10.0) * feature.deviation;
  });
  const bool is_mixed = indicators > 0 || (has_binary && !are_alike && !are_scores);
  if (!is_mixed && (!span_widely || (are_alike && share_a_unit(numbers)))) return;
  request.preparation.transforms = {indicators > 0 || has_binary ? Transform::zscore_numbers
                                                                 : Transform::zscore};
  request.choices->transform_reason =
      span_widely ? "the features have unlike units" : "numbers are mixed with categories";
}

void refuse_second_logarithm(const Context& context, const Dataset& input, const CohortRequest& request) {
  const std::vector<Transform>& transforms = request.preparation.transforms;
  const auto logarithm = std::ranges::find_if(transforms, is_logarithm);
  if (logarithm == transforms.end() || input.values->columns() == 0) return;
  const bool is_declared = input.content == Content::logarithms;
  const auto scales_counts = [](Transform step) {
    return step == Transform::cpm || step == Transform::cp10k;
  };
  if (!is_declared &&
      (input.values->columns() < 20 || std::none_of(transforms.begin(), logarithm, scales_counts)))
    return;
  const std::vector<Glance> features = glance_at(context.comm, *input.values);
  // No count is a fraction, proportions end at 1, and even the binary logarithm of a million stays below 20.
  const double largest = largest_of(features);
  if (std::ranges::all_of(features, &Glance::is_whole) ||
      (!is_declared && (largest <= 1.0 || largest > 20.0)))
    return;
  throw input_error(
      "{}: its values are logarithms already ({}), and --transform {} would take the logarithm again; give "
      "the raw "
      "counts, leave out --transform, or insist with --as-is",
      input.name,
      is_declared ? "the file says so" : fmt::format("they have fractions, and end near {:.3g}", largest),
      transform_names[*logarithm]);
}

}  // namespace mmdkit
