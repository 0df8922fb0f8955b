#include "data/cohort/assembly/assembly.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "data/sources/cell_format.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {
namespace {

std::string sample_label(const Cohort& cohort, Index row) {
  return cohort.names_samples() ? quoted_cell(cohort.sample_name(row))
                                : fmt::format("number {} (counting from 1)", cohort.input_rows[row] + 1);
}

/// What is wrong with a row and what would mend it, or nothing.
std::string fault_of_row(const Cohort& cohort, Distance distance, const StoredRow& row) {
  const auto [least, most] = std::ranges::minmax_element(row.values);
  const bool takes_amounts = distance == Distance::bray_curtis || distance == Distance::jaccard;
  if (takes_amounts && *least < 0.0) {
    return fmt::format(
        "has {} for {}, but this --distance is for counts and abundances; give those, without a --transform "
        "that centres them, or use --distance manhattan",
        *least, quoted_cell(cohort.feature_name(row.column(least - row.values.begin()))));
  }
  if (*least == 0.0 && *most == 0.0)
    return "is 0 in every feature, and so has no such --distance from any other; leave it out, or use "
           "--distance manhattan";
  if (distance == Distance::correlation && *least == *most && !row.omits_zeros())
    return "has one value in every feature, and so no correlation with any other; leave it out, or use "
           "another --distance";
  return "";
}

}  // namespace

void require_rows_for(const Context& context, const Cohort& cohort, Distance distance) {
  if (distance == Distance::euclidean || distance == Distance::manhattan || distance == Distance::precomputed)
    return;
  visit_rows(context, *cohort.values, [&](const StoredRow& row) {
    if (const std::string fault = fault_of_row(cohort, distance, row); !fault.empty())
      throw input_error("the sample {} {}", sample_label(cohort, row.number), fault);
  });
  if (cohort.points) require_rows_for(context, *cohort.points, distance);
}

}  // namespace mmdkit
