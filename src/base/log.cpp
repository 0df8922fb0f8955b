#include "base/log.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace mmdkit {

void Log::warn(std::string warning) {
  if (!takes_warnings_ || std::find(warnings_.begin(), warnings_.end(), warning) != warnings_.end()) return;
  note("warning: " + warning);
  warnings_.push_back(std::move(warning));
}

Log Log::for_part(Index parts_left) const {
  Log part = *this;
  part.later_parts_ = (later_parts_ + 1) * parts_left - 1;
  part.part_clock_ = {};
  part.takes_warnings_ = false;
  part.next_progress_seconds_ = std::max(next_progress_seconds_, seconds() + 2.0);
  return part;
}

void Log::note(std::string_view line) const {
  if (lines_) lines_(terminal_text(line));
}

void Log::progress(std::string_view line) {
  const double now = seconds();
  if (now < next_progress_seconds_) return;
  // The lines thin out, so that a day-long job leaves a short log.
  next_progress_seconds_ = now + std::clamp(now / 10.0, 5.0, 300.0);
  const auto whole = static_cast<Index>(now);
  note(fmt::format("[{:02}:{:02}:{:02}] {}", whole / 3600, whole / 60 % 60, whole % 60, line));
}

void Progress::update(Index done) {
  if (done <= done_before_ || done >= total_) return;
  const double left =
      clock_.seconds() * static_cast<double>(total_ - done) / static_cast<double>(done - done_before_);
  const double later = static_cast<double>(log_.later_parts_) * (log_.part_clock_.seconds() + left);
  log_.workload_->pace = {clock_.seconds(), left + later, prepares_};
  if (log_.progress_) return log_.progress_({unit_, done, total_, left});
  log_.progress(fmt::format("{}/{} {}, about {} left", with_commas(done), with_commas(total_), unit_,
                            duration_text(left)));
}

}  // namespace mmdkit
