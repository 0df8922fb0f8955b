#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/array/stored_array.hpp"

namespace mmdkit {
namespace {

/// Reading through a gap of this size costs about as much as a system call.
constexpr Index skipped_bytes = 2048;
/// So many bytes are still in the cache when they are converted.
constexpr Index staged_bytes = Index{1} << 18;

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double special = fraction == 0 ? HUGE_VAL : not_a_number;
    const double finite = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    return std::copysign(exponent == 31 ? special : finite, bits >> 15 == 0 ? 1.0 : -1.0);
  }
};

using Convert = void (*)(const std::byte*, std::span<double>);

template <typename T, bool swapped>
void convert(const std::byte* bytes, std::span<double> out) {
  for (double& value : out) {
    std::array<std::byte, sizeof(T)> item;
    std::memcpy(item.data(), bytes, sizeof(T));
    if constexpr (swapped) std::reverse(item.begin(), item.end());
    value = static_cast<double>(std::bit_cast<T>(item));
    bytes += sizeof(T);
  }
}

/// The converter for whichever of the types has the right size.
template <typename... T>
Convert converter_among(NumberType type) {
  Convert found = nullptr;
  ((found = type.bytes != sizeof(T) ? found : type.swapped ? convert<T, true> : convert<T, false>), ...);
  return found;
}

Convert converter(NumberType type) {
  if (type.kind == NumberType::Kind::real) return converter_among<Half, float, double>(type);
  if (type.kind == NumberType::Kind::signed_integer) {
    return converter_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type);
  }
  return converter_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type);
}

class RawArray final : public StoredArray {
 public:
  RawArray(std::shared_ptr<const Descriptor> file, Index offset, const ArrayLayout& layout, NumberType type)
      : StoredArray(layout), file_(std::move(file)), offset_(offset), convert_(converter(type)) {}

  void read(Range rows, Range columns, MutableMatrixView out) const override {
    const Index width = layout().columns;
    const Index first = rows.begin * width + columns.begin;
    if (columns.size() == width && out.stride == width) {
      read_run(first, std::span(out.data, rows.size() * width));
    } else if ((width - columns.size()) * size() <= skipped_bytes && width * size() <= staged_bytes) {
      read_through_gaps(first, out);
    } else {
      for (Index i = 0; i < rows.size(); ++i) read_run(first + i * width, out.row(i));
    }
  }

  [[nodiscard]] bool is_thread_safe() const override { return true; }

 private:
  [[nodiscard]] Index size() const { return layout().value_bytes; }

  [[nodiscard]] const std::byte* stage(Index first, Index count) const {
    thread_local std::vector<std::byte> staging(staged_bytes);
    file_->read_at(offset_ + first * size(), std::span(staging).first(count * size()));
    return staging.data();
  }

  void read_run(Index first, std::span<double> out) const {
    if (convert_ == convert<double, false>) {
      return file_->read_at(offset_ + first * size(), std::as_writable_bytes(out));
    }
    const Index step = staged_bytes / size();
    for (Index at = 0; at < std::ssize(out); at += step) {
      const Index count = std::min(step, std::ssize(out) - at);
      convert_(stage(first + at, count), out.subspan(at, count));
    }
  }

  void read_through_gaps(Index first, MutableMatrixView out) const {
    const Index width = layout().columns;
    const Index step = staged_bytes / (width * size());
    for (Index at = 0; at < out.rows; at += step) {
      const Index count = std::min(step, out.rows - at);
      const std::byte* bytes = stage(first + at * width, (count - 1) * width + out.columns);
      for (Index i = 0; i < count; ++i) convert_(bytes + i * width * size(), out.row(at + i));
    }
  }

  std::shared_ptr<const Descriptor> file_;
  Index offset_;
  Convert convert_;
};

}  // namespace

ArrayPointer raw_array(std::shared_ptr<const Descriptor> file, Index offset, Index rows, Index columns,
                       NumberType type) {
  const Index needed = rows * columns * type.bytes;
  if (offset < 0 || file->size() - offset < needed) {
    throw input_error(
        "{} is truncated: {} x {} values need {} bytes, but {} are there; copy or export it again",
        file->name(), with_commas(rows), with_commas(columns), with_commas(needed),
        with_commas(offset < 0 ? 0 : std::max<Index>(0, file->size() - offset)));
  }
  return std::make_unique<RawArray>(std::move(file), offset, ArrayLayout{rows, columns, type.bytes}, type);
}

}  // namespace mmdkit
