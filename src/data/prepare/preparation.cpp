#include "data/prepare/preparation.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly/alignment.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/components/components.hpp"
#include "data/prepare/transforms.hpp"
#include "data/prepare/value_warnings.hpp"
#include "data/sources/sparse_rows.hpp"
#include "data/sources/views.hpp"

namespace mmdkit {
namespace {

/// In a profile with gaps in more features than this, their marks would drown the values.
constexpr Index most_marked_features = 200;

class Preparer {
 public:
  Preparer(const Context& context, Pool& pool, std::uint64_t seed)
      : context_(context), pool_(pool), seed_(seed) {}

  /// A sum of the rows' hashes, so that no order or division of the rows changes it.
  std::vector<std::uint64_t> survey(bool hashes_zeros) {
    // The rows of thousands of groups lie mixed in their file, which is read many times faster in its own
    // order.
    if (!has_few_groups()) pool_.sort_by_input();
    const std::size_t inputs = pool_.inputs.size();
    // The spare sums keep the threads off each other's cache lines.
    std::vector by_thread(context_.threads, std::vector<std::uint64_t>(inputs + 8));
    measure([&](const StoredRow& row, int thread) {
      const Pool::Origin from = pool_.origin(row.number);
      by_thread[thread][from.input] +=
          row.checksum(hashes_zeros) * (2 * static_cast<std::uint64_t>(from.row) + 1);
    });
    const auto sum_of = [&](const auto& parts) {
      std::vector<std::uint64_t> sums(inputs);
      for (const auto& part : parts) std::ranges::transform(sums, part, sums.begin(), std::plus());
      return sums;
    };
    return sum_of(context_.comm.all_gather(sum_of(by_thread)));
  }

  void settle_gaps(Missing policy, bool marks_gaps) {
    if (moments_.finite) return;
    pool_.sort_by_group();
    const Gaps gaps = find_gaps(context_, *pool_.values);
    if (const std::optional<EntryPlace> place = gaps.first_infinite) {
      throw input_error("{} is infinite; correct it, or make it missing with --na inf or --na=-inf",
                        pool_.place(place->row, place->column));
    }
    if (const std::optional<EntryPlace> place = gaps.first_missing) {
      constexpr std::string_view zero_advice =
          "the values seem to be counts, with many blanks and no 0, so if a blank stands for none, give "
          "--missing zero";
      const bool may_be_zeros = blanks_may_be_zeros(gaps, pool_.rows());
      if (policy == Missing::error) {
        throw input_error("{} is missing (empty, NA or NaN; {} in all); {}",
                          pool_.place(place->row, place->column), count_of(gaps.missing_cells(), "cell"),
                          may_be_zeros
                              ? zero_advice
                              : "fill it in, or choose --missing drop-features, drop-samples, mean or zero");
      }
      if (policy == Missing::mean && may_be_zeros)
        context_.log->warn(fmt::format("{}: {}", pool_.name(), zero_advice));
      if (policy == Missing::zero) pool_.values = fill_with_zeros(context_, pool_.values);
      if (policy == Missing::drop_samples) drop_samples(gaps);
      if (policy == Missing::drop_features) drop_features(gaps, 1, "with missing cells");
      if (policy == Missing::mean) impute(gaps, marks_gaps);
      measure();
    }
    if (!moments_.finite) throw overflow_error();
  }

  void apply_floor(double floor) {
    take_step(raise_to_floor(context_, floor));
    measure();
    if (!moments_.finite) throw overflow_error();
  }

  /// A logarithm needs no moments and leaves a fault where it is, so it shares the pass of the step before.
  /// If features are chosen next, a copy of sparse rows waits for that, since it would mostly hold the
  /// others.
  void apply(std::span<const Transform> transforms, bool selection_follows = false) {
    for (auto first = transforms.begin(), end = first; first != transforms.end(); first = end) {
      end = std::find_if_not(first + 1, transforms.end(), is_logarithm);
      apply_in_one_pass({first, end}, selection_follows);
    }
  }

  /// Where variances are equal, the earlier feature is kept.
  void keep_top_variance(Index count) {
    const std::vector<double>& variances = moments_.pooled.variances;
    if (count >= std::ssize(variances)) return;
    std::vector<Index> order = indices({0, std::ssize(variances)});
    std::ranges::stable_sort(order, std::greater(), [&](Index j) { return variances[j]; });
    std::vector<bool> kept(variances.size());
    for (Index k = 0; k < count; ++k) kept[order[k]] = true;
    pool_.keep_features(kept, "not in --top-variance");
    follow_selection(kept);
  }

  void keep_subset(const std::string& file, std::span<const std::string> names) {
    follow_selection(keep_listed_features(*context_.log, pool_, file, names, "subset"));
  }

  void warn() const { warn_about_values(context_, pool_, moments_); }

