#include "analyses/twosample/landmarks/landmark_test.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analyses/twosample/bins/bin_draws.hpp"
#include "analyses/twosample/landmarks/label_sums.hpp"
#include "engine/landmarks/landmarks.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/driver.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/simd.hpp"
#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index double_bytes = sizeof(double);
constexpr Index labelings_per_sweep = 1008;
/// There are only two sweeps, so features are worth keeping only while they take little memory.
constexpr Index most_kept_bytes = Index{256} << 20;
/// Every block of rows adds this many terms at most for the subgroups, which take some 40 MB.
constexpr Index most_subgroup_features = Index{1} << 18;

double feature_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Collective. One sweep, for the weighted sum of the features in each class. `place_of(row)` gives a row's
/// class and its weight.
template <typename PlaceOf>
Matrix sum_by_class(const Context& context, FeatureBlocks& rows, Index classes, const PlaceOf& place_of,
                    const std::string& name) {
  const Index width = rows.width();
  const auto add = [&](const FeatureBlock& block, std::span<double> terms) {
    for (Index i = 0; i < block.rows.size(); ++i) {
      const auto [number, weight] = place_of(block.rows.begin + i);
      add_scaled_rows(block.features.row_block({i, i + 1}), &weight, &terms[number * width]);
    }
  };
  const std::vector<double> sums = rows.sum(context, classes * width, add, name);
  return Matrix(MatrixView{sums.data(), classes, width, width});
}

/// The sum of the features of each subgroup's units, which gives the size of the difference under strata or
/// pairs.
class SubgroupFeatures {
 public:
  /// Collective.
  SubgroupFeatures(const Context& context, FeatureBlocks& units, const Design& design,
                   const std::string& name)
      : subgroups_(design), labels_(subgroups_.count()), by_labels_(units.width()) {
    const auto place_of = [&](Index unit) { return std::pair(subgroups_.subgroup_of(unit), 1.0); };
    sums_ = sum_by_class(context, units, subgroups_.count(), place_of, name);
    for (Index unit = 0; unit < design.units(); ++unit)
      labels_[subgroups_.subgroup_of(unit)] = design.centred_label(unit);
    for (Index subgroup = 0; subgroup < subgroups_.count(); ++subgroup) {
      for (Index k = 0; k < units.width(); ++k) by_labels_[k] += labels_[subgroup] * sums_(subgroup, k);
    }
  }

  /// Collective. With subjects, `unit_rows` are the units' features, in memory.
  [[nodiscard]] Subgroups::Terms terms(const RowSource& unit_rows, const Measurement& found) const {
    Matrix pair(2, sums_.columns());
    const auto of_subgroups = [&](Index a, Index b) { return feature_product(sums_.row(a), sums_.row(b)); };
    const auto of_units = [&](Index a, Index b) {
      unit_rows.read(std::array{a, b}, {0, pair.columns()}, pair.view());
      return feature_product(pair.row(0), pair.row(1));
    };
    return subgroups_.terms_of(of_subgroups, of_units, found.with_self, found.held);
  }

  /// A unit's sums, from its features and their squared length. They leave out the partner.
  [[nodiscard]] UnitSums sums_of(Index unit, std::span<const double> features, double with_self) const {
    const Index subgroup = subgroups_.subgroup_of(unit);
    return {with_self, feature_product(features, sums_.row(subgroup)) - with_self,
            feature_product(features, sums_.row(subgroup ^ 1)),
            feature_product(features, by_labels_) - labels_[subgroup] * with_self};
  }

 private:
  Subgroups subgroups_;
  Matrix sums_;
  /// Each subgroup's centred label, and the sum of all features weighted by those.
  std::vector<double> labels_;
  std::vector<double> by_labels_;
};

/// Collective. The subgroups' features, if the design needs them and does not have too many subgroups.
std::optional<SubgroupFeatures> subgroup_features(const Context& context, FeatureBlocks& units,
                                                  const Design& design, const std::string& name) {
  if (!Subgroups::are_needed(design)) return {};
  if (2 * design.stratum_count() * units.width() <= most_subgroup_features)
    return SubgroupFeatures(context, units, design, name);
  context.log->warn(
      "there are too many strata for --landmarks to give the size of the difference; use fewer landmarks");
  return {};
}

