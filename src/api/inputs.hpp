#pragma once

#include "data/cohort/cohort.hpp"
#include "data/columns/column.hpp"
#include "mmdkit/samples.hpp"
#include "parallel/context.hpp"

// A caller's matrices, put through the checks that files get. Both functions are collective.

namespace mmdkit {

/// Samples under the name that messages give them.
struct NamedSamples {
  const char* name;
  const Samples& samples;
};

/// It views the samples.
Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed);

ColumnTable columns_of(const Context& context, NamedSamples input);

}  // namespace mmdkit
