#pragma once

#include "analyses/explain/explain.hpp"
#include "commands/common/parts.hpp"
#include "render/chart/series.hpp"

namespace mmdkit::explain {

/// For a single feature, `curve` holds some rows' values and their witness.
Document explain_document(const Cohort& cohort, const ExplainOptions& options, const ExplainResult& result,
                          const std::vector<html::Point>& curve);

}  // namespace mmdkit::explain
