#pragma once

#include <optional>

#include "mmdkit/match.hpp"
#include "report/html/page.hpp"

namespace mmdkit::html {

/// Rows and columns are ordered so that the matches lie on the diagonal.
Figure cost_figure(const MatchResult& result);

/// Small multiples for the first of some pairs. Empty for groups of rows and graphs, which have no such
/// picture.
std::optional<Figure> overlay_figure(const MatchResult& result, const std::vector<const Match*>& pairs,
                                     bool rescaled);

/// "ambiguous", "suggested" and the like; empty for a plain match.
std::string match_status(const MatchResult& result, const Match& match);

}  // namespace mmdkit::html
