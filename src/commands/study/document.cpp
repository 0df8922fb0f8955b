#include "commands/study/document.hpp"

#include "analyses/twosample/test_choice.hpp"
#include "commands/common/figures.hpp"
#include "commands/common/views.hpp"
#include "commands/test/document.hpp"
#include "data/cohort/naming.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::twosample {
namespace {

using namespace html;
using WhichRate = RejectionRate MethodRates::*;

std::string interval_text(const RejectionRate& rate) {
  return fmt::format("{:.1f} to {:.1f}", 100.0 * rate.interval[0], 100.0 * rate.interval[1]);
}

DataTable rates_table(const StudyResult& result) {
  using Row = MethodRates;
  TableOf<Row> table("study", result.methods);
  table.add("method", "method", Kind::name, &Row::method);
  for (const auto& [key, member] :
       {std::pair<std::string, WhichRate>{"same", &Row::same}, {"different", &Row::different}}) {
    table.add(key + "_rejected", [which = member](const Row& row) { return (row.*which).share; });
    table.add(key + "_low", [which = member](const Row& row) { return (row.*which).interval[0]; });
    table.add(key + "_high", [which = member](const Row& row) { return (row.*which).interval[1]; });
  }
  const auto text = [](const RejectionRate& rate) {
    return fmt::format("{:.1f}% ({})", 100.0 * rate.share, interval_text(rate));
  };
  table.add("size", "a side", result.sizes.size() > 1 ? Kind::count : Kind::hidden, &Row::size);
  table.add("", "different sources (power)", Kind::fraction,
            [=](const Row& row) { return text(row.different); });
  table.add("", "same source (level)", Kind::fraction, [=](const Row& row) { return text(row.same); });
  return table;
}

/// At one size, a row for each method.
Plot rates_plot(const StudyResult& result, WhichRate which, const Series& look) {
  Plot plot{.x = {"Rejected (%)", AxisKind::linear, {0.0}}, .series = {look}};
  for (const MethodRates& rates : result.methods) {
    const RejectionRate& rate = rates.*which;
    plot.series[0].points.push_back(
        {100.0 * rate.share, plot.add_row(rates.method), 100.0 * rate.interval[0], 100.0 * rate.interval[1]});
  }
  return plot;
}

/// At several sizes, a curve for each method.
Plot rates_curves(const StudyOptions& options, const StudyResult& result, WhichRate which,
                  std::string_view noun) {
  Plot plot{.x = {fmt::format("Number of {}s a side", noun), AxisKind::counts},
            .y = {"Rejected (%)", AxisKind::linear, {0.0}}};
  for (const std::string& method : options.methods)
    plot.series.push_back({method, Shape::joined_dots, nth_ink(std::ssize(plot.series))});
  for (std::size_t i = 0; i < result.methods.size(); ++i) {
    const RejectionRate& rate = result.methods[i].*which;
    plot.series[i % plot.series.size()].points.push_back({.x = static_cast<double>(result.methods[i].size),
                                                          .y = 100.0 * rate.share,
                                                          .y_low = 100.0 * rate.interval[0],
                                                          .y_high = 100.0 * rate.interval[1]});
  }
  return plot;
}

std::vector<Figure> study_figures(const Cohort& cohort, const StudyOptions& options,
                                  const StudyResult& result) {
  const bool has_curves = result.sizes.size() > 1;
  const auto plot_of = [&](WhichRate which, const Series& look) {
    return has_curves ? rates_curves(options, result, which, unit_noun(cohort))
                      : rates_plot(result, which, look);
  };
  Plot power = plot_of(&MethodRates::different, {"one sample from each group", Shape::dots, Ink::blue});
  (has_curves ? power.y : power.x).includes = {0.0, 100.0};
  Plot level = plot_of(&MethodRates::same, {"both from one source", Shape::dots, Ink::red});
  (has_curves ? level.y_rules : level.x_rules) = {{"nominal level", 100.0 * options.alpha}};
  return {
      {"power",
       "Power",
       {draw(power)},
       "How often the test finds the difference, with 95% intervals for a new study. More is better."},
      {"level",
       "Level",
       {draw(level)},
       "How often it reports a difference where there is none. A sound test’s interval reaches the nominal "
       "level, or falls short of it."}};
}

/// Says at which of several sizes the first method reaches the power that studies are usually planned for.
std::string planning_sentence(const StudyOptions& options, const StudyResult& result) {
  constexpr double usual_power = 0.8;
  std::string estimated;
  for (std::size_t i = 0; i < result.methods.size(); i += options.methods.size()) {
    const MethodRates& rates = result.methods[i];
    if (estimated.empty() && rates.different.share >= usual_power)
      estimated = fmt::format("The power reaches {} at {} a side", percent_text(usual_power),
                              with_commas(rates.size));
    if (rates.different.interval[0] >= usual_power)
      return fmt::format("{}, and its whole interval does at {}.", estimated, with_commas(rates.size));
  }
  return estimated.empty()
             ? fmt::format("None of the sizes reaches a power of {}.", percent_text(usual_power))
             : estimated + ", but at no size does its whole interval.";
}

/// A study's other names are those of an estimator or a null, with which the MMD test is made.
std::string test_phrase(const std::string& name) {
  const auto* const method = std::ranges::find(method_names.words, name);
  if (method != method_names.words.end())
    return method_phrase(static_cast<Method>(method - method_names.words.begin()));
  return fmt::format("MMD² with the “{}” {}", name,
                     std::ranges::count(estimator_names.words, name) > 0 ? "estimator" : "null");
}

void add_tests(Document& document, const Cohort& cohort, const StudyOptions& options) {
  std::vector<std::string> tests;
  bool has_kernel = false;
  bool permutes = false;
  for (const std::string& name : options.methods) {
    tests.push_back(test_phrase(name));
    const TestOptions test = options_of(options, name);
    has_kernel = has_kernel || uses_kernel(test.method);
    permutes = permutes || null_of(test) == Null::permutation;
  }
  document.methods.add("We tested by {}.", join(tests, "; by "));
  if (permutes)
    document.methods.add("A permutation test used {}.", count_of(options.permutations, "permutation"));
  const KernelUsed kernel = kernel_of(options.kernel).describe();
  const std::string width = options.kernel.bandwidth
                                ? fmt::format(", with σ = {:.6g}", *options.kernel.bandwidth)
                                : ", with each subsample’s median distance as σ";
  if (has_kernel)
    document.methods.add("Tests with a kernel used the {}{}.", kernel_phrase(kernel),
                         kernel.bandwidth ? width : "");
  if (std::ranges::count(options.methods, "mmd") > 0)
    add_views_method(document,
                     views_of(options).suiting(Design(two_samples(cohort)), cohort.values->columns()));
  add_design(document, cohort, options, has_kernel);
}

}  // namespace

