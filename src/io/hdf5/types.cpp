#include "io/hdf5/types.hpp"

#include <array>

#include "base/error.hpp"

namespace mmdkit::hdf5 {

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
    case H5T_REFERENCE:
      return Content::references;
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

std::vector<hobj_ref_t> read_references(const Attribute& attribute) {
  std::vector<hobj_ref_t> references(attribute.count);
  if (references.empty()) return references;
  if (H5Tget_class(attribute.type) != H5T_VLEN) {
    checked(H5Aread(attribute.handle, H5T_STD_REF_OBJ, references.data()), attribute.place);
    return references;
  }
  // GUARD(attribute.place, 2.0);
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
