#include "analyses/twosample/test_choice.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_tree_rows = 20'000;
constexpr Index max_neighbour_rows = 5'000;
constexpr Index max_hotelling_rank = 2'000;
constexpr Index max_partition_features = 30;
constexpr Index max_classical_rows = 100'000'000;

bool is_bound(Null null) { return null == Null::hoeffding || null == Null::mcdiarmid; }
bool needs_biased(Null null) { return null == Null::mcdiarmid || null == Null::gamma; }

void check_other_method(const TestOptions& options) {
  const std::string_view name = method_names[options.method];
  if (null_of(options) != Null::permutation ||
      estimator_of(options) != estimator_of({.method = options.method})) {
    throw usage_error(
        "--method {} has a statistic of its own, tested by permutations; leave out --estimator and --null, "
        "or use --method mmd",
        name);
  }
  if (options.kernel.distance != Distance::euclidean)
    throw usage_error(
        "--method {} is defined on the rows as they are; leave out --distance, or use --method mmd", name);
  if (options.method == Method::parzen && options.kernel.kind != KernelKind::gaussian) {
    throw usage_error(
        "--method parzen uses Gaussian windows; for the {} kernel use --method mmd --estimator biased",
        kernel_names[options.kernel.kind]);
  }
  if (!uses_kernel(options.method) &&
      (options.kernel.kind != KernelKind::gaussian || options.kernel.bandwidth)) {
    throw usage_error(
        "--method {} works on the rows and has no kernel; leave out --kernel and --bandwidth, or use "
        "--method mmd",
        name);
  }
}

void check_faster_test(const TestOptions& options) {
  if (options.bins <= 0 && options.landmarks == 0) return;
  const char* option = options.bins > 0 ? "--bins" : "--landmarks";
  const Estimator estimator = estimator_of(options);
  if (!uses_kernel(options.method) || null_of(options) != Null::permutation ||
      estimator == Estimator::paired || estimator == Estimator::linear) {
    throw usage_error(
        "{} speeds up the permutation test of the unbiased or biased MMD^2; leave it out, or leave out "
        "--method, --estimator and --null",
        option);
  }
  const Kernel kernel = kernel_of(options.kernel);
  if (options.landmarks > 0 && !is_given(kernel.geometry())) require_feature_space(kernel, option);
}

void check_size(Method method, Index rows, Index features) {
  const auto limit = [&](Index count, Index most, std::string_view what, std::string_view remedy = "") {
    if (count <= most) return;
    throw usage_error(
        "--method {} takes at most {} {}, and the data have {}; {}use --method mmd, which has no limit",
        method_names[method], with_commas(most), what, with_commas(count), remedy);
  };
  limit(rows, max_classical_rows, "rows");
  if (method == Method::fr_wolf || method == Method::fr_smirnov) limit(rows, max_tree_rows, "rows");
  if (method == Method::hall_tajvidi) limit(rows, max_neighbour_rows, "rows");
  if (method == Method::biau_gyorfi)
    limit(features, max_partition_features, "features", "keep fewer with --top-variance, or ");
  if (method == Method::hotelling && rows > max_hotelling_rank) {
    limit(features, max_hotelling_rank,
          fmt::format("features if there are over {} rows", with_commas(max_hotelling_rank)),
          "keep fewer with --top-variance, or ");
  }
  if (method == Method::ks && features > 1) {
    throw usage_error(
        "--method ks compares one feature, and the data have {}; choose one with --features, use --method "
        "fr-smirnov or mmd for all together, or `mmdkit explain` for each by itself",
        with_commas(features));
  }
}

}  // namespace

Estimator estimator_of(const TestOptions& options) {
  if (options.estimator) return *options.estimator;
  const Null null = options.null.value_or(Null::permutation);
  if (options.method == Method::parzen || needs_biased(null)) return Estimator::biased;
  return null == Null::permutation ? Estimator::unbiased : Estimator::paired;
}

Null null_of(const TestOptions& options) {
  return options.null.value_or(options.estimator == Estimator::linear ? Null::normal : Null::permutation);
}

Views views_of(const TestOptions& options) {
  return asked_views(options, options.kernel,
                     options.method == Method::mmd && null_of(options) == Null::permutation &&
                         estimator_of(options) == Estimator::unbiased);
}

void check_choice(const TestOptions& options) {
  const Null null = null_of(options);
  const Estimator estimator = estimator_of(options);
  if (options.margin &&
      (!uses_kernel(options.method) || estimator == Estimator::paired || estimator == Estimator::linear)) {
    throw usage_error(
        "--margin bounds the share that the default test estimates; leave it out, or leave out --method, "
        "--estimator and --null");
  }
  check_faster_test(options);
  if (options.method != Method::mmd) return check_other_method(options);
  if (null != Null::permutation && needs_biased(null) != (estimator == Estimator::biased)) {
    throw usage_error("--null {} is not made for --estimator {}; use --estimator {}, or --null permutation",
                      null_names[null], estimator_names[estimator],
                      estimator_names[estimator_of({.null = null})]);
  }
  if (is_bound(null) && !traits(options.kernel.kind).is_bounded()) {
    throw usage_error(
        "--null {} needs a kernel whose values lie between 0 and 1, and the {} kernel has no such bound; "
        "use --kernel {}, or --null permutation",
        null_names[null], kernel_names[options.kernel.kind], kernels_where(&KernelTraits::is_bounded));
  }
  if (is_bound(null))
    require_feature_space(kernel_of(options.kernel), fmt::format("--null {}", null_names[null]));
}

void check_choice(const TestOptions& options, const Design& design, Index features) {
  if (!uses_kernel(options.method)) return check_size(options.method, design.rows(), features);
  const Null null = null_of(options);
  const Estimator estimator = estimator_of(options);
  const bool pairs_rows = estimator == Estimator::paired || estimator == Estimator::linear;
  if (null == Null::permutation && !pairs_rows) return;

  const bool by_estimator = pairs_rows && options.estimator;
  const std::string choice = by_estimator ? fmt::format("--estimator {}", estimator_names[estimator])
                                          : fmt::format("--null {}", null_names[null]);
  if (design.has_strata() || design.has_subjects()) {
    throw usage_error(
        "{} takes all rows as independent; leave it out, since the default test honours --strata and "
        "--subject, paired designs included",
        choice);
  }
  const Index n = design.rows() - design.m();
  if (null != Null::gamma && design.m() != n) {
    throw usage_error(
        "{} needs samples of one size, and these have {} and {} rows; use {}, which takes any sizes", choice,
        with_commas(design.m()), with_commas(n),
        by_estimator ? "--estimator unbiased" : "--null permutation or gamma");
  }
  // With fewer, there is no variance.
  const Index least = estimator == Estimator::linear ? 4 : null == Null::normal ? 3 : 2;
  if (n < least) {
    throw usage_error("{} needs at least {} rows a side, and there are {}; leave it out for the default test",
                      choice, least, n);
  }
}

}  // namespace mmdkit::twosample
