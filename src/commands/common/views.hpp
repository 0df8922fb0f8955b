#pragma once

#include <span>

#include "analyses/twosample/views/choice.hpp"
#include "commands/common/phrases.hpp"

/// What a test's views add to a document.
namespace mmdkit {

/// The value of the key `views`.
Value views_value(const Cohort& cohort, std::span<const ViewResult> views);

/// Where one view looks, in a few words: "in the spread", "in TP53".
std::string view_place(const Cohort& cohort, const ViewResult& view);

/// "The difference lies most clearly in TP53 (higher in Tumor), and also at a fine scale." It is empty for a
/// test of one kernel.
std::string where_sentence(const Cohort& cohort, std::span<const ViewResult> views, double alpha,
                           std::string_view x_name, std::string_view y_name);

/// Whether the kernel that gives the sizes sees the difference by itself, so that its share may lead.
bool kernel_sees_it(std::span<const ViewResult> views, double alpha);

/// The share that a finding may lead with: none if only other views see the difference.
inline std::optional<double> leading_share(const TestResult& result) {
  return result.reject && !kernel_sees_it(result.views, result.alpha) ? std::nullopt : result.share;
}

/// The summary's line and the methods' sentences on the views that a test took. Nothing for one kernel.
void add_views_method(Document& document, const twosample::Views& views);
/// The kinds of views among these results.
twosample::Views kinds_of(std::span<const ViewResult> views);

/// All of the above for one test of two groups, with the keys `views` and `separability`. The result must
/// outlive the document.
void add_views(Document& document, const Cohort& cohort, const TestResult& result);

/// Adds the columns `view`, `views` and `bins` to a table of many tests.
template <typename Row>
void add_view_columns(TableOf<Row>& table, const Cohort& cohort) {
  table.add("view", [](const Row& test) {
    return test.views.empty() ? Value() : twosample::view_names[test.views.front().view];
  });
  table.add("views", [&cohort](const Row& test) { return views_value(cohort, test.views); }).not_in =
      NotIn::tsv;
  table.add("bins", &Row::bins);
}

/// The evidence of each view, or nothing for a test of one kernel.
std::vector<Figure> views_figures(const Cohort& cohort, const TestResult& result);

}  // namespace mmdkit
