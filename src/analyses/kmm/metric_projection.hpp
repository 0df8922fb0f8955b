#pragma once

#include "analyses/kmm/feasible_set.hpp"
#include "engine/landmarks/feature_blocks.hpp"

namespace mmdkit::weighting {

struct MetricStep {
  RowVector point;
  /// |F'd|^2 for the step d.
  double feature_curvature = 0.0;
  /// False if Newton's method was cut short. The point is feasible either way.
  bool solved = false;
};

/// Collective. A gradient step projected in the metric F F' + damping I, where F holds the features: the
/// feasible point from + d that minimises 2 gradient.d + |F'd|^2 + damping |d|^2.
///
/// Its dual has one variable for each feature, z = F'd, and given z the point is the plain projection of
/// from - (gradient + F z) / damping. The dual is piecewise quadratic, and Newton's method solves it in a few
/// steps. Each takes two sweeps over the features, in which a rank handles its own rows.
MetricStep project_in_metric(const Context& context, FeatureBlocks& features, const FeasibleSet& set,
                             std::span<const double> from, std::span<const double> gradient, double damping,
                             bool has_ridge);

}  // namespace mmdkit::weighting
