#include "io/hdf5/library.hpp"

#include <lzf.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"

namespace mmdkit::hdf5 {
namespace {

/// h5py's filter, for reading. Its third parameter, where there is one, is the size of a chunk.
std::size_t inflate_lzf(unsigned /*flags*/, std::size_t parameter_count, const unsigned* parameters,
                        std::size_t bytes, std::size_t* buffer_bytes, void** buffer) {
  std::size_t room = parameter_count >= 3 && parameters[2] != 0 ? parameters[2] : *buffer_bytes;
  for (; room > 0 && room <= UINT_MAX; room *= 2) {
    void* inflated = H5allocate_memory(room, false);
    if (inflated == nullptr) break;
    const unsigned size = lzf_decompress(*buffer, bytes, inflated, room);
    const bool needs_room = errno == E2BIG;
    if (size > 0) {
      H5free_memory(std::exchange(*buffer, inflated));
      *buffer_bytes = room;
      return size;
    }
    H5free_memory(inflated);
    if (!needs_room) break;
  }
  return 0;
}

std::recursive_mutex library_mutex;

}  // namespace

Quiet::Quiet() : lock_(library_mutex) {
  // The library's clean-up at exit crashes on a file that a full disk kept from closing. This only has an
  // effect before the first other call in the process.
  H5dont_atexit();
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  if (printer_ != nullptr) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() {
  if (printer_ != nullptr) H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
}

Handle file_access() {
  // One that is there already, such as h5py's, may also compress, which this one cannot.
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, inflate_lzf};
  if (unsigned abilities = 0; H5Zget_filter_info(lzf.id, &abilities) < 0) H5Zregister(&lzf);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);
  return access;
}

std::string last_error() {
  std::string reason = "no reason given";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &reason);
  // A failed system call comes with a page of details, of which one matters.
  constexpr std::string_view system_key = "error message = '";
  if (const std::size_t key = reason.find(system_key); key != std::string::npos) {
    reason.erase(0, key + system_key.size());
    return reason.substr(0, reason.find('\''));
  }
  return reason.substr(0, reason.find('\n'));
}

void throw_unreadable(const std::string& place) {
  const std::string reason = last_error();
  if (reason.starts_with("truncated file")) {
    throw input_error("{} is truncated (HDF5: {}); copy or export it again", place, reason);
  }
  if (reason.find("already open for write") != std::string::npos) {
    throw input_error(
        "{} is marked as being written; close the program that has it open, or run `h5clear -s`", place);
  }
  // The header of an object has had two versions since 1.8, so a third is damage.
  if (reason.find("version") != std::string::npos && reason.find("object header") == std::string::npos) {
    throw input_error(
        "{} was written by a newer HDF5 library than mmdkit's {}.{}, or else is damaged (HDF5: {}); "
        "write it in the earliest format, as h5py does with libver=\"earliest\", or build mmdkit with a "
        "newer HDF5",
        place, H5_VERS_MAJOR, H5_VERS_MINOR, reason);
  }
  throw input_error("{} is damaged or cannot be read (HDF5: {}); copy or export it again", place, reason);
}

Content content_of(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_ENUM:
      return Content::integers;
    case H5T_FLOAT:
      return Content::reals;
    case H5T_STRING:
      return Content::text;
    case H5T_COMPOUND:
      return Content::records;
    default:
      return Content::other;
  }
}

std::string member_name(hid_t type, int member) {
  char* text = H5Tget_member_name(type, member);
  std::string name = text == nullptr ? "" : text;
  H5free_memory(text);
  return name;
}

Handle stored_type(hid_t dataset, const std::string& field, const std::string& place) {
  Handle type(checked(H5Dget_type(dataset), place));
  if (field.empty()) return type;
  const int member = H5Tget_member_index(type, field.c_str());
  if (member < 0) throw input_error("{} lacks the field \"{}\"; export it again", place, field);
  return Handle(checked(H5Tget_member_type(type, member), place));
}

Handle memory_type(hid_t type, const std::string& field) {
  if (field.empty()) return Handle(H5Tcopy(type));
  Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
  H5Tinsert(record, field.c_str(), 0, type);
  return record;
}

std::optional<Index> missing_integer(const Node& node, hid_t type) {
  if (H5Tget_class(type) != H5T_INTEGER || H5Tget_sign(type) != H5T_SGN_2) return {};
  const std::size_t bytes = H5Tget_size(type);
  const bool has_na =
      node.attribute("storage.mode") == "logical" || (bytes >= 4 && node.has_attribute("rhdf5-NA.OK"));
  if (!has_na || bytes > 8) return {};
  return std::numeric_limits<Index>::min() >> (64 - 8 * bytes);
}

std::vector<Index> shape_of(hid_t space, const std::string& place) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr), place);
  double items = 1.0;
  for (int i = 0; i < rank; ++i) items *= std::max(1.0, static_cast<double>(sizes[i]));
  if (items > 0x1p56) {
    throw input_error("{} declares {:.3g} items, so it is damaged; copy or export it again", place, items);
  }
  return {sizes.begin(), sizes.begin() + rank};
}

Index item_count(const std::vector<Index>& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

std::string library_text(const std::function<ssize_t(char*, std::size_t)>& get) {
  std::string text(std::max<ssize_t>(0, get(nullptr, 0)), '\0');
  if (!text.empty()) get(text.data(), text.size() + 1);
  return text;
}

Attribute::Attribute(hid_t object, const std::string& key, const std::string& object_name)
    : place(fmt::format("attribute \"{}\" of {}", key, object_name)),
      handle(checked(H5Aopen(object, key.c_str(), H5P_DEFAULT), place)),
      type(checked(H5Aget_type(handle), place)),
      count(item_count(shape_of(Handle(checked(H5Aget_space(handle), place)), place))) {}

std::vector<hobj_ref_t> read_references(const OpenFile& file, const Attribute& attribute) {
  std::vector<hobj_ref_t> references(attribute.count);
  if (references.empty()) return references;
  if (H5Tget_class(attribute.type) != H5T_VLEN) {
    checked(H5Aread(attribute.handle, H5T_STD_REF_OBJ, references.data()), attribute.place);
    return references;
  }
  const auto guard = file.guard(attribute.place, 2.0);
  std::vector<hvl_t> lists(attribute.count);
  const Handle list_type(H5Tvlen_create(H5T_STD_REF_OBJ));
  checked(H5Aread(attribute.handle, list_type, lists.data()), attribute.place);
  for (Index i = 0; i < attribute.count; ++i) {
    if (lists[i].len > 0) references[i] = *static_cast<const hobj_ref_t*>(lists[i].p);
    H5free_memory(lists[i].p);
  }
  return references;
}

}  // namespace mmdkit::hdf5
