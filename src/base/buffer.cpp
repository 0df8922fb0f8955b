#include "base/buffer.hpp"

#include <cstdlib>

#include "base/memory_budget.hpp"
#include "base/platform.hpp"

namespace mmdkit {

void* allocate_aligned(Index bytes) {
  constexpr Index cache_line = 64;
  constexpr Index huge_page = Index{2} << 20;
  const Index alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  const Index size = round_up(std::max<Index>(bytes, 1), alignment);
  if (bytes < 0) throw std::bad_alloc();
  reserve_memory(size);
  void* memory = std::aligned_alloc(alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == huge_page) advise_huge_pages(memory, size);
  count_buffer_bytes(bytes);
  return memory;
}

void FreeAligned::operator()(void* memory) const {
  std::free(memory);
  count_buffer_bytes(-bytes);
}

}  // namespace mmdkit