  /// Adds the marks of the cells that were filled. A mark is as large as the features' typical deviation, so
  /// that a kernel sees it among unscaled ones. Further rows have no missing cells.
  void append_gap_marks() {
    if (!with_gaps_) return;
    const std::vector<double>& variances = moments_.pooled.variances;
    const double typical = std::sqrt(total(variances) / static_cast<double>(variances.size()));
    const auto mark = [size = typical > 0.0 ? typical : 1.0](std::span<double> entries, Index /*first*/) {
      for (double& entry : entries) entry = std::isnan(entry) ? size : 0.0;
    };
    pool_.append_features(map_entries(with_gaps_, context_.threads, mark), gap_names_);
    pool_.recipe.steps.emplace_back([count = std::ssize(gap_names_)](const SourcePointer& source) {
      const auto write_zeros = [](RowList, Range, MutableMatrixView out) {
        for (Index i = 0; i < out.rows; ++i) std::ranges::fill(out.row(i), 0.0);
      };
      return join_columns({source, make_source({source->rows(), count}, write_zeros)});
    });
  }

  /// It leaves the moments behind.
  void take_components(Index wanted) {
    const Index width = pool_.values->columns();
    const Index count = std::min({wanted, width, pool_.rows() - 1});
    if (count < 1 || !std::isnormal(total(moments_.pooled.variances))) {
      throw input_error(
          "{}: no feature varies, so there are no principal components; check the file, or leave out --pca",
          pool_.name());
    }
    if (count < wanted) {
      context_.log->warn(fmt::format("--pca is {}, but {} of {} have only {}; all are used",
                                     with_commas(wanted), count_of(pool_.rows(), "sample"),
                                     count_of(width, "feature"), count_of(count, "component")));
    }
    Components components = fit_components(context_, pool_.values, moments_.pooled, count);
    take_step(std::move(components.project));
    pool_.values = keep_if_small(context_, pool_.values);
    pool_.name_components(components.variance_fraction);
    context_.log->note(fmt::format("--pca keeps {:.1f}% of the variance of {}",
                                   100.0 * components.variance_fraction, count_of(width, "feature")));
  }

 private:
  void apply_in_one_pass(std::span<const Transform> transforms, bool selection_follows) {
    // Thinning draws by the number of a row among the groups.
    if (transforms.front() == Transform::thin) pool_.sort_by_group();
    std::vector<SourcePointer> stages{pool_.values};
    for (const Transform transform : transforms) {
      take_step(fit_transform(context_, pool_.values, transform, moments_.pooled, seed_));
      stages.push_back(pool_.values);
    }
    if (!selection_follows || !is_sparse(*pool_.values)) pool_.values = keep_if_small(context_, pool_.values);
    measure();
    if (moments_.finite) return;
    for (std::size_t k = 0; k < transforms.size(); ++k) {
      const std::optional<EntryPlace> place = find_gaps(context_, *stages[k + 1]).first();
      if (!place) continue;
      const double value = fetch_row(context_.comm, *stages[k], place->row)[place->column];
      throw input_error("{} is {:g}, but {}", pool_.place(place->row, place->column), value,
                        domain_advice(transforms[k], value));
    }
    throw overflow_error();
  }

  /// Brings the recipe and the moments up to date, after the pool has kept these features.
  void follow_selection(const std::vector<bool>& kept) {
    std::vector<Index> columns = indices({0, std::ssize(kept)});
    std::erase_if(columns, [&](Index j) { return !kept[j]; });
    pool_.recipe.steps.emplace_back(
        [columns](const SourcePointer& source) { return select_columns(source, columns); });
    pool_.values = keep_if_small(context_, pool_.values);
    if (has_few_groups() && moments_.parts.size() != pool_.groups.levels.size()) return measure();
    const auto select = [&](Moments& moments) {
      moments = {moments.rows, items_at(moments.means, columns), items_at(moments.variances, columns)};
    };
    select(moments_.pooled);
    std::ranges::for_each(moments_.parts, select);
  }

  void take_step(SourceMap step) {
    pool_.values = step(pool_.values);
    pool_.recipe.steps.push_back(std::move(step));
  }

  /// Whether the groups are few enough to keep the moments of each.
  [[nodiscard]] bool has_few_groups() const {
    const Index groups = std::ssize(pool_.groups.levels);
    return groups <= 2 || groups * pool_.values->columns() <= 200'000;
  }

  void measure(const ThreadVisitor& also = {}) {
    std::vector<Range> parts{{0, pool_.rows()}};
    if (has_few_groups()) {
      pool_.sort_by_group();
      parts.resize(pool_.groups.levels.size());
      for (Index level = 0; level < std::ssize(parts); ++level) parts[level] = pool_.groups.rows_of(level);
    }
    moments_ = measure_moments(context_, *pool_.values, parts, also);
  }

  static std::string domain_advice(Transform transform, double value) {
    if (transform == Transform::log2 || transform == Transform::clr)
      return fmt::format("{} needs values above 0; raise small ones with --floor, such as --floor 1",
                         transform_names[transform]);
    if (transform == Transform::thin)
      return "thin needs raw counts, which are whole and never negative; give those";
    if (transform == Transform::log1p) return "log1p needs values above -1; raise small ones with --floor 0";
    return fmt::format("{} needs {}", transform_names[transform],
                       value < 0.0 ? "counts, which are never negative; give the counts, or --floor 0"
                                   : "a sample whose counts are not all 0; leave this sample out");
  }

