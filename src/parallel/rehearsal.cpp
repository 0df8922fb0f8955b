#include "parallel/rehearsal.hpp"

namespace mmdkit {

Rehearsal::Stage::Stage(const Context& context)
    : context_(context), skipped_before_(context.rehearsal ? context.rehearsal->skipped_seconds_ : 0.0) {}

bool Rehearsal::Stage::skips_rest(Index done, Index total) const {
  constexpr double timed_seconds = 0.7;
  Rehearsal* rehearsal = context_.rehearsal.get();
  if (rehearsal == nullptr || done == 0) return false;
  // The stage's own parts may have been cut short too.
  const double spent = clock_.seconds() + rehearsal->skipped_seconds_ - skipped_before_;
  const double left = spent * static_cast<double>(total - done) / static_cast<double>(done);
  if (!context_.comm.any(clock_.seconds() > timed_seconds && left > timed_seconds)) return false;
  rehearsal->skipped_seconds_ += left;
  rehearsal->has_skipped_ = true;
  *rehearsal->log_ = rehearsal->log_->for_part();  // No more warnings.
  return true;
}

}  // namespace mmdkit
