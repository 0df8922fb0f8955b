#pragma once

#include "analyses/twosample/many/compare.hpp"
#include "commands/common/page_parts.hpp"

namespace mmdkit {

/// The comparisons that ran: those that differ and then the others, each by their `difference`.
std::vector<const Comparison*> largest_first(const std::vector<Comparison>& list);

/// The groups that may be pooled, those that may not, and those of which the data cannot tell. None without a
/// margin.
std::vector<std::string> pooling_sentences(const Cohort& cohort, const CompareOptions& options,
                                           const CompareResult& result);

Report compare_report(const Cohort& cohort, const CompareOptions& options, const CompareResult& result);

namespace html {

/// All pairs of groups as a clustered heat map, or each group against one reference as a row of dots.
Page compare_page(const Cohort& cohort, const CompareOptions& options, const CompareResult& result);

}  // namespace html
}  // namespace mmdkit
