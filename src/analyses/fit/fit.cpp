#include "analyses/fit/fit.hpp"

#include <cmath>

#include "analyses/fit/model.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/line/line_median.hpp"
#include "engine/line/line_summary.hpp"
#include "inference/p_value.hpp"
#include "kernel/kernel.hpp"
#include "parallel/tasks.hpp"

namespace mmdkit::fit {
namespace {

constexpr Index max_components = 20;
/// The smallest spread, in bandwidths, that the kernel can measure. A spread changes MMD^2 by its fourth
/// power, so smaller ones are lost in rounding.
constexpr double least_resolved_spread = 0.01;
/// Two minima within this of each other are a tie. Minima are found less exactly than sums.
constexpr double refit_tolerance = 1e-12;

void check_values(const Cohort& cohort, std::span<const double> values, const FitOptions& options,
                  Index parameters) {
  const std::string_view model = model_names[options.model];
  if (std::ssize(values) < parameters + 2) {
    throw input_error(
        "this {} model needs at least {} rows, and there are {}; add rows, or fit fewer parameters", model,
        parameters + 2, values.size());
  }
  if (std::ranges::min(values) == std::ranges::max(values)) {
    throw input_error("every value of \"{}\" is {}, so there is no distribution to fit; check the column",
                      cohort.feature_name(0), values.front());
  }
  if (const double range = std::ranges::max(values) - std::ranges::min(values); range < 1e-290) {
    throw input_error(
        "the values of \"{}\" differ by only {:.2g}, where double precision loses its digits; multiply them "
        "by a constant",
        cohort.feature_name(0), range);
  }
  const bool counts = options.model == ModelKind::poisson;
  if (!counts && options.model != ModelKind::exponential) return;
  const auto impossible = std::ranges::find_if(
      values, [&](double value) { return value < 0.0 || (counts && value != std::floor(value)); });
  if (impossible != values.end()) {
    throw input_error(
        "row \"{}\" of \"{}\" is {}, but the {} model takes {} from 0 up; correct it, or use --model normal, "
        "laplace or mixture",
        cohort.sample_name(impossible - values.begin()), cohort.feature_name(0), *impossible, model,
        counts ? "whole numbers" : "values");
  }
  if (counts && 4 * std::ranges::count_if(values, [](double value) { return value > max_poisson_count; }) >
                    std::ssize(values)) {
    throw input_error(
        "the poisson model takes counts up to about {:g}, apart from outliers; use --model normal for larger "
        "ones",
        max_poisson_count);
  }
}

LineSample prepare(std::vector<double> values, const FitOptions& options) {
  const double sigma =
      options.kernel.bandwidth ? *options.kernel.bandwidth : line_median(values, options.seed);
  sort_numbers(values);
  PointSet points = summarise_sorted(values, interval_width(sigma));
  return {std::move(values), sigma, std::move(points)};
}

/// One sample's fit.
struct Estimated {
  std::vector<double> parameters;
  double mmd2 = 0.0;
  double mmd2_biased = 0.0;
  bool converged = false;

