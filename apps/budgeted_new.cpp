// Makes every container and string reserve from the memory budget. Only a whole program may replace operator
// new, so this is no part of the library. A package's module links it too, and keeps it to itself.

#include <cstdlib>

#include "base/memory_budget.hpp"

void* operator new(std::size_t bytes) {
  mmdkit::reserve_memory(bytes);
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
