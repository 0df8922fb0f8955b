#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "base/index.hpp"

namespace mmdkit {

/// Memory aligned to a cache line, for std::free. Large requests ask for huge pages, which fill
/// several times faster. Throws std::bad_alloc.
void* allocate_aligned(Index bytes);

/// An aligned array of plain values that start uninitialised.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) : data_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}

  [[nodiscard]] Index size() const { return data_ ? size_ : 0; }
  T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  std::span<T> span() { return std::span<T>(data(), size()); }
  [[nodiscard]] std::span<const T> span() const { return std::span<const T>(data(), size()); }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T, Free> data_;
  Index size_ = 0;
};

}  // namespace mmdkit
