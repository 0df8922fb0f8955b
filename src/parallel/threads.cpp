#include "parallel/threads.hpp"

#include <omp.h>

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "base/log.hpp"

namespace mmdkit {
namespace {

/// Counts the threads of a team that have run out of items.
class TeamBarrier {
 public:
  /// Thread 0 stays until all have come, and returns what `waiting` has thrown meanwhile.
  std::exception_ptr arrive(const std::function<void()>& waiting) {
    const auto all_have_come = [this, team = omp_get_num_threads()] { return count_ == team; };
    std::unique_lock lock(mutex_);
    ++count_;
    changed_.notify_one();
    try {
      while (omp_get_thread_num() == 0 &&
             !changed_.wait_for(lock, std::chrono::milliseconds(50), all_have_come))
        waiting();
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

}  // namespace

void parallel_for(int threads, Index count, const std::function<void(Index, int)>& work) {
  parallel_for_a_while(threads, count, HUGE_VAL, work);
}

void parallel_for_brief(int threads, Index count, const std::function<void(Index, int)>& work) {
  // A wait is remembered for so many times its length.
  constexpr double memory_of_waits = 30.0;
  thread_local double waited = 0.0;
  thread_local Stopwatch since_wait;
  const Stopwatch clock;
  const double alone_seconds = since_wait.seconds() < memory_of_waits * waited ? waited : 0.0;
  Index first = 0;
  for (; first < count && clock.seconds() < alone_seconds; ++first) work(first, 0);
  if (first == count) return;

  std::atomic<double> last_item_ended = 0.0;
  parallel_for(threads, count - first, [&](Index item, int thread) {
    work(first + item, thread);
    last_item_ended = clock.seconds();
  });
  waited = clock.seconds() - last_item_ended;
  since_wait = {};
}

Index parallel_for_a_while(int threads, Index count, double seconds,
                           const std::function<void(Index, int)>& work,
                           const std::function<void()>& waiting) {
  const Stopwatch clock;
  const bool timed = std::isfinite(seconds);
  std::atomic<Index> next = 0;
  std::atomic<bool> stop = false;
  std::exception_ptr failure;
  Index failed_item = count;

  const auto take_items = [&](int thread) {
    while (!stop.load(std::memory_order_relaxed)) {
      const Index item = next++;
      if (item >= count) return;
      try {
        work(item, thread);
      } catch (...) {
        stop = true;
#pragma omp critical(mmdkit_failure)
        if (item < failed_item) {
          failed_item = item;
          failure = std::current_exception();
        }
      }
      if (timed && clock.seconds() > seconds) stop = true;
    }
  };
  if (threads == 1 || count <= 1) {
    take_items(0);
  } else {
    TeamBarrier barrier;
#pragma omp parallel num_threads(threads) default(none) shared(take_items, waiting, barrier, failure)
    {
      take_items(omp_get_thread_num());
      if (const std::exception_ptr thrown = waiting ? barrier.arrive(waiting) : nullptr) {
#pragma omp critical(mmdkit_failure)
        failure = thrown;
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
  return std::min(next.load(), count);
}

CpuSet usable_cpus() {
  CpuSet cpus;
  const int places = omp_get_proc_bind() == omp_proc_bind_false ? 0 : omp_get_num_places();
  for (int place = 0; place < places; ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (const int number : numbers) cpus |= CpuSet(1) << number;
  }
  return cpus.any() ? cpus : cpus_of(0);
}

bool pinning_crowds(bool cpus_are_shared) {
  const omp_proc_bind_t policy = omp_get_proc_bind();
  if (policy == omp_proc_bind_false) return false;
  const bool keeps_apart =
      policy == omp_proc_bind_true || policy == omp_proc_bind_close || policy == omp_proc_bind_spread;
  return cpus_are_shared || !keeps_apart;
}

void unpin_threads(int threads) {
  CpuSet cpus = usable_cpus();
#pragma omp parallel num_threads(threads) default(none) shared(cpus)
  run_on(cpus);
}

void dismiss_threads() { omp_pause_resource_all(omp_pause_soft); }

}  // namespace mmdkit
