// NumPy's .npy: a magic string, a version, the length of a header that is a Python dictionary, the values.

#include <array>
#include <bit>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/array/dense_source.hpp"
#include "io/binary/description.hpp"
#include "io/binary/readers.hpp"
#include "io/files/input_file.hpp"

namespace mmdkit {
namespace {

constexpr Index max_header_bytes = 1 << 20;

Error damaged(const std::string& file, std::string_view part) {
  return input_error("{} has a damaged .npy header ({}); save it again with numpy.save", file, part);
}

struct Header {
  std::string dictionary;
  Index data_offset = 0;
};

Header read_header(const Descriptor& file) {
  std::array<std::uint8_t, 12> lead{};
  file.read_at(0, std::as_writable_bytes(std::span(lead)));
  const int version = lead[6];
  if (version < 1 || version > 3) throw damaged(file.name(), fmt::format("version {}", version));
  const Index start = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = start - 1; at >= 8; --at) length = length << 8 | lead[at];
  if (length > max_header_bytes) throw damaged(file.name(), "its length");
  Header header{std::string(length, ' '), start + length};
  file.read_at(start, std::as_writable_bytes(std::span(header.dictionary)));
  std::ranges::replace(header.dictionary, '"', '\'');
  return header;
}

/// The text from a key's value to the end of the dictionary.
std::string_view value_of(const std::string& file, std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(fmt::format("'{}'", key)));
  if (colon == std::string_view::npos) throw damaged(file, key);
  return trim(dictionary.substr(colon + 1));
}

NumberType number_type(const std::string& file, std::string_view value) {
  const std::string_view code = value.starts_with('\'') ? value.substr(1, value.find('\'', 1) - 1) : "";
  const std::string_view known = " f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1 ";
  if (code.size() != 3 || std::string_view("<>|=").find(code[0]) == std::string_view::npos ||
      known.find(fmt::format(" {} ", code.substr(1))) == std::string_view::npos) {
    throw input_error("{} holds {}, not real numbers; save it with .astype(float), or as CSV", file,
                      value.starts_with('[') ? "records" : fmt::format("values of type '{:.12}'", code));
  }
  using enum NumberType::Kind;
  const NumberType::Kind kind = code[1] == 'f' ? real : code[1] == 'i' ? signed_integer : unsigned_integer;
  return {kind, code[2] - '0', code[0] == (std::endian::native == std::endian::little ? '>' : '<')};
}

std::vector<Index> shape_from(const std::string& file, std::string_view value) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) throw damaged(file, "shape");
  std::vector<std::string> pieces = split(value.substr(1, close - 1), ',');
  if (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  std::vector<Index> shape;
  for (const std::string& piece : pieces) {
    Index size = -1;
    const std::string_view rest = std::from_chars(piece.data(), piece.data() + piece.size(), size).ptr;
    if (size < 0 || !(rest.empty() || rest == "L")) throw damaged(file, "shape");  // Python 2 wrote 3L.
    shape.push_back(size);
  }
  if (shape.empty() || shape.size() > 2) {
    throw input_error("{} has {}; reshape it to samples x features", file,
                      count_of(std::ssize(shape), "dimension"));
  }
  return shape;
}

Description describe_npy(const InputFile& file, Index memory_bytes) {
  const std::string& name = file.path();
  const Header header = read_header(*file.descriptor());
  const NumberType type = number_type(name, value_of(name, header.dictionary, "descr"));
  const std::vector<Index> shape = shape_from(name, value_of(name, header.dictionary, "shape"));
  const std::string_view order = value_of(name, header.dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) throw damaged(name, "fortran_order");

  const bool is_vector = shape.size() == 1;
  const bool flipped = !is_vector && order.starts_with("True");
  const Index rows = shape[0];
  const Index columns = is_vector ? 1 : shape[1];
  // This comes before the checks of the shape, which would blame the limits or the memory.
  const Index stored_bytes = file.descriptor()->size() - header.data_offset;
  if (columns > 0 && rows > stored_bytes / type.bytes / columns) {
    throw input_error("{} is truncated: it declares {} x {} values, but holds {}; copy or export it again",
                      name, with_commas(rows), with_commas(columns), with_commas(stored_bytes / type.bytes));
  }
  const auto open = [=, offset = header.data_offset](bool samples_in_columns) {
    ArrayPointer array =
        raw_array(file.descriptor(), offset, flipped ? columns : rows, flipped ? rows : columns, type);
    // A header that declares too little would otherwise drop samples, or shear every row.
    if (const Index extra = file.descriptor()->size() - offset - rows * columns * type.bytes; extra > 0) {
      throw input_error("{} has {} after its {} x {} values; save one array in each file", name,
                        count_of(extra, "byte"), rows, columns);
    }
    return dense_source(name, std::move(array), samples_in_columns != flipped, memory_bytes);
  };
  return {"npy", {rows, columns, open}, is_vector ? SamplesIn::rows : SamplesIn::automatic};
}

}  // namespace

Dataset read_npy(const Context& context, const InputSpec& input, const ReadOptions& options) {
  if (!input.path.empty()) {
    throw input_error("{} holds one array and no data sets; leave out \":{}\"", input.file, input.path);
  }
  return read_on_every_rank(context.comm, input.file, [=](const InputFile& file) {
    return to_dataset(input.name(), describe_npy(file, context.memory_bytes), options, context.memory_bytes);
  });
}

}  // namespace mmdkit
