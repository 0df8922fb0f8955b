#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "commands/fit/output.hpp"

namespace mmdkit {
namespace {

double error_of(const FittedParameter& parameter, std::size_t component) {
  return parameter.standard_errors.empty() ? not_a_number : parameter.standard_errors[component];
}

std::string fit_verdict(const FitResult& result) {
  if (!result.p_value) return "The fit was not tested, since --permutations is 0.\n";
  return fmt::format("{} at level {}: p = {:.3g}, {}.\n",
                     result.reject.value_or(false) ? "The model does not fit" : "No misfit detected",
                     result.alpha, *result.p_value, basis_text(result, "bootstrap draw"));
}

}  // namespace

std::string estimate_text(double value, double error) {
  const double digits = error > 0.0 ? std::log10(std::abs(value) / error) + 2.5 : 6.0;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits, 3.0, 15.0)));
}

Report fit_report(const Cohort& cohort, const FitOptions& options, const FitResult& result) {
  const bool mixture = options.model == ModelKind::mixture;
  Table table{"parameters", {"parameter", "component", "estimate", "standard_error"}};
  std::vector<std::vector<std::string>> shown{{"parameter", "estimate", "standard error"}};
  Record estimates;
  Record errors;
  for (const FittedParameter& parameter : result.parameters) {
    estimates.set(parameter.name, mixture ? Value(parameter.values) : Value(parameter.values.front()));
    errors.set(parameter.name, mixture ? Value(parameter.standard_errors) : Value(error_of(parameter, 0)));
    for (std::size_t k = 0; k < parameter.values.size(); ++k) {
      const double error = error_of(parameter, k);
      table.add_row({parameter.name, k + 1, parameter.values[k], error});
      shown.push_back({mixture ? fmt::format("{} {}", parameter.name, k + 1) : parameter.name,
                       estimate_text(parameter.values[k], error), number_text(error)});
    }
  }

  Report report{.tables = {table}};
  report.summary =
      fmt::format("The {} model for \"{}\" ({})\n\n", model_names[options.model], cohort.feature_name(0),
                  count_of(result.rows, "row")) +
      aligned_text(shown) +
      fmt::format("\nDifference between the rows and the model: MMD^2 = {}.\n", number_text(result.mmd2)) +
      fit_verdict(result) + '\n' + kernel_line(result.kernel, !options.kernel.bandwidth);
  report.fields = {{"model", model_names[options.model]},
                   {"feature", cohort.feature_name(0)},
                   {"m", result.rows},
                   {"kernel", kernel_record(result.kernel)},
                   {"parameters", estimates},
                   {"standard_errors", result.permutations > 1 ? Value(errors) : Value()},
                   {"mmd2", result.mmd2},
                   {"mmd2_biased", result.mmd2_biased},
                   {"statistic", result.mmd2_biased},
                   {"converged", result.converged},
                   {"threshold", result.threshold}};
  report.fields.set_all(verdict_fields(result));
  if (result.p_value)
    report.arrays.push_back({"null", {std::ssize(result.null_statistics)}, result.null_statistics});
  return report;
}

}  // namespace mmdkit