  auto fields() { return MMDKIT_NAMED(parameters, mmd2, mmd2_biased, converged); }
};

Estimated estimate(const Model& model, const LineSample& sample) {
  Minimum found = model.fit(sample);
  const double own_term = gauss_form(sample.points, sample.sigma);
  const double biased = own_term + found.value;
  return {std::move(found.point), biased - (1.0 - own_term) / static_cast<double>(sample.sorted.size() - 1),
          std::max(biased, 0.0), found.converged};
}

std::vector<FittedParameter> name_parameters(const Model& model, const Estimated& observed,
                                             const std::vector<Estimated>& refits) {
  std::vector<FittedParameter> named;
  for (const std::string_view name : model.names()) named.push_back({std::string(name)});
  const auto count = static_cast<double>(refits.size());
  for (std::size_t i = 0; i < observed.parameters.size(); ++i) {
    FittedParameter& parameter = named[i % named.size()];
    parameter.values.push_back(observed.parameters[i]);
    if (refits.size() < 2) continue;
    double mean = 0.0;
    for (const Estimated& refit : refits) mean += (refit.parameters[i] - observed.parameters[i]) / count;
    double length = 0.0;
    for (const Estimated& refit : refits)
      length = std::hypot(length, refit.parameters[i] - observed.parameters[i] - mean);
    parameter.standard_errors.push_back(length / std::sqrt(count - 1.0));
  }
  return named;
}

void test_fit(const Context& context, const std::vector<Estimated>& refits, FitResult& result) {
  NullDraws draws{{result.mmd2_biased}, refit_tolerance};
  for (const Estimated& refit : refits) draws.statistics.push_back(refit.mmd2_biased);
  conclude(DrawPlan::random(std::ssize(refits)), draws, *context.log, result, "misfit");
}

FitPicture picture_of(const Model& model, std::span<const double> parameters, const LineSample& sample,
                      bool counts) {
  constexpr Index curve_steps = 200;
  const std::vector<double>& sorted = sample.sorted;
  const auto rows = static_cast<double>(sorted.size());
  const double lower = sorted[sorted.size() / 4];
  const double upper = sorted[sorted.size() * 3 / 4];
  const double reach = upper > lower ? 4.0 * (upper - lower) : HUGE_VAL;
  const auto first = std::ranges::lower_bound(sorted, lower - reach);
  const auto end = std::ranges::upper_bound(sorted, upper + reach);
  // Narrower bars would leave gaps between whole numbers, and stand far above the model's curve.
  const bool are_whole = std::all_of(first, end, [](double x) { return x == std::floor(x); });
  const double low = *first - (are_whole ? 0.5 : 0.0);
  const double span = *(end - 1) + (are_whole ? 0.5 : 0.0) - low;
  double width = span / std::clamp(std::round(std::sqrt(rows)), 5.0, 60.0);
  if (are_whole) width = std::ceil(width);
  const auto bins = static_cast<Index>(std::ceil(span / width - 1e-9));

  FitPicture picture{.heights = std::vector<double>(bins),
                     .rows_outside = std::ssize(sorted) - (end - first)};
  for (Index edge = 0; edge <= bins; ++edge) picture.edges.push_back(low + static_cast<double>(edge) * width);
  for (auto value = first; value != end; ++value)
    picture.heights[std::min(bins - 1, static_cast<Index>((*value - low) / width))] += 1.0 / (rows * width);
  for (Index step = 0; step <= curve_steps; ++step) {
    const double position = std::lerp(*first, *(end - 1), static_cast<double>(step) / curve_steps);
    picture.positions.push_back(counts ? std::round(position) : position);
  }
  picture.positions.erase(std::unique(picture.positions.begin(), picture.positions.end()),
                          picture.positions.end());
  for (const double position : picture.positions)
    picture.densities.push_back(model.density(parameters, position));
  return picture;
}

Index line_sample_bytes(Index rows) { return 3 * rows * Index{sizeof(double)}; }

}  // namespace

void validate(const FitOptions& options) {
  validate(static_cast<const PermutationOptions&>(options));
  validate(options.kernel);
  if (options.kernel.kind != KernelKind::gaussian) {
    throw usage_error(
        "fit needs the gaussian kernel, for which the models have closed forms; leave out --kernel");
  }
  if (options.components < 1 || options.components > max_components) {
    throw usage_error("--components is {}; give a number from 1 to {}", options.components, max_components);
  }
}

FitResult fit_model(const Context& context, const Cohort& cohort, const FitOptions& options) {
  validate(options);
  if (cohort.values->columns() != 1) {
    throw usage_error("fit takes one feature, and the data have {}; choose one, as with --column \"{}\"",
                      with_commas(cohort.values->columns()), cohort.feature_name(0));
  }
  const Index rows = cohort.rows();
  const Context rest = context.holding(cohort.values->held_bytes() + line_sample_bytes(rows));
  const Matrix column = fetch_rows(context.comm, *cohort.values, indices({0, rows}));
  const std::unique_ptr<Model> model = make_model(options);
  check_values(cohort, column.values(), options,
               options.model == ModelKind::mixture ? 3 * options.components - 1 : std::ssize(model->names()));
  const LineSample sample = prepare({column.values().begin(), column.values().end()}, options);
  const Estimated observed = estimate(*model, sample);

  const auto refit = [&](Index number, const Context& /*alone*/) {
    Stream random(options.seed, "bootstrap", number);
    std::vector<double> values(rows);
    model->draw(observed.parameters, random, values);
    return estimate(*model, prepare(std::move(values), options));
  };
  const auto refits = distribute_tasks<Estimated>(rest,
                                                  {.key = "bootstrap draws",
                                                   .count = options.permutations,
                                                   .thread_bytes = line_sample_bytes(rows),
                                                   .are_alike = true},
                                                  refit);
  FitResult result{{.alpha = options.alpha},
                   rows,
                   kernel_of(options.kernel, sample.sigma).describe(),
                   name_parameters(*model, observed, refits),
                   observed.mmd2,
                   observed.mmd2_biased,
                   observed.converged};
  test_fit(context, refits, result);
  if (!observed.converged)
    context.log->warn("the fit stopped short of a minimum; try fewer components, or another bandwidth");
  if (model->least_spread(observed.parameters) < least_resolved_spread * sample.sigma) {
    context.log->warn(
        "a fitted spread is under a hundredth of the bandwidth, and too small for the kernel to measure; "
        "give a smaller --bandwidth, or fit fewer components");
  }
  result.picture = picture_of(*model, observed.parameters, sample, options.model == ModelKind::poisson);
  return result;
}

MemoryPlan fit_memory(const Cohort& cohort, const FitOptions& options) {
  const Index result_bytes = options.permutations * (256 + 72 * options.components);
  return {.input_bytes = cohort.values->held_bytes(),
          .work_bytes = 2 * line_sample_bytes(cohort.rows()) + result_bytes,
          .remedy = "use fewer rows"};
}

}  // namespace mmdkit::fit