bool needs_unit_sums(const MeasureRequest& request) {
  return request.bounds_share && request.design.has_strata();
}

/// The jackknives need each unit's sums over both samples and over the subgroups, and so a last sweep. They
/// stay with their ranks.
Measurement row_sums(const Context& context, FeatureBlocks& units, const MeasureRequest& request,
                     const Findings& found, const std::optional<SubgroupFeatures>& subgroups,
                     WithinSubgroups& within) {
  std::vector<double> y_features = found.all.features;
  for (std::size_t k = 0; k < y_features.size(); ++k) y_features[k] -= found.observed_x.features[k];
  const Range own = units.own_rows();
  std::vector<double> with_x(own.size());
  std::vector<double> with_y(own.size());
  std::vector<double> with_self(own.size());
  if (subgroups && needs_unit_sums(request)) within.units.emplace(own.size());
  units.visit(context, [&](const FeatureBlock& block) {
    const Index at = block.rows.begin - own.begin;
    multiply_vector(block.features, found.observed_x.features.data(), &with_x[at]);
    multiply_vector(block.features, y_features.data(), &with_y[at]);
    squared_lengths(block.features, &with_self[at]);
    for (Index i = at; i < at + block.rows.size(); ++i) {
      (own.begin + i < request.design.m_units() ? with_x : with_y)[i] -= with_self[i];
      if (subgroups && within.units)
        (*within.units)[i] = subgroups->sums_of(own.begin + i, block.features.row(i - at), with_self[i]);
    }
  });
  return {{}, {}, std::move(with_x), std::move(with_y), std::move(with_self), {}, {context.comm, own}};
}

/// Each mean feature is rounded at the size of a feature, and more in a small Y, which is a difference of
/// sums.
double tie_tolerance(const Design& design, const Findings& found) {
  const auto units = static_cast<double>(design.units());
  const auto smaller = static_cast<double>(std::min(design.m_units(), design.n_units()));
  const double square = found.all.squares / units;
  const double distance = std::abs(found.statistics.front()) + square / smaller;
  return relative_rounding * units / smaller * std::sqrt(distance * square);
}

/// Collective. The memory of the sums over the units' features.
Index scoring_bytes(const Context& context, Index units, Index width, Index labelings, bool with_unit_sums) {
  const Index unit_bytes = 3 * double_bytes + (with_unit_sums ? Index{sizeof(UnitSums)} : 0);
  return label_sums_bytes(context, units, width, std::clamp<Index>(labelings, 1, labelings_per_sweep)) +
         unit_bytes * divide_up(units, context.comm.size()) + 2 * labelings * double_bytes;
}

/// Collective. The draws of bins, from the sums of their units' features. Every rank can read those.
NullDraws draws_of_bins(const Context& context, const RowSource& unit_rows, const MeasureRequest& request,
                        double statistic) {
  const Bins& bins = *request.bins;
  Matrix features = zero_matrix(bins.count(), unit_rows.columns());
  std::vector<double> selves(bins.count());
  Matrix own(1, unit_rows.columns());
  for (Index unit = 0; unit < unit_rows.rows(); ++unit) {
    unit_rows.read({&unit, 1}, {0, own.columns()}, own.view());
    add_multiple(1.0, own.row(0), features.row(bins.of_unit[unit]));
    selves[bins.of_unit[unit]] += feature_product(own.row(0), own.row(0));
  }
  Matrix sums(bins.count(), bins.count());
  for (Index a = 0; a < bins.count(); ++a) {
    for (Index b = 0; b <= a; ++b)
      sums(a, b) = sums(b, a) = feature_product(features.row(a), features.row(b));
    sums(a, a) -= selves[a];
  }
  if (request.contrast == Contrast::unbiased) selves.clear();
  return draws_from_table(context, request, std::move(sums), selves, statistic);
}

