#pragma once

#include "parallel/context.hpp"

namespace mmdkit {

/// Holds a run's plan against its cap. Make it before the inputs are read.
class MemoryBudget {
 public:
  MemoryBudget();

  /// Collective. Refuses unless the whole run fits, and returns the context for it. `completes` says that the
  /// long tables will be made whole.
  ///
  /// Names, labels and whatever else reading has left beside the inputs' own figure are measured, and the
  /// context holds them.
  [[nodiscard]] Context admit(const Context& context, const MemoryPlan& plan, bool completes) const;

 private:
  Index allocated_at_start_;
};

}  // namespace mmdkit