Document study_document(const Cohort& cohort, const StudyOptions& options, const StudyResult& result) {
  // The finding is about the first method at the largest size.
  const MethodRates& first = result.methods[result.methods.size() - options.methods.size()];
  const std::string size = count_of(first.size, unit_noun(cohort)) + " a side";
  const std::string repeats = count_of(options.repeats, "repetition");
  const std::vector<std::string> sources = items_at(cohort.groups.levels, result.same_sources);
  const std::string source =
      sources.empty() ? "the groups pooled, since neither is large enough for two"
                      : short_name(sources[0]) +
                            (sources.size() > 1 ? " or, in turn, from " + short_name(sources[1]) : "");
  Document document;
  add_samples(document, cohort, result);
  document.finding.add(
      "With {}, the {} test tells {} from {} in {} of repetitions ({}% for a new study), with {} false "
      "alarms.",
      size, first.method == "mmd" ? "MMD" : first.method, group_label(cohort, 0), group_label(cohort, 1),
      percent_text(first.different.share), interval_text(first.different), percent_text(first.same.share));
  if (result.sizes.size() > 1) document.finding.push_back(planning_sentence(options, result));
  document.numbers = {
      {"Power", percent_text(first.different.share), interval_text(first.different) + "%", NotIn::summary},
      {"Level", percent_text(first.same.share), "nominally " + percent_text(options.alpha), NotIn::summary},
      {"Repetitions", with_commas(options.repeats), size, NotIn::summary}};
  document.notes = {
      "The subsamples overlap, so the power’s interval is wide unless the groups are many times the size. "
      "More repetitions hardly narrow it."};
  const DataTable table = rates_table(result);
  document.listings.push_back(
      {fmt::format("Rejected at level {} in {}, with 95% intervals", options.alpha, repeats), table,
       table.rows(),
       fmt::format("Same source: {}both samples come from {}.",
                   result.sizes.size() > 1 ? "at the largest size, " : "", source)});
  document.fields.set_all({{"size", first.size},
                           {"sizes", result.sizes},
                           {"repeats", options.repeats},
                           {"alpha", options.alpha},
                           {"same_sources", sources}});
  document.write_and_list(table);
  add_stacked(document, "same_p_values", result.methods,
              [](const MethodRates& rates) { return rates.same.p_values; });
  add_stacked(document, "different_p_values", result.methods,
              [](const MethodRates& rates) { return rates.different.p_values; });

  std::vector<std::string> sizes;
  for (const Index one : result.sizes) sizes.push_back(one == first.size ? size : with_commas(one));
  document.methods.add("{} in {} of {}.", comparison_clause(cohort, result),
                       count_of(options.repeats, "random subsample"), prose_list(sizes));
  document.methods.add(
      "Power was the fraction of rejections at the {} level with one sample from "
      "each group, and the level that with both from {}.",
      percent_text(options.alpha), source);
  add_tests(document, cohort, options);
  document.methods.add(
      "Intervals are Clopper–Pearson 95% intervals. To allow for the overlap of R subsamples of size M from "
      "a smaller group of n, that of the power counted 1 / (M / 2n + 1 / R) repetitions.");
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [&] { return study_figures(cohort, options, result); };
  return document;
}

}  // namespace mmdkit::twosample
