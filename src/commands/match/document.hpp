#pragma once

#include "commands/common/parts.hpp"
#include "mmdkit/match.hpp"
#include "render/chart/plot.hpp"

namespace mmdkit::matching {

/// A single one of the `inputs` was split in two.
Document match_document(const std::vector<std::string>& inputs, const MatchOptions& options,
                        const MatchResult& result, bool wants_tables);

/// Adds the key `joint`, a key number and the methods' sentence for the test of all columns together, which
/// `drift` makes too. `noun` names one of those columns.
void add_joint_test(Document& document, const JointTest& joint, std::string_view noun,
                    std::optional<double> p_adjusted = {});

/// The cost matrix with the matches on its diagonal, and each pair's two distributions overlaid.
std::vector<Figure> match_figures(const MatchResult& result, bool rescaled);

/// One small plot of two columns' distributions, and the legend for all such plots.
html::Plot overlay(const Attribute& a, const Attribute& b);
html::Chart overlay_legend();

}  // namespace mmdkit::matching
