#include "commands/running/memory_budget.hpp"

#include "parallel/resources.hpp"
#include "render/draft.hpp"

namespace mmdkit {

MemoryBudget::MemoryBudget() : allocated_at_start_(allocated_bytes()) {}

Context MemoryBudget::admit(const Context& context, const MemoryPlan& plan, bool completes) const {
  if (plan.work_bytes == 0) return context;
  const auto unlisted_bytes = [&] {
    // A part of the overhead is for the libraries' own state.
    return std::max<Index>(0,
                           allocated_bytes() - allocated_at_start_ - plan.input_bytes - overhead_bytes / 8);
  };
  if (unlisted_bytes() > 0) release_freed_memory();
  // The states of a resumed run are part of the plan.
  Index states = 0;
  if (context.journal.holds_states()) {
    for (const auto& [key, state] : context.journal.stages()) states += std::ssize(state);
  }
  Context rest = context.holding(context.comm.max(std::max<Index>(0, unlisted_bytes() - states)));
  const Index output_bytes = plan.result_bytes + (completes ? plan.table_cells * completed_cell_bytes : 0);
  rest.require(plan.input_bytes + std::max(plan.work_bytes, output_bytes), plan.remedy, plan.cache_bytes);
  return rest;
}

}  // namespace mmdkit
