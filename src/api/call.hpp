#pragma once

#include "data/cohort/cohort.hpp"
#include "io/load/sides.hpp"
#include "mmdkit/resources.hpp"
#include "mmdkit/run.hpp"
#include "mmdkit/samples.hpp"
#include "parallel/context.hpp"

// cohort_of and columns_of load a caller's matrices as any input in memory is loaded. Both are collective.

namespace mmdkit {

/// Samples under the name that messages give them.
struct NamedSamples {
  const char* name;
  const Samples& samples;
};

/// The cohort views the samples, which must outlive it.
Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed,
                 const KernelOptions& kernel, Choices& choices);

Sides<ColumnTable> columns_of(const Context& context, NamedSamples a, NamedSamples b);

/// Collective. Does the work of one public function on the caller's resources. If it fails on any rank, all
/// ranks throw the same error.
void run_call(const Resources& resources, const std::function<void(const Context&)>& work);

/// mmdkit::run, for a caller that owns its process.
Report run_guarded(std::string_view command, const std::vector<Setting>& options,
                   const std::vector<Input>& inputs, const Resources& resources, const Delivery& delivery,
                   const ReadGuard& guard);

}  // namespace mmdkit
