#include "parallel/threads.hpp"

#include <omp.h>

#include <atomic>
#include <cmath>
#include <exception>

#include "base/log.hpp"

namespace mmdkit {

void parallel_for(int threads, Index count, const std::function<void(Index, int)>& work) {
  parallel_for_a_while(threads, count, HUGE_VAL, work);
}

Index parallel_for_a_while(int threads, Index count, double seconds,
                           const std::function<void(Index, int)>& work) {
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
#pragma omp parallel num_threads(threads) default(none) shared(take_items)
    take_items(omp_get_thread_num());
  }
  if (failure) std::rethrow_exception(failure);
  return std::min(next.load(), count);
}

}  // namespace mmdkit
