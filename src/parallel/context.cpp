#include "parallel/context.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {

void Context::require(Index bytes, std::string_view remedy) const {
  log->expect_bytes(held_bytes + bytes);
  if (bytes <= memory_bytes) return;
  const std::string needed = size_text(held_bytes + bytes);
  const std::string allowed = size_text(held_bytes + memory_bytes);
  throw resource_error("this run needs {0} of memory for each rank and has {1}; allow --memory {0}, or {2}",
                       needed, allowed == needed ? "less" : allowed, remedy);
}

}  // namespace mmdkit
