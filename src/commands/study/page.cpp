#include "analyses/twosample/test_choice.hpp"
#include "commands/study/output.hpp"
#include "commands/test/output.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::html {
namespace {

std::string size_phrase(const Cohort& cohort, const StudyResult& result) {
  return count_of(result.size, cohort.subjects.empty() ? "sample" : "subject") + " a side";
}

std::string interval_text(const RejectionRate& rate) {
  return percent_text(rate.interval[0]) + " to " + percent_text(rate.interval[1]);
}

Plot rates_plot(const StudyResult& result, RejectionRate MethodRates::*which, Series series) {
  Plot plot{.x = {"Rejected (%)", AxisKind::linear, {0.0}}, .y = {"", AxisKind::names}};
  for (const MethodRates& rates : result.methods) {
    const RejectionRate& rate = rates.*which;
    series.points.push_back({100.0 * rate.share, static_cast<double>(plot.y.names.size()),
                             100.0 * rate.interval[0], 100.0 * rate.interval[1]});
    plot.y.names.push_back(rates.method);
  }
  plot.series = {series};
  return plot;
}

std::vector<Figure> figures(const StudyOptions& options, const StudyResult& result) {
  Plot power =
      rates_plot(result, &MethodRates::different, {"one sample from each group", Shape::dots, Ink::blue});
  power.x.includes = {0.0, 100.0};
  Plot level = rates_plot(result, &MethodRates::same, {"both from one source", Shape::dots, Ink::red});
  level.x_rules = {{"nominal level", 100.0 * options.alpha}};
  return {
      {"power",
       "Power",
       {draw(power)},
       "How often the test finds the difference, with 95% intervals. More is better."},
      {"level",
       "Level",
       {draw(level)},
       "How often it reports a difference where there is none. A sound test’s interval reaches the dashed "
       "line, or lies to its left."}};
}

Listing rates_listing(const StudyResult& result) {
  Listing listing{"The rates",
                  "study.tsv",
                  std::ssize(result.methods),
                  1,
                  {"Method", "Power", "95% interval", "Level", "95% interval"}};
  for (const auto& [method, same, different] : result.methods) {
    listing.rows.push_back({method, percent_text(different.share), interval_text(different),
                            percent_text(same.share), interval_text(same)});
  }
  return listing;
}

/// A study's other names are those of an estimator or a null, with which the MMD test is made.
std::string test_phrase(const std::string& name) {
  const auto* const method = std::ranges::find(method_names.words, name);
  if (method != method_names.words.end())
    return std::string(method_phrase(static_cast<Method>(method - method_names.words.begin())));
  return fmt::format("MMD² with the “{}” {}", name,
                     std::ranges::count(estimator_names.words, name) > 0 ? "estimator" : "null");
}

std::vector<std::string> methods(const Cohort& cohort, const StudyOptions& options,
                                 const StudyResult& result) {
  std::vector<std::string> tests;
  bool has_kernel = false;
  bool permutes = false;
  for (const std::string& name : options.methods) {
    tests.push_back(test_phrase(name));
    const TestOptions test = options_of(options, name);
    has_kernel = has_kernel || uses_kernel(test.method);
    permutes = permutes || null_of(test) == Null::permutation;
  }
  std::vector<std::string> sources;
  for (const Index level : result.same_sources) sources.push_back(group_label(cohort, level));
  const KernelOptions& kernel = options.kernel;
  const KernelUsed used = kernel_of(kernel).describe();
  const std::string width = !used.bandwidth    ? ""
                            : kernel.bandwidth ? fmt::format(", with σ = {:.6g}", *kernel.bandwidth)
                                               : ", with each subsample’s median distance as σ";
  return {comparison_clause(cohort, result) + fmt::format(" in {} of {}.",
                                                          count_of(options.repeats, "random subsample"),
                                                          size_phrase(cohort, result)),
          fmt::format("Power was the share of rejections at the {} level with one sample from each group, "
                      "and the level that with both from {}.",
                      percent_text(options.alpha),
                      sources.empty() ? "the pooled groups" : join(sources, " or, in turn, from ")),
          fmt::format("We tested by {}{}.", prose_list(tests),
                      permutes ? fmt::format(", with {} where a test used them",
                                             count_of(options.permutations, "permutation"))
                               : ""),
          has_kernel
              ? fmt::format("Tests with a kernel used the {}{}{}.", kernel_phrase(used),
                            used.distance == Distance::euclidean ? "" : distance_clause(used.distance), width)
              : "",
          design_sentences(cohort, options, has_kernel),
          "Intervals are Clopper–Pearson 95% intervals over the repetitions."};
}

}  // namespace

Page study_page(const Cohort& cohort, const StudyOptions& options, const StudyResult& result) {
  const MethodRates& first = result.methods.front();
  Page page{two_groups_subject(cohort),
            fmt::format("With {}, the {} test tells {} from {} in {} of repetitions, with {} false alarms.",
                        size_phrase(cohort, result), first.method == "mmd" ? "MMD" : first.method,
                        group_label(cohort, 0), group_label(cohort, 1), percent_text(first.different.share),
                        percent_text(first.same.share)),
            {"The subsamples overlap, so the intervals speak of these data and not of new ones."}};
  page.numbers = {{"Power", percent_text(first.different.share), interval_text(first.different)},
                  {"Level", percent_text(first.same.share), "nominally " + percent_text(options.alpha)},
                  {"Repetitions", with_commas(options.repeats), size_phrase(cohort, result)},
                  {"Features", with_commas(result.d)}};
  page.figures = figures(options, result);
  page.listings = {rates_listing(result)};
  page.methods = methods(cohort, options, result);
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html
