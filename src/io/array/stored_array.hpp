#pragma once

#include <memory>

#include "base/descriptor.hpp"
#include "base/matrix.hpp"

namespace mmdkit {

/// How a file lays out a row-major array. A vector is one column.
struct ArrayLayout {
  Index rows = 0;
  Index columns = 0;
  Index value_bytes = sizeof(double);
  /// The sides of a chunk are 0 unless the array is stored in chunks.
  Index chunk_rows = 0;
  Index chunk_columns = 0;
  /// To read one value, its whole chunk must be inflated.
  bool compressed = false;

  [[nodiscard]] Index chunk_bytes() const { return chunk_rows * chunk_columns * value_bytes; }
};

/// Numbers in a file, the way round that the file has them, read by the rectangle.
class StoredArray {
 public:
  explicit StoredArray(const ArrayLayout& layout) : layout_(layout) {}
  virtual ~StoredArray() = default;

  [[nodiscard]] const ArrayLayout& layout() const { return layout_; }
  virtual void read(Range rows, Range columns, MutableMatrixView out) const = 0;
  /// Whether several threads may read at once.
  [[nodiscard]] virtual bool is_thread_safe() const { return false; }
  /// From now on, keeps the chunks that were used last, up to this size.
  virtual void keep_chunks(Index /*bytes*/) {}

 private:
  ArrayLayout layout_;
};

using ArrayPointer = std::unique_ptr<StoredArray>;

struct NumberType {
  enum class Kind { real, signed_integer, unsigned_integer };

  Kind kind = Kind::real;
  /// The width is 2, 4 or 8, or for an integer also 1.
  Index bytes = sizeof(double);
  /// The bytes are in the reverse of this machine's order.
  bool swapped = false;
};

/// Values that lie end to end from `offset` on. Throws if the file is too short to hold them.
ArrayPointer raw_array(std::shared_ptr<const Descriptor> file, Index offset, Index rows, Index columns,
                       NumberType type = {});

/// What one source may spend on caches, out of a rank's memory.
inline Index cache_allowance(Index memory_bytes) {
  return std::clamp(memory_bytes / 16, Index{1} << 20, Index{1} << 30);
}

/// A scratch file for so many bytes: in memory if they fit a source's cache, and otherwise on disk.
inline std::shared_ptr<const Descriptor> scratch_for(Index bytes, Index memory_bytes) {
  return std::make_shared<const Descriptor>(bytes <= cache_allowance(memory_bytes)
                                                ? Descriptor::scratch_in_memory()
                                                : Descriptor::scratch_on_disk());
}

}  // namespace mmdkit
