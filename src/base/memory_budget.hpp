#pragma once

#include <new>

#include "base/index.hpp"
#include "mmdkit/error.hpp"

namespace mmdkit {

/// What a rank takes beside the memory that --memory counts: the program, its libraries and MPI's buffers.
inline constexpr Index overhead_bytes = Index{64} << 20;

/// Holds the process to a cap for as long as it lives, by measuring how much it has grown. So nothing has to
/// be listed or given back: names, fragmentation and the libraries' own memory all count. The caps of budgets
/// that overlap in time add up.
class MemoryBudget {
 public:
  explicit MemoryBudget(Index cap_bytes);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  /// The growth of the process since this budget was made.
  [[nodiscard]] Index used_bytes() const;

 private:
  Index bytes_at_start_;
};

/// Thrown in place of an allocation that would pass the cap.
struct OverBudget : std::bad_alloc {
  OverBudget(Index needed, Index cap) : needed_bytes(needed), cap_bytes(cap) {}

  Index needed_bytes;
  Index cap_bytes;
};

/// Comes before each allocation, and throws OverBudget unless it fits. Every Buffer calls it, and in the
/// command and the packages so does operator new. It measures only once a quarter of the room that it last
/// found is spent.
void reserve_memory(std::size_t bytes);

/// Measures now, for the memory that was taken without reserve_memory, and throws OverBudget.
void check_memory();

/// A Buffer reports its bytes, and their negative when it goes, since the system counts only touched pages.
void count_buffer_bytes(Index bytes);

/// The --memory to name where what the rest of the run will take is unknown.
inline Index generous_cap(Index needed_bytes) { return 2 * needed_bytes + (Index{512} << 20); }

/// The error for a run that needs more than its cap. `advice` follows the --memory that it names.
Error memory_refusal(Index needed_bytes, Index cap_bytes, Index ample_bytes, std::string_view advice);

}  // namespace mmdkit
