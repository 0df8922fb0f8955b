#include "base/memory_budget.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The part of the overhead that is left once the program and MPI are loaded.
constexpr Index slack_bytes = overhead_bytes / 8 * 3;
/// A thread adds up its small allocations to this size before it reports them.
constexpr Index reported_bytes = Index{1} << 15;
/// So much may be allocated between two measurements in any case, such as for the message of a refusal.
constexpr Index least_credit_bytes = Index{1} << 20;
constexpr Index unlimited_bytes = Index{1} << 56;

/// The account of the whole process.
struct Ledger {
  std::mutex mutex;
  Index budgets = 0;
  Index cap_bytes = 0;
  Index bytes_at_start = 0;
  /// What may be allocated before the next measurement, even if none of it is freed.
  std::atomic<Index> credit_bytes = unlimited_bytes;
  std::atomic<Index> buffer_bytes = 0;
};
constinit Ledger ledger;

/// Measures, and renews the credit. It must not allocate, since operator new calls it.
void settle_ledger(Index bytes) {
  const std::lock_guard lock(ledger.mutex);
  if (ledger.budgets == 0) return ledger.credit_bytes.store(unlimited_bytes);
  const auto needed_bytes = [&] {
    return std::max(allocated_bytes() - ledger.bytes_at_start, ledger.buffer_bytes.load()) + bytes;
  };
  const Index limit = ledger.cap_bytes + slack_bytes;
  Index needed = needed_bytes();
  if (needed > limit) {
    release_freed_memory();
    needed = needed_bytes();
  }
  // Only a part of the room is lent, since the pages that a container has reserved count once it fills them.
  ledger.credit_bytes = std::max((limit - needed) / 4, least_credit_bytes);
  // A second exception, from a destructor, would end the process.
  if (needed > limit && std::uncaught_exceptions() == 0) throw OverBudget(needed, ledger.cap_bytes);
}

}  // namespace

MemoryBudget::MemoryBudget(Index cap_bytes) : bytes_at_start_(allocated_bytes()) {
  const std::lock_guard lock(ledger.mutex);
  if (ledger.budgets++ == 0) {
    ledger.cap_bytes = 0;
    ledger.bytes_at_start = bytes_at_start_;
  }
  ledger.cap_bytes = std::min(ledger.cap_bytes + std::min(cap_bytes, unlimited_bytes), unlimited_bytes);
  ledger.credit_bytes = 0;
}

// The cap stays in the sum until the last budget goes, since the results that it allowed stay too.
MemoryBudget::~MemoryBudget() {
  const std::lock_guard lock(ledger.mutex);
  --ledger.budgets;
}

Index MemoryBudget::used_bytes() const { return allocated_bytes() - bytes_at_start_; }

void reserve_memory(std::size_t bytes) {
  constexpr Index header_bytes = 16;
  thread_local Index unreported = 0;
  unreported += static_cast<Index>(std::min<std::size_t>(bytes, unlimited_bytes)) + header_bytes;
  if (unreported < reported_bytes) return;
  const Index reported = std::exchange(unreported, 0);
  if ((ledger.credit_bytes -= reported) < 0) settle_ledger(reported);
}

void check_memory() { settle_ledger(0); }

void count_buffer_bytes(Index bytes) {
  if (std::abs(bytes) >= reported_bytes) ledger.buffer_bytes += bytes;
}

Error memory_refusal(Index needed_bytes, Index cap_bytes, Index ample_bytes, std::string_view advice) {
  const std::string needed = size_text(needed_bytes);
  const std::string cap = size_text(cap_bytes);
  return resource_error(
      "this run needs at least {} of memory for each rank and has {}; allow --memory {}, {}", needed,
      cap == needed ? "less" : cap, size_text(ample_bytes), advice);
}

}  // namespace mmdkit