  [[nodiscard]] Error overflow_error() const {
    const auto is_broken = [](double variance) {
      return !(variance < std::numeric_limits<double>::infinity());
    };
    const std::vector<double>& variances = moments_.pooled.variances;
    return input_error(
        "{}: feature \"{}\" has values so large that their squares overflow; rescale it, or list a code "
        "for missing values under --na",
        pool_.name(),
        name_at(pool_.features(), std::ranges::find_if(variances, is_broken) - variances.begin()));
  }

  void drop_samples(const Gaps& gaps) {
    if (std::ssize(gaps.rows_with_missing) == pool_.rows()) {
      throw input_error("{}: every sample has a missing cell; choose --missing drop-features or mean",
                        pool_.name());
    }
    std::vector<bool> kept(pool_.rows(), true);
    for (const Index row : gaps.rows_with_missing) kept[row] = false;
    const std::vector<std::string> dropped = pool_.keep_rows(kept, missing_cells_reason);
    context_.log->warn(fmt::format("left out {} with missing cells: {}",
                                   count_of(std::ssize(dropped), "sample"), quoted_list(dropped)));
  }

  /// Drops the features with at least `too_many` missing cells, and returns the positions of the others.
  std::vector<Index> drop_features(const Gaps& gaps, Index too_many, std::string_view which) {
    std::vector<bool> kept;
    std::vector<Index> positions;
    for (const Index missing : gaps.missing_by_column) {
      if (missing < too_many) positions.push_back(std::ssize(kept));
      kept.push_back(missing < too_many);
    }
    if (positions.empty()) {
      throw input_error(
          "{}: only features {} are left; check the file, or choose another way under --missing",
          pool_.name(), which);
    }
    const std::vector<std::string> dropped = pool_.keep_features(kept, missing_cells_reason);
    if (!dropped.empty()) {
      context_.log->warn(fmt::format("left out {} {}: {}", count_of(std::ssize(dropped), "feature"), which,
                                     quoted_list(dropped)));
    }
    return positions;
  }

  void impute(const Gaps& gaps, bool marks_gaps) {
    const std::vector<Index> kept = drop_features(gaps, pool_.rows(), "without any value");
    const std::vector<Index> missing = items_at(gaps.missing_by_column, kept);
    const Index cells = std::reduce(missing.begin(), missing.end());
    if (cells == 0) return;
    std::vector<Index> columns = indices({0, std::ssize(missing)});
    std::erase_if(columns, [&](Index j) { return missing[j] == 0; });
    if (marks_gaps && std::ssize(columns) <= most_marked_features) {
      with_gaps_ = select_columns(pool_.values, columns);
      for (const Index j : columns) gap_names_.push_back(name_at(pool_.features(), j) + " is missing");
    }
    pool_.values = fill_with_means(context_, pool_.values, items_at(gaps.largest, kept), missing);
    context_.log->warn(fmt::format("filled {} with the feature's mean", count_of(cells, "missing cell")));
  }

  const Context& context_;
  Pool& pool_;
  std::uint64_t seed_;
  /// The moments are always those of the pool's present values.
  PartedMoments moments_;
  /// The features whose missing cells are to be marked, before they were filled, and the marks' names.
  SourcePointer with_gaps_;
  std::vector<std::string> gap_names_;
};

}  // namespace

std::vector<std::uint64_t> prepare_values(const Context& context, Pool& pool, const CohortRequest& request,
                                          std::span<const std::string> subset) {
  const Preparation& preparation = request.preparation;
  Preparer preparer(context, pool, request.seed);
  std::vector<std::uint64_t> checksums = preparer.survey(request.hashes_zeros);
  preparer.settle_gaps(preparation.missing, preparation.marks_gaps && request.chooses() &&
                                                request.distance == Distance::euclidean);
  pool.recipe = {pool.values->columns()};
  if (!request.points_file.empty()) pool.recipe.features = pool.features();
  if (preparation.floor) preparer.apply_floor(*preparation.floor);
  // A closing zscore makes all variances equal, so it waits until features are chosen by them.
  const std::span<const Transform> transforms = preparation.transforms;
  const bool closing_zscore = !transforms.empty() && (transforms.back() == Transform::zscore ||
                                                      transforms.back() == Transform::zscore_numbers);
  const bool selects =
      !subset.empty() || (preparation.top_variance && *preparation.top_variance < pool.values->columns());
  preparer.apply(transforms.first(transforms.size() - (closing_zscore ? 1 : 0)), selects);
  if (!subset.empty()) preparer.keep_subset(request.subset_file, subset);
  if (preparation.top_variance) preparer.keep_top_variance(*preparation.top_variance);
  if (closing_zscore) preparer.apply(transforms.last(1));
  if (!pool.is_gram) preparer.warn();
  if (preparation.pca) preparer.take_components(*preparation.pca);
  pool.sort_by_group();
  preparer.append_gap_marks();
  return checksums;
}

}  // namespace mmdkit