Measurement measure_kernel(const Context& context, const SourcePointer& rows, const MeasureRequest& request,
                           const Kernel& kernel, bool only_kernel, const PermutationOptions& options,
                           const std::string& name) {
  const Design& design = request.design;
  std::shared_ptr<const FeatureMap> map =
      landmark_features(context, *rows, make_metric(context, *rows, kernel.geometry()), kernel,
                        options.landmarks, options.seed);
  const Index width = map->width();
  SourcePointer unit_rows = rows;
  if (design.has_subjects()) {
    const Context rest = context.holding(design.units() * width * FeatureBlocks::sum_bytes_per_term(context));
    FeatureBlocks blocks(rest, rows, map, /*keep=*/false);
    const auto place_of = [&](Index row) { return std::pair(design.unit_of(row), design.weight_of(row)); };
    unit_rows = matrix_source(sum_by_class(rest, blocks, design.units(), place_of, name + "/units"));
    map = scaled_columns(std::vector(width, 0.0), std::vector(width, 1.0));
  }

  const Context rest = context.holding(
      (design.has_subjects() ? unit_rows->held_bytes() : 0) +
      scoring_bytes(context, design.units(), width, request.labelings.count, needs_unit_sums(request)));
  FeatureBlocks units(rest, unit_rows, map, design.units() * width * double_bytes <= most_kept_bytes);
  // Subjects have bins. The sweeps then serve the estimate alone.
  const Labelings none(design, 0, 0);
  const MeasureRequest swept{design, request.bins != nullptr ? none : request.labelings, request.alpha,
                             design.has_strata() ? Contrast::centred : request.contrast};
  Findings found;
  const auto score = [&](const Context& team, Range numbers) -> std::vector<NullDraws> {
    if (numbers.begin > 0) return {{sweep_labelings(team, units, swept, numbers, "sweep").statistics}};
    // The estimate needs the observed labeling even where there is no test.
    found = sweep_labelings(context, units, swept, {0, std::max<Index>(numbers.end, 1)}, name);
    return {{numbers.empty() ? std::vector<double>() : found.statistics, tie_tolerance(design, found)}};
  };
  NullDraws draws =
      std::move(draw_null(context.within(name + '/'), swept.labelings, {score, labelings_per_sweep}).front());

  const auto subgroups = subgroup_features(context, units, design, name + "/cells");
  WithinSubgroups within{found.statistics.front()};
  Measurement result = row_sums(context, units, request, found, subgroups, within);
  if (subgroups) within.terms = subgroups->terms(*unit_rows, result);
  add_estimate(request, kernel, only_kernel, result, within);
  result.draws = request.bins == nullptr ? std::move(draws)
                                         : draws_of_bins(context.within(name + "/bins/"), *unit_rows, request,
                                                         result.estimate.statistic);
  return result;
}

}  // namespace

std::vector<Measurement> measure_on_landmarks(const Context& context, const SourcePointer& rows,
                                              const MeasureRequest& request, const KernelPlan& plan,
                                              const PermutationOptions& options) {
  DistanceSample sample;
  if (const Index count = plan.sample_rows(); count > 0) {
    const Metric metric = make_metric(context, *rows, *plan.geometries().begin());
    sample = sample_distances(context, rows, metric, sample_rows(rows->rows(), options.seed, count));
  }
  const std::vector<Kernel> kernels = plan.settle(context, sample);
  sample = {};
  for (const Kernel& kernel : kernels) require_feature_space(kernel, "--landmarks");
  std::vector<Measurement> results;
  for (const Kernel& kernel : kernels) {
    // Rounding may order the features otherwise on another instruction set, so its sums are of no use here.
    const std::string name = fmt::format("landmarks/{}/{}", simd_in_use(), results.size());
    results.push_back(measure_kernel(context, rows, request, kernel, kernels.size() == 1, options, name));
  }
  return results;
}

Index landmark_test_bytes(const Context& context, const SourceShape& rows, Geometry geometry,
                          const PermutationOptions& options, bool with_unit_sums) {
  const LandmarkBytes bytes = landmark_bytes(context, rows, geometry, options.landmarks);
  return std::max(bytes.setup, bytes.blocks + scoring_bytes(context, rows.rows, bytes.width,
                                                            options.permutations + 1, with_unit_sums));
}

}  // namespace mmdkit::twosample
