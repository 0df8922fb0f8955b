#pragma once

#include "mmdkit/match.hpp"
#include "report/html/page.hpp"

namespace mmdkit::html {

/// The cost matrix with the chosen pairs, and each pair's two distributions overlaid. A single input was
/// split.
Page match_page(const std::vector<std::string>& inputs, const MatchOptions& options,
                const MatchResult& result);

}  // namespace mmdkit::html
