#pragma once

#include "analyses/associate/design/model.hpp"
#include "analyses/twosample/sample_map.hpp"

namespace mmdkit::associate {

/// The units in the plane of the two leading kernel principal components, within strata. Under the squared
/// kernel those are the principal coordinates.
struct Ordination {
  /// Some units, from which the axes come. Its `rows` are units, and empty if the memory did not allow a map.
  twosample::SampleMap map;
  /// Every unit's place on those axes.
  std::array<std::vector<double>, 2> coordinates;
};

/// Collective. `options` must name any bandwidth.
Ordination ordinate(const Context& context, const SourcePointer& rows, const TermModel& model,
                    const KernelOptions& options, std::uint64_t seed);

}  // namespace mmdkit::associate
