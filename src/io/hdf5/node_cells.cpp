// The parts of Node that read items of any type as a column.

#include <unicode/unistr.h>

#include <array>
#include <charconv>
#include <cmath>
#include <deque>
#include <exception>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "io/hdf5/library.hpp"
#include "io/hdf5/node.hpp"

namespace mmdkit::hdf5 {
namespace {

/// The items of a data set, a field or an attribute.
struct Items {
  hid_t type;
  Index count = 0;
  /// Reads all of them into memory, as the given type.
  std::function<void(hid_t, void*)> read;
  std::optional<Index> missing;
  /// The position of the first item in its data set.
  Index first = 0;
  /// Whether the library allocates the strings of variable length that `read` gives, for its caller to free.
  bool leaves_strings = false;

  template <typename T>
  [[nodiscard]] std::vector<T> as(hid_t native_type) const {
    std::vector<T> values(count);
    read(native_type, values.data());
    return values;
  }
};

/// Strings that the file marks as UTF-8 are that, whatever --encoding says.
CellColumn string_cells(const Items& items, const std::string& encoding, const std::string& place) {
  const bool is_marked = H5Tget_cset(items.type) == H5T_CSET_UTF8;
  Decoder decoder(is_marked ? "" : encoding);
  CellColumn cells;
  const auto add = [&](std::string_view bytes) {
    if (decoder.fault().empty()) cells.push_back(is_ascii(bytes) ? bytes : decoder.decode(bytes));
  };
  if (H5Tis_variable_str(items.type) > 0) {
    const Handle native(H5Tcopy(H5T_C_S1));
    H5Tset_size(native, H5T_VARIABLE);
    H5Tset_cset(native, H5Tget_cset(items.type));
    for (char* text : items.as<char*>(native)) {
      add(text == nullptr ? "" : text);
      if (items.leaves_strings) H5free_memory(text);
    }
  } else {
    const std::size_t size = H5Tget_size(items.type);
    std::string all(items.count * size, '\0');
    items.read(items.type, all.data());
    const bool padded_with_spaces = H5Tget_strpad(items.type) == H5T_STR_SPACEPAD;
    for (Index i = 0; i < items.count; ++i) {
      const std::string_view text(&all[i * size], strnlen(&all[i * size], size));
      add(padded_with_spaces ? trim(text) : text);
    }
  }
  if (decoder.fault().empty()) return cells;
  throw input_error(
      "{}: in item {}, {}; {}", place, items.first + cells.size() - 1, decoder.fault(),
      is_marked ? "export it again" : "name the encoding of its text, such as --encoding windows-1252");
}

/// An enumeration's names by their values. Booleans are spelled as pandas writes them to text.
std::map<Index, std::string> enumerated_names(hid_t type) {
  std::map<Index, std::string> names;
  if (H5Tget_class(type) != H5T_ENUM || H5Tget_size(type) > sizeof(Index)) return names;
  const Handle base(H5Tget_super(type));
  for (int i = 0; i < H5Tget_nmembers(type); ++i) {
    Index value = 0;
    H5Tget_member_value(type, i, &value);
    H5Tconvert(base, H5T_NATIVE_INT64, 1, &value, nullptr, H5P_DEFAULT);
    const std::string name = member_name(type, i);
    names[value] = name == "TRUE" ? "True" : name == "FALSE" ? "False" : name == "NA" ? "" : name;
  }
  return names;
}

CellColumn spelled_integers(const Items& items) {
  CellColumn cells;
  if (H5Tget_class(items.type) == H5T_INTEGER && H5Tget_sign(items.type) == H5T_SGN_NONE) {
    for (const auto value : items.as<std::uint64_t>(H5T_NATIVE_UINT64))
      cells.push_back(std::to_string(value));
    return cells;
  }
  std::map<Index, std::string> names = enumerated_names(items.type);
  if (items.missing) names[*items.missing] = "";
  for (const Index value : items.as<Index>(H5T_NATIVE_INT64)) {
    const auto named = names.find(value);
    cells.push_back(named == names.end() ? std::to_string(value) : named->second);
  }
  return cells;
}

bool is_whole(double value) { return value == std::floor(value) && std::abs(value) < 0x1p62; }

/// The decimal number that a float stands for: a dose of 0.1, and not of 0.100000001490116.
double decimal_value(float value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific).ptr;
  return CellFormat().number({digits.data(), end}).value_or(value);
}

CellColumn number_cells(const Items& items) {
  const bool are_reals = content_of(items.type) == Content::reals;
  const bool are_floats = are_reals && H5Tget_size(items.type) <= sizeof(float);
  std::vector<double> values = items.as<double>(H5T_NATIVE_DOUBLE);
  if (items.missing) std::ranges::replace(values, static_cast<double>(*items.missing), not_a_number);
  for (double& value : values)  // Adding 0 turns -0 into 0.
    value = are_floats && !is_whole(value) ? decimal_value(static_cast<float>(value)) : value + 0.0;
  if (std::ranges::none_of(values, [](double value) { return std::abs(value) >= 0x1p53; }))
    return {"", std::make_shared<std::vector<double>>(std::move(values))};
  // Such long numbers are ids, which need all their digits and no exponent.
  if (!are_reals) return spelled_integers(items);
  CellColumn cells;
  for (const double value : values)
    cells.push_back(is_whole(value) ? std::to_string(static_cast<Index>(value)) : number_cell(value));
  return cells;
}

CellColumn item_cells(const OpenFile& file, const Items& items, const std::string& place) {
  if (items.count == 0) return CellColumn();
  // The library loops on a damaged heap of strings. A sound one takes a hundredth of this.
  const auto guard = file.guard(place, 2.0 + 1e-4 * static_cast<double>(items.count));
  const Content held = content_of(items.type);
  if (held == Content::text) return string_cells(items, file.encoding, place);
  if (held != Content::integers && held != Content::reals)
    throw input_error("{} should hold text or numbers, but does not; export it again", place);
  return H5Tget_class(items.type) == H5T_ENUM ? spelled_integers(items) : number_cells(items);
}

/// Holds the strings of variable length that a read gives. Their size is unknown beforehand, and the
/// library's own allocations would pass the memory budget by.
struct StringRoom {
  std::deque<std::string> strings;
  /// An exception must not pass through the library.
  std::exception_ptr refusal;

