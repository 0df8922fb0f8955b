#pragma once

#include "data/prepare/recipe.hpp"
#include "data/sources/scan.hpp"

namespace mmdkit {

struct Components {
  /// Replaces rows by their scores: their centred values times each direction.
  SourceMap project;
  /// The fraction of the variance that the components hold together.
  double variance_fraction = 0.0;
};

/// Collective. The first `count` principal components of finite values with the given moments, of which some
/// vary. A direction in which the rows vary has length 1, and its largest entry is positive. The rows are
/// streamed without their zeros, and no layout changes a bit.
Components fit_components(const Context& context, const SourcePointer& source, const Moments& moments,
                          Index count);

}  // namespace mmdkit
