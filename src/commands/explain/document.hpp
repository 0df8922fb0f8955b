#pragma once

#include "analyses/explain/explain.hpp"
#include "commands/common/parts.hpp"
#include "render/chart/series.hpp"

namespace mmdkit::explain {

inline constexpr Index features_in_page = 25;

/// A finished run of `explain`.
struct ExplainRun {
  const Cohort& cohort;
  const ExplainOptions& options;
  const ExplainResult& result;
  /// As feature_symbols gives them.
  const std::vector<std::string>& symbols;
  /// For a single feature, some rows' values and their witness.
  const std::vector<html::Point>& curve;

  [[nodiscard]] bool has_parts() const { return !cohort.parts.empty(); }
  /// The position in the result's `parts` of a row's explanation.
  [[nodiscard]] Index part_of(Index row) const { return has_parts() ? cohort.parts.codes[row] : 0; }
  /// The positions of the parts that were not skipped: those that differ and then the others, each by share.
  [[nodiscard]] std::vector<Index> ranked_parts() const;
  /// A feature's symbol, or else its name.
  [[nodiscard]] std::string label(Index feature) const {
    return symbols.empty() || symbols[feature].empty() ? cohort.feature_name(feature) : symbols[feature];
  }
  /// "false discovery rate of 5%"
  [[nodiscard]] std::string error_rate() const;
  [[nodiscard]] std::string witness_meaning() const;
};

Document explain_document(const ExplainRun& run);

std::vector<Figure> explain_figures(const ExplainRun& run);

}  // namespace mmdkit::explain
