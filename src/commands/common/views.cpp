#include "commands/common/views.hpp"

#include <cmath>

#include "inference/p_value.hpp"
#include "render/chart/plot.hpp"

namespace mmdkit {
namespace {

using twosample::view_names;

constexpr Names<ViewKind, 5> view_methods{
    {"the unbiased MMD² at the bandwidth σ",
     "the same at σ/2, σ/4 and so on, while a sample kept three effective neighbours",
     "the difference in the samples’ mean kernel values with all others (Song and Chen, 2020)",
     "the largest standardised difference in the mean of one feature",
     "the largest such difference in the product of two features’ centred ranks"}};

constexpr const char* spread_reference =
    "Song, H. and Chen, H. (2020). Generalized kernel two-sample tests. arXiv:2011.06127.";

std::string feature_label(const Cohort& cohort, std::optional<Index> feature) {
  return feature_title(cohort, feature.value_or(0));
}

/// The category, if the view's two features are levels of one. Those exclude each other, so their product
/// tells only how common they are.
std::optional<std::string> common_category(const Cohort& cohort, const ViewResult& view) {
  if (view.view != ViewKind::pairs) return {};
  const std::string feature = feature_label(cohort, view.feature);
  const std::size_t sign = feature.find('=');
  if (sign == std::string::npos ||
      !feature_label(cohort, view.partner).starts_with(feature.substr(0, sign + 1)))
    return {};
  return feature.substr(0, sign);
}

/// The place, with the direction if it has one.
std::string view_phrase(const Cohort& cohort, const ViewResult& view, std::string_view x_name,
                        std::string_view y_name) {
  std::string place = view_place(cohort, view);
  if (view.view < ViewKind::spread || common_category(cohort, view)) return place;
  const bool is_width = view.view == ViewKind::spread || view.feature == view.partner;
  const char* word = is_width ? "wider" : view.view == ViewKind::features ? "higher" : "more positively";
  return fmt::format("{} ({} in {})", place, word, view.larger_in_x ? x_name : y_name);
}

std::string view_title(const Cohort& cohort, const ViewResult& view) {
  if (view.view == ViewKind::scales) return "fine scale, σ = " + number_text(view.bandwidth);
  if (view.view == ViewKind::features) return "one feature: " + feature_label(cohort, view.feature);
  if (view.view != ViewKind::pairs) return view.view == ViewKind::kernel ? "overall position" : "spread";
  return fmt::format("two features: {} × {}", feature_label(cohort, view.feature),
                     feature_label(cohort, view.partner));
}

DataTable views_table(const Cohort& cohort, std::span<const ViewResult> views) {
  using Row = ViewResult;
  const auto name = [&cohort](std::optional<Index> feature) {
    return feature ? Value(cohort.feature_name(*feature)) : Value();
  };
  TableOf<Row> table("views", views);
  table.add("", "view", Kind::name, [&cohort](const Row& view) { return view_title(cohort, view); });
  table.add("view", [](const Row& view) { return view_names[view.view]; });
  table.add("bandwidth", &Row::bandwidth);
  table.add("feature", [=](const Row& view) { return name(view.feature); });
  table.add("partner", [=](const Row& view) { return name(view.partner); });
  table.add("z", "z", Kind::number, &Row::z);
  table.add("p_value", "p by itself", Kind::p_value, &Row::p_value);
  return table;
}

}  // namespace

Value views_value(const Cohort& cohort, std::span<const ViewResult> views) {
  return views_table(cohort, views).stored_in(NotIn::json).records().completed();
}

std::string view_place(const Cohort& cohort, const ViewResult& view) {
  if (view.view == ViewKind::kernel) return "in the overall position";
  if (view.view == ViewKind::scales) return "at a fine scale";
  if (view.view == ViewKind::spread) return "in the spread";
  const std::string feature = feature_label(cohort, view.feature);
  if (view.view == ViewKind::features) return "in " + feature;
  if (const auto category = common_category(cohort, view)) return "in the levels of " + *category;
  if (view.feature == view.partner) return "in the spread of " + feature;
  return fmt::format("in how {} and {} go together", feature, feature_label(cohort, view.partner));
}

std::string where_sentence(const Cohort& cohort, std::span<const ViewResult> views, double alpha,
                           std::string_view x_name, std::string_view y_name) {
  const twosample::Views kinds = kinds_of(views);
  if (!kinds.are_several()) return "";
  // The kernel and its scales see nearly any difference, so they are named only if they lead.
  std::vector<std::string> others;
  for (const ViewResult& view : views.subspan(1)) {
    if (view.view >= ViewKind::spread && rejects(view.p_value * static_cast<double>(kinds.size()), alpha))
      others.push_back(view_phrase(cohort, view, x_name, y_name));
  }
  return fmt::format("The difference lies most clearly {}{}.",
                     view_phrase(cohort, views.front(), x_name, y_name),
                     others.empty() ? "" : ", and also " + prose_list(others, "and"));
}

bool kernel_sees_it(std::span<const ViewResult> views, double alpha) {
  const auto kernel = std::ranges::find(views, ViewKind::kernel, &ViewResult::view);
  return views.empty() || (kernel != views.end() && rejects(kernel->p_value, alpha));
}

twosample::Views kinds_of(std::span<const ViewResult> views) {
  twosample::Views kinds = twosample::Views::all();
  std::erase_if(kinds,
                [&](ViewKind kind) { return std::ranges::count(views, kind, &ViewResult::view) == 0; });
  return kinds.empty() ? twosample::Views{ViewKind::kernel} : kinds;
}

void add_views_method(Document& document, const twosample::Views& views) {
  if (!views.are_several()) return;
  std::vector<std::string> names;
  std::vector<std::string> statistics;
  for (const ViewKind view : views) {
    names.emplace_back(view_names[view]);
    statistics.emplace_back(view_methods[view]);
  }
  document.settings.add("Views: {}; the p-value allows for all.", join(names, ", "));
  document.methods.add(
      "The test combined these statistics under the same permutations: {}. A labelling’s score was the sum "
      "of their "
      "inverse tail probabilities, from fitted gamma distributions{}, and the p-value was the rank of the "
      "observed score, so its "
      "level does not depend on that fit.",
      join(statistics, "; "), views.has(ViewKind::kernel) ? " and with the first counted twice" : "");
  if (views.has(ViewKind::spread)) document.references.emplace_back(spread_reference);
}

void add_views(Document& document, const Cohort& cohort, const TestResult& result) {
  const DataTable table = views_table(cohort, result.views);
  document.list(table);
  document.fields.set("separability", result.separability);
  if (result.separability) {
    document.numbers.push_back({"Separability", fmt::format("{:.2f}", *result.separability),
                                "from 0.5 if single samples cannot be told apart, to 1"});
    document.methods.add(
        "Separability was the area under the ROC curve of the leave-one-out witness at its best scale, or of "
        "a feature "
        "that the test singled out, on a random subsample of at most 2,000.");
  }
  if (!kinds_of(result.views).are_several()) return;
  add_views_method(document, kinds_of(result.views));
  document.write(table);
  document.listings.push_back({"The views, strongest first", table, 0,
                               "These p-values do not allow for each other; the test’s own does."});
  if (!result.reject.value_or(false)) return;
  document.finding.push_back(
      where_sentence(cohort, result.views, result.alpha, group_label(cohort, 0), group_label(cohort, 1)));
  if (!kernel_sees_it(result.views, result.alpha))
    document.notes.add(
        "The share and MMD² are those of one broad kernel, which hardly sees this kind of difference.");
}

std::vector<Figure> views_figures(const Cohort& cohort, const TestResult& result) {
  using namespace html;
  if (!kinds_of(result.views).are_several()) return {};
  Plot plot{.x = {"z, in standard deviations of chance", AxisKind::linear, {0.0}},
            .series = {Series()},
            .width = full_width};
  for (const ViewResult& view : result.views) {
    plot.series[0].points.push_back({.x = view.z.value_or(not_a_number),
                                     .y = plot.add_row(view_title(cohort, view)),
                                     .hollow = !rejects(view.p_value, result.alpha),
                                     .tooltip = "p = " + number_text(view.p_value)});
  }
  return {{"views",
           "Where the difference lies",
           {draw(plot)},
           fmt::format("Each way in which the test looked, strongest first. A filled point would be "
                       "significant at the {} level "
                       "had it been the only view; the test’s p-value allows for all of them.",
                       percent_text(result.alpha)),
           true}};
}

}  // namespace mmdkit
