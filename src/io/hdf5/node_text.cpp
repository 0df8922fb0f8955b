// The parts of Node that read items of any type as text.

#include <unicode/unistr.h>

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/hdf5/library.hpp"
#include "io/hdf5/node.hpp"

namespace mmdkit::hdf5 {
namespace {

using Texts = std::vector<std::string>;

/// The items of a data set, a field or an attribute.
struct Items {
  hid_t type;
  Index count = 0;
  /// Reads all of them into memory, as the given type.
  std::function<void(hid_t, void*)> read;
  std::optional<Index> missing;

  template <typename T>
  [[nodiscard]] std::vector<T> as(hid_t native_type) const {
    std::vector<T> values(count);
    read(native_type, values.data());
    return values;
  }
};

Texts string_texts(const Items& items) {
  Texts texts;
  texts.reserve(items.count);
  if (H5Tis_variable_str(items.type) > 0) {
    const Handle native(H5Tcopy(H5T_C_S1));
    H5Tset_size(native, H5T_VARIABLE);
    H5Tset_cset(native, H5Tget_cset(items.type));
    for (char* text : items.as<char*>(native)) {
      texts.emplace_back(text == nullptr ? "" : text);
      H5free_memory(text);
    }
    return texts;
  }
  const std::size_t size = H5Tget_size(items.type);
  std::string all(items.count * size, '\0');
  items.read(items.type, all.data());
  const bool padded_with_spaces = H5Tget_strpad(items.type) == H5T_STR_SPACEPAD;
  for (Index i = 0; i < items.count; ++i) {
    const std::string_view text(&all[i * size], strnlen(&all[i * size], size));
    texts.emplace_back(padded_with_spaces ? trim(text) : text);
  }
  return texts;
}

/// Whole numbers get no exponent, so that 1e15 stored as a real is the id that text would show.
template <typename T>
Texts real_texts(const Items& items, hid_t native_type) {
  Texts texts;
  texts.reserve(items.count);
  for (const T value : items.as<T>(native_type)) {
    const bool whole = value == std::floor(value) && std::abs(value) < T{0x1p62};
    texts.push_back(std::isnan(value) ? ""
                    : whole           ? std::to_string(static_cast<Index>(value))
                                      : fmt::format("{}", value));
  }
  return texts;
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

Texts integer_texts(const Items& items) {
  Texts texts;
  texts.reserve(items.count);
  if (H5Tget_class(items.type) == H5T_INTEGER && H5Tget_sign(items.type) == H5T_SGN_NONE) {
    for (const auto value : items.as<std::uint64_t>(H5T_NATIVE_UINT64))
      texts.push_back(std::to_string(value));
    return texts;
  }
  std::map<Index, std::string> names = enumerated_names(items.type);
  if (items.missing) names[*items.missing] = "";
  for (const Index value : items.as<Index>(H5T_NATIVE_INT64)) {
    const auto named = names.find(value);
    texts.push_back(named == names.end() ? std::to_string(value) : named->second);
  }
  return texts;
}

Texts item_texts(const OpenFile& file, const Items& items, const std::string& place) {
  if (items.count == 0) return {};
  // The library loops on a damaged heap of strings. A sound one takes a hundredth of this.
  const auto guard = file.guard(place, 2.0 + 1e-4 * static_cast<double>(items.count));
  switch (content_of(items.type)) {
    case Content::text:
      return string_texts(items);
    case Content::integers:
      return integer_texts(items);
    case Content::reals:
      return H5Tget_size(items.type) <= sizeof(float) ? real_texts<float>(items, H5T_NATIVE_FLOAT)
                                                      : real_texts<double>(items, H5T_NATIVE_DOUBLE);
    default:
      throw input_error("{} should hold text or numbers, but does not; export it again", place);
  }
}

void read_items(hid_t dataset, Range items, hid_t type, void* out, const std::string& place) {
  const auto start = static_cast<hsize_t>(items.begin);
  const auto count = static_cast<hsize_t>(items.size());
  const Handle stored(checked(H5Dget_space(dataset), place));
  checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, &start, nullptr, &count, nullptr), place);
  checked(H5Dread(dataset, type, Handle(H5Screate_simple(1, &count, nullptr)), stored, H5P_DEFAULT, out),
          place);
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

Texts Node::attributes(const std::string& key) const {
  if (!has_attribute(key)) return {};
  const Attribute attribute(open(), key, name());
  const auto read = [&](hid_t type, void* out) {
    checked(H5Aread(attribute.handle, type, out), attribute.place);
  };
  return item_texts(*file_, {attribute.type, attribute.count, read}, attribute.place);
}

Texts Node::texts(const std::string& field) const {
  const std::string place = name();
  const Handle dataset = open_values();
  const Handle type = stored_type(dataset, field, place);
  const auto read = [&](hid_t native, void* out) {
    checked(H5Dread(dataset, memory_type(native, field), H5S_ALL, H5S_ALL, H5P_DEFAULT, out), place);
  };
  const Index count = count_to_load(sizeof(std::string) + H5Tget_size(type));
  return item_texts(*file_, {type, count, read, missing_integer(*this, type)}, place);
}

Texts Node::texts(Range items) const {
  const std::string place = name();
  const Handle dataset = open_values();
  const Handle type = stored_type(dataset, "", place);
  if (items.size() > memory_bytes() / static_cast<Index>(sizeof(std::string) + H5Tget_size(type)))
    (void)count_to_load(sizeof(std::string) + H5Tget_size(type));  // Throws.
  const auto read = [&](hid_t native, void* out) { read_items(dataset, items, native, out, place); };
  return item_texts(*file_, {type, items.size(), read, missing_integer(*this, type)}, place);
}

std::vector<Index> Node::integers(Range items) const {
  std::vector<Index> values(items.size());
  read_items(open_values(), items, H5T_NATIVE_INT64, values.data(), name());
  return values;
}

Texts Node::matlab_texts() const {
  const std::string place = name();
  const Handle dataset = open_values();
  std::vector<hobj_ref_t> cells(count_to_load(sizeof(std::string)));
  checked(H5Dread(dataset, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.data()), place);
  Texts texts;
  for (const hobj_ref_t& cell : cells) {
    const Handle target(checked(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &cell), place));
    texts.push_back(matlab_text(target, place));
  }
  return texts;
}

}  // namespace mmdkit::hdf5
