#pragma once

#include "analyses/explain/explain.hpp"
#include "commands/common/page_parts.hpp"
#include "render/draft.hpp"

namespace mmdkit {

/// The rows at each end of the witness, the highest first.
std::vector<Index> witness_extremes(const ExplainResult& result, Index count);

Draft explain_report(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result);

namespace html {

/// The witness function and the features that differ most. For a single feature, `curve` holds some rows'
/// values and their witness.
Page explain_page(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result,
                  const std::vector<Point>& curve);

}  // namespace html
}  // namespace mmdkit
