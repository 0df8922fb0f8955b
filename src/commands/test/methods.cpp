#include "analyses/twosample/test_choice.hpp"
#include "commands/test/output.hpp"

namespace mmdkit::html {
namespace {

constexpr Names<Method, 8> short_names{{"MMD²", "Kolmogorov–Smirnov D", "Hotelling’s T²",
                                        "Runs on the spanning tree", "Friedman–Rafsky D", "Hall–Tajvidi T",
                                        "L1 distance", "Parzen distance"}};

constexpr Names<Method, 8> phrases{
    {"the squared maximum mean discrepancy (MMD²; Gretton et al., 2012)", "the Kolmogorov–Smirnov statistic",
     "Hotelling’s T²", "Friedman and Rafsky’s count of runs on the minimum spanning tree",
     "Friedman and Rafsky’s Smirnov statistic along the minimum spanning tree",
     "Hall and Tajvidi’s nearest-neighbour statistic", "Biau and Györfi’s L1 distance between histograms",
     "the squared L2 distance between Parzen-window densities"}};

constexpr Names<Estimator, 4> estimates{
    {"unbiased estimate", "biased estimate", "paired U-statistic", "linear-time estimate"}};

constexpr Names<Null, 5> nulls{
    {"", "came from the normal approximation", "was bounded by Hoeffding’s inequality",
     "was bounded by McDiarmid’s inequality",
     "came from a gamma distribution with the null distribution’s mean and variance"}};

std::string statistic_sentences(const Cohort& cohort, const TestOptions& options, const TestResult& result) {
  const auto ridge = std::ranges::find(result.details, "ridge", &Detail::name);
  if (ridge != result.details.end())
    return fmt::format("A ridge of {} was added to the pooled covariance.", number_text(ridge->value));
  if (options.method != Method::mmd || !cohort.strata.empty()) return "";
  const Estimator estimator = estimator_of(options);
  return fmt::format("The statistic was {}the {} of MMD².{}",
                     null_of(options) == Null::mcdiarmid ? "the root of " : "", estimates[estimator],
                     result.interval && estimator == Estimator::unbiased && within_phrase(cohort).empty()
                         ? " Its interval is the normal one, from the delete-one jackknife variance."
                         : "");
}

}  // namespace

std::string statistic_name(const Cohort& cohort, const TestOptions& options) {
  if (options.method != Method::mmd) return std::string(short_names[options.method]);
  if (null_of(options) == Null::mcdiarmid) return "MMD (biased)";
  const Estimator estimator = estimator_of(options);
  if (!within_phrase(cohort).empty()) return "Test statistic, with its bias";
  return estimator == Estimator::unbiased ? "MMD²" : fmt::format("MMD² ({})", estimator_names[estimator]);
}

std::string_view method_phrase(Method method) { return phrases[method]; }

std::vector<std::string> test_methods(const Cohort& cohort, const TestOptions& options,
                                      const TestResult& result) {
  const Null null = null_of(options);
  return {fmt::format("{} by {}.", comparison_clause(cohort, result), phrases[options.method]),
          uses_kernel(options.method)
              ? kernel_sentence(result.kernel, !options.kernel.bandwidth, cohort.rows())
              : "",
          result.share ? size_sentence(cohort) : "",
          statistic_sentences(cohort, options, result),
          design_sentences(cohort, options, uses_kernel(options.method)),
          null == Null::permutation ? permutation_sentence(result)
                                    : fmt::format("The p-value {}, and was judged at the {} level.",
                                                  nulls[null], percent_text(result.alpha))};
}

}  // namespace mmdkit::html
