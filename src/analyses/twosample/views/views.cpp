#include "analyses/twosample/views/views.hpp"

#include <cmath>

#include "analyses/twosample/views/largest_contrast.hpp"
#include "analyses/twosample/views/rank_products.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::twosample {
namespace {

/// One column that is large for the units which lie far from the others of their stratum.
SourcePointer remoteness(const std::vector<double>& in_stratum) {
  Matrix column(std::ssize(in_stratum), 1);
  // Rounding errors follow a row's place, and so its group. They must not be all that is left.
  const auto [least, most] = std::ranges::minmax(in_stratum);
  const bool varies = most - least > 1e-11 * std::abs(most);
  for (Index i = 0; i < column.rows(); ++i) column(i, 0) = varies ? -in_stratum[i] / (most - least) : 0.0;
  return matrix_source(std::move(column));
}

/// The views that are sums over rows.
class RowViews {
 public:
  /// Collective. The kernels must have had their first batch.
  RowViews(const Context& context, const KernelDraws& draws, const SourcePointer& rows,
           const MeasureRequest& request, const Views& views, std::uint64_t seed)
      : request_(request),
        design_(request.bins != nullptr ? request.bins->design : request.design),
        kinds_(views.without({ViewKind::kernel, ViewKind::scales})),
        features_(rows->columns()) {
    const bool keeps = request.labelings.enough_reached > 0;
    for (const ViewKind view : kinds_) {
      if (view == ViewKind::spread) {
        const Communicator holders = request.bins != nullptr ? Communicator() : draws.found.back().held.comm;
        contrasts_.emplace_back(design_, remoteness(holders.concatenate(draws.in_stratum)), nullptr, keeps);
      } else {
        contrasts_.emplace_back(
            request.design,
            view == ViewKind::pairs ? rank_products(context, rows, request.design, seed) : rows, request.bins,
            keeps);
      }
    }
  }

  /// Collective.
  void add_draws(const Context& context, Range numbers, std::vector<NullDraws>& all) {
    if (contrasts_.empty()) return;
    constexpr Index labelings_in_round = Index{1} << 17;
    all.resize(all.size() + contrasts_.size());
    for (const Range run : runs_of(numbers, labelings_in_round)) {
      if (run.begin > numbers.begin) end_round(context);
      const PickedUnits picked(context.threads, request_.labelings, design_.units(), run);
      auto draws = all.end() - std::ssize(contrasts_);
      for (LargestContrast& contrast : contrasts_) {
        const NullDraws more = contrast.score(context, picked.view());
        draws->tolerance = more.tolerance;
        std::ranges::copy(more.statistics, std::back_inserter(draws++->statistics));
      }
    }
  }

  void add_results(std::optional<double> bandwidth, std::vector<ViewResult>& results) const {
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      const auto& [column, sum] = contrasts_[i].leader();
      ViewResult& result = results.emplace_back(ViewResult{.view = kinds_[i], .larger_in_x = sum > 0});
      if (result.view == ViewKind::spread) result.bandwidth = bandwidth;
      if (result.view == ViewKind::features) result.feature = column;
      if (result.view == ViewKind::pairs) {
        const auto [a, b] = features_of_product(column, features_);
        result.feature = a;
        result.partner = b;
      }
    }
  }

 private:
  const MeasureRequest& request_;
  const Design& design_;
  Views kinds_;
  Index features_;
  std::vector<LargestContrast> contrasts_;
};

/// A narrower kernel sees nearly any strong difference a little better than the view that describes it. So a
/// scale leads only if no other view has half of its evidence. A shift of position would show in some
/// feature.
void put_plainest_first(std::vector<ViewResult>& views) {
  if (views.empty() || views.front().view != ViewKind::scales) return;
  const bool means_agree = std::ranges::any_of(
      views, [](const ViewResult& view) { return view.view == ViewKind::features && view.z < 0.0; });
  const auto plainer = std::ranges::find_if(views, [&](const ViewResult& view) {
    return view.view != ViewKind::scales && !(view.view == ViewKind::kernel && means_agree) &&
           view.p_value <= views.front().p_value && 2.0 * view.z.value_or(0.0) >= views.front().z;
  });
  if (plainer != views.end()) std::rotate(views.begin(), plainer, plainer + 1);
}

}  // namespace

std::vector<ViewResult> ranked_views(std::vector<ViewResult> views, std::span<const Tally> tallies,
                                     const Combination& combination) {
  std::vector<Index> order;
  for (Index k = 0; k < std::ssize(views); ++k) {
    views[k].z = tallies[k].z();
    views[k].p_value = tallies[k].p_value();
    if (combination.weights[k] > 0.0) order.push_back(k);
  }
  std::ranges::stable_sort(order, {}, [&](Index k) {
    return std::pair(views[k].p_value, -combination.rarities[k].deviate(tallies[k].observed_statistic()));
  });
  views = items_at(views, order);
  put_plainest_first(views);
  return views;
}

std::vector<Measurement> measure_views(const Context& context, KernelDraws& draws, const SourcePointer& rows,
                                       const MeasureRequest& request, const Views& views, Index scales,
                                       std::uint64_t seed) {
  // The kernel stands in where it was asked to leave the test to scales, and there are none.
  const bool has_kernel = views.has(ViewKind::kernel) || (views.back() == ViewKind::scales && scales == 0);
  Combination combination{{has_kernel ? view_weight(ViewKind::kernel) : 0.0}};
  combination.weights.insert(combination.weights.end(), scales, view_weight(ViewKind::scales));
  for (const ViewKind view : views.without({ViewKind::kernel, ViewKind::scales}))
    combination.weights.push_back(view_weight(view));

  std::optional<RowViews> row_views;
  const BatchStatistic statistics{[&](const Context& team, Range numbers) {
    std::vector<NullDraws> all = draws.score(team, numbers);
    if (numbers.begin == 0) row_views.emplace(team, draws, rows, request, views, seed);
    row_views.value().add_draws(team, numbers, all);
    return all;
  }};
  std::vector<NullDraws> all =
      draw_null(context, request.labelings, combined(statistics, request.labelings, combination));

  Measurement& tested = draws.found.back();
  const std::optional<double> bandwidth = tested.estimate.kernel.bandwidth;
  std::vector<ViewResult> results{{ViewKind::kernel, bandwidth}};
  for (int scale = 1; scale <= scales; ++scale)
    results.push_back({ViewKind::scales, std::ldexp(bandwidth.value_or(1.0), -scale)});
  row_views.value().add_results(bandwidth, results);
  std::vector<Tally> tallies;
  for (const NullDraws& view : std::span(all).subspan(1))
    tallies.push_back(view.tally({std::ssize(view.statistics)}));
  tested.views = ranked_views(std::move(results), tallies, combination);
  tested.scores = std::move(all[0]);
  tested.draws = std::move(all[1]);
  return std::move(draws.found);
}

Index views_bytes(const Context& context, const SourceShape& rows, const Views& views, Index units,
                  Index labelings) {
  if (views.without({ViewKind::kernel, ViewKind::scales}).empty() || labelings == 0) return 0;
  const bool has_pairs = views.has(ViewKind::pairs) && rows.columns <= most_paired_features;
  return LargestContrast::least_bytes(context.comm.max(context.threads), units, labelings) +
         (2 * units + 12 * labelings) * Index{sizeof(double)} +
         (has_pairs ? rank_products_bytes(rows.rows, rows.columns) : 0);
}

}  // namespace mmdkit::twosample
