#pragma once

#include "commands/common/page_parts.hpp"
#include "mmdkit/match.hpp"
#include "render/draft.hpp"

namespace mmdkit {

/// The summary, result keys, tables and arrays of `mmdkit match`.
Draft match_report(const MatchResult& result, const MatchOptions& options, bool wants_tables);

/// For people: how many attributes match, the pairs, those left over, and the joint test.
std::string match_summary(const MatchResult& result, const MatchOptions& options);

/// "B = 2.205 A", or the first few levels that were renamed: "Male = M, Female = F". Empty for a plain pair.
std::string conversion_text(const Match& match, Index most_levels);

/// "weight (0.02)", "mass (0.03, converted)"
std::string candidate_text(const Candidate& candidate, const std::vector<Attribute>& others);

namespace html {

/// The cost matrix with the chosen pairs, and each pair's two distributions overlaid. A single input was
/// split.
Page match_page(const std::vector<std::string>& inputs, const MatchOptions& options,
                const MatchResult& result);

/// Rows and columns are ordered so that the matches lie on the diagonal.
Figure cost_figure(const MatchResult& result);

/// One small plot of two columns' distributions, and the legend that such plots share.
Plot overlay(const Attribute& a, const Attribute& b);
Chart overlay_legend();

/// Small multiples for the first of some pairs. Empty for groups of rows and graphs, which have no such
/// picture.
std::optional<Figure> overlay_figure(const MatchResult& result, const std::vector<const Match*>& pairs,
                                     bool rescaled);

/// "ambiguous", "suggested" and the like; empty for a plain match.
std::string match_status(const MatchResult& result, const Match& match);

}  // namespace html
}  // namespace mmdkit
