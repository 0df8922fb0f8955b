#include "commands/common/margin_wording.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "commands/common/wording.hpp"

namespace mmdkit {
namespace {

/// Rounded up to two digits.
Index units_needed(double times, Index units) {
  const double needed = times * static_cast<double>(units);
  const double step = std::pow(10.0, std::max(0.0, std::floor(std::log10(needed)) - 1.0));
  return std::llround(step * std::ceil(needed / step));
}

std::string verdict_sentence(const Equivalence& verdict, const SampleSizes& sizes, double alpha, bool swept) {
  const std::string margin = percent_text(verdict.margin);
  const std::string sure =
      fmt::format("with {} confidence the groups account for", percent_text(1.0 - alpha));
  const std::string upper = bound_text(verdict.upper, verdict.margin);
  if (verdict.is_under()) {
    return fmt::format("The difference is shown to be under the margin of {}: {} at most {}{}.", margin, sure,
                       upper, swept ? ", under every kernel tried" : "");
  }
  const char* some = swept ? " under some kernel" : "";
  if (verdict.is_over()) {
    return fmt::format("The difference is shown to be over the margin of {}: {} at least {}{}.", margin, sure,
                       bound_text(verdict.lower, verdict.margin), some);
  }
  if (verdict.too_narrow)
    return fmt::format("The data cannot tell whether the difference is under the margin of {}: {}.", margin,
                       narrow_kernel_remark);
  const Index units = sizes.m_units + sizes.n_units;
  return fmt::format(
      "The data cannot tell whether the difference is under the margin of {}: the groups may account for as "
      "much as {}{}. {}",
      margin, upper, some,
      verdict.times_needed ? fmt::format("If the estimate is right, {} would probably settle it.",
                                         needed_text(*verdict.times_needed, units,
                                                     units < sizes.m + sizes.n ? "subject" : "sample"))
                           : "No sample size that would settle it can be named.");
}

}  // namespace

std::string bound_text(double bound, double margin) {
  const std::string text = share_text(std::max(bound, 0.0));
  return text == share_text(margin) ? fmt::format("{:.5g}%", 100.0 * bound) : text;
}

std::string needed_text(double times, Index units, std::string_view noun) {
  return fmt::format("about {} in all", count_of(units_needed(times, units), noun));
}

std::string approximate_share_remark(const PermutationOptions& options) {
  return options.landmarks > 0
             ? " That holds for the kernel on landmarks; the exact share may be larger or smaller."
             : "";
}

std::string margin_sentence(const std::optional<Equivalence>& verdict, const SampleSizes& sizes,
                            const PermutationOptions& options, bool swept) {
  if (!verdict) return "";
  return (verdict->is_under() && verdict->upper < 0.0 ? negative_bound_remark + std::string(" ") : "") +
         verdict_sentence(*verdict, sizes, options.alpha, swept) + approximate_share_remark(options);
}

std::string margin_method(std::optional<double> margin, double alpha) {
  if (!margin) return "";
  return fmt::format(
      "Groups were taken to be equivalent if a one-sided {} upper bound on their share, from its two-sample "
      "jackknife variance, was at most the margin of {}.",
      percent_text(1.0 - alpha), percent_text(*margin));
}

Record margin_fields(const std::optional<Equivalence>& verdict, Index units) {
  if (!verdict) return {};
  return {{"equivalent", verdict->is_under()},
          {"margin_verdict", verdict->is_under()  ? "under"
                             : verdict->is_over() ? "over"
                                                  : "undecided"},
          {"samples_needed",
           verdict->times_needed ? Value(units_needed(*verdict->times_needed, units)) : Value()}};
}

}  // namespace mmdkit
