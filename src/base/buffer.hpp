#pragma once

#include <memory>
#include <span>

#include "base/index.hpp"

namespace mmdkit {

/// Memory aligned to a cache line, from the memory budget. Large requests ask for huge pages, which fill
/// several times faster. Throws std::bad_alloc.
void* allocate_aligned(Index bytes);

/// Frees what allocate_aligned gave.
struct FreeAligned {
  void operator()(void* memory) const;

  Index bytes = 0;
};

/// An aligned array of plain values that start uninitialised.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) : data_(static_cast<T*>(allocate_aligned(size * width)), {size * width}) {}

  [[nodiscard]] Index size() const { return data_ ? data_.get_deleter().bytes / width : 0; }
  T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  std::span<T> span() { return std::span<T>(data(), size()); }
  [[nodiscard]] std::span<const T> span() const { return std::span<const T>(data(), size()); }

 private:
  static constexpr Index width = sizeof(T);
  std::unique_ptr<T, FreeAligned> data_;
};

}  // namespace mmdkit
