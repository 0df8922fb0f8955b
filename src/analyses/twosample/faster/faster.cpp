#include "analyses/twosample/faster/faster.hpp"

#include "analyses/twosample/test_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/landmarks/landmarks.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index max_bins = 1024;
/// With subjects, every rank holds the mean features of each unit.
constexpr Index max_landmark_units = 20'000;

std::string_view option_name(const PermutationOptions& options) {
  return options.bins > 0 ? "--bins" : "--landmarks";
}

/// Both tests pick rows and compute their pairs.
void check_kernel(const PermutationOptions& options, const Kernel& kernel) {
  if (is_given(kernel.geometry()))
    throw usage_error("{} needs the rows themselves; leave it out for a precomputed kernel or distance",
                      option_name(options));
  if (options.landmarks > 0) require_feature_space(kernel, "--landmarks");
}

std::optional<Design> design_of_bins(const Design& design, const PermutationOptions& options) {
  if (const auto obstacle = faster_test_obstacle(design, options)) throw usage_error("{}", *obstacle);
  if (options.bins == 0) return {};
  const Bins bins(design, options.bins);
  return Design(bins.in_x, bins.in_y);
}

}  // namespace

void validate_permutation_test(const PermutationOptions& options) {
  validate_landmarks(options.landmarks);
  if (options.bins != 0 && (options.bins < 2 || options.bins > max_bins))
    throw usage_error("--bins is {}; give a number from 2 to {}, such as 64", options.bins,
                      with_commas(max_bins));
  if (options.landmarks > 0 && options.bins > 0)
    throw usage_error("--bins and --landmarks are two different faster tests; keep one");
  if (options.landmarks > 0 && options.precision == Precision::float32)
    throw usage_error(
        "landmarks need double precision; leave out --precision single, or use fewer --landmarks for speed");
  validate(options);
}

void check_faster_test(const TestOptions& options) {
  if (!is_faster_test(options)) return;
  const Estimator estimator = estimator_of(options);
  if (!uses_kernel(options.method) || null_of(options) != Null::permutation ||
      estimator == Estimator::paired || estimator == Estimator::linear) {
    throw usage_error(
        "{} speeds up the permutation test of the unbiased or biased MMD^2; leave it out, or leave out "
        "--method, --estimator and --null",
        option_name(options));
  }
  check_kernel(options, kernel_of(options.kernel));
}

std::optional<std::string> faster_test_obstacle(const Design& design, const PermutationOptions& options) {
  if (options.landmarks > 0 && design.has_subjects() && design.units() > max_landmark_units) {
    return fmt::format(
        "--landmarks takes at most {} subjects, counted once for each group, and there are {}; leave it out",
        with_commas(max_landmark_units), with_commas(design.units()));
  }
  if (options.bins == 0) return {};
  if (design.has_strata() || design.has_subjects())
    return "--bins takes all rows as independent; use --landmarks, which honours --strata and --subject";
  if (options.bins > design.rows())
    return fmt::format("--bins is {}, and there are only {}; leave it out", options.bins,
                       count_of(design.rows(), "row"));
  const Index smaller = std::min(design.m(), design.rows() - design.m());
  if (const Index size = design.rows() / options.bins; smaller < size) {
    return fmt::format("a sample of {} does not fill one bin of {}; give more --bins, or use --landmarks",
                       count_of(smaller, "row"), with_commas(size));
  }
  return {};
}

TestLabelings::TestLabelings(const Design& design, const PermutationOptions& options, Index permutations,
                             Index stop_after)
    : bins_(design_of_bins(design, options)),
      labelings_(bins_ ? *bins_ : design, permutations, options.seed, stop_after) {}

std::vector<Measurement> measure_faster(const Context& context, const SourcePointer& rows,
                                        const MeasureRequest& request, std::span<const PassKernel> kernels,
                                        const PermutationOptions& options) {
  for (const PassKernel& entry : kernels) check_kernel(options, entry.kernel);
  return (options.bins > 0 ? measure_in_bins : measure_on_landmarks)(context, rows, request, kernels,
                                                                     options);
}

}  // namespace mmdkit::twosample