  static void* allocate(std::size_t bytes, void* room) {
    auto& [strings, refusal] = *static_cast<StringRoom*>(room);
    try {
      return strings.emplace_back(bytes, '\0').data();
    } catch (const std::bad_alloc&) {
      refusal = std::current_exception();
      return nullptr;
    }
  }
};

void read_items(hid_t dataset, SomeRows part, hid_t type, void* out, StringRoom& room,
                const std::string& place) {
  const Handle stored(checked(H5Dget_space(dataset), place));
  Handle memory(H5Scopy(stored));
  if (part) {
    const auto start = static_cast<hsize_t>(part->begin);
    const auto count = static_cast<hsize_t>(part->size());
    checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, &start, nullptr, &count, nullptr), place);
    memory = Handle(H5Screate_simple(1, &count, nullptr));
  }
  const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  H5Pset_vlen_mem_manager(
      transfer, StringRoom::allocate, &room, [](void* /*string*/, void* /*room*/) {}, nullptr);
  const herr_t status = H5Dread(dataset, type, memory, stored, transfer, out);
  if (room.refusal) std::rethrow_exception(room.refusal);
  checked(status, place);
}

/// MATLAB keeps a character vector as UTF-16, and an empty one as its dimensions.
std::string matlab_text(hid_t dataset, const std::string& place) {
  if (H5Aexists(dataset, "MATLAB_empty") > 0) return "";
  const Index length = item_count(shape_of(Handle(checked(H5Dget_space(dataset), place)), place));
  if (H5Tget_size(Handle(H5Dget_type(dataset))) != sizeof(char16_t) || length > 1 << 20) {
    throw input_error("{} holds a cell that is not a line of text; save it with cellstr()", place);
  }
  std::u16string units(length, u'\0');
  checked(H5Dread(dataset, H5T_NATIVE_UINT16, H5S_ALL, H5S_ALL, H5P_DEFAULT, units.data()), place);
  std::string text;
  return icu::UnicodeString(units.data(), static_cast<int>(length)).toUTF8String(text);
}

}  // namespace

std::vector<std::string> Node::attributes(const std::string& key) const {
  if (!has_attribute(key)) return {};
  const Attribute attribute(open(), key, name());
  const auto read = [&](hid_t type, void* out) {
    checked(H5Aread(attribute.handle, type, out), attribute.place);
  };
  return item_cells(*file_,
                    {.type = attribute.type, .count = attribute.count, .read = read, .leaves_strings = true},
                    attribute.place)
      .spellings();
}

CellColumn Node::cells(SomeRows part, const std::string& field) const {
  const std::string place = name();
  const Handle dataset = open_values();
  const Handle type = stored_type(dataset, field, place);
  StringRoom room;
  const auto read = [&](hid_t native, void* out) {
    read_items(dataset, part, memory_type(native, field), out, room, place);
  };
  const Index count = count_to_load(sizeof(std::string) + H5Tget_size(type), part);
  return item_cells(*file_, {type, count, read, missing_integer(*this, type), part ? part->begin : 0}, place);
}

CellColumn Node::matlab_cells() const {
  const std::string place = name();
  const Handle dataset = open_values();
  std::vector<hobj_ref_t> cells(count_to_load(sizeof(std::string)));
  checked(H5Dread(dataset, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.data()), place);
  CellColumn texts;
  for (const hobj_ref_t& cell : cells) {
    const Handle target(checked(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &cell), place));
    texts.push_back(matlab_text(target, place));
  }
  return texts;
}

}  // namespace mmdkit::hdf5
