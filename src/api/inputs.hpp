#pragma once

#include "data/cohort/cohort.hpp"
#include "io/load/sides.hpp"
#include "mmdkit/samples.hpp"
#include "parallel/context.hpp"

// A caller's matrices, loaded as any input in memory is. Both functions are collective.

namespace mmdkit {

/// Samples under the name that messages give them.
struct NamedSamples {
  const char* name;
  const Samples& samples;
};

/// It views the samples.
Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed);

Sides<ColumnTable> columns_of(const Context& context, NamedSamples a, NamedSamples b);

}  // namespace mmdkit
