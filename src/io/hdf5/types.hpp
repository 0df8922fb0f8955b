#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/hdf5/library.hpp"
#include "io/hdf5/node.hpp"

/// Questions about HDF5's types, spaces and attributes that several parts of Node ask.
namespace mmdkit::hdf5 {

Content content_of(hid_t type);
/// Of a compound or an enumeration.
std::string member_name(hid_t type, int member);
/// The type of a data set's items, or if `field` is not empty, of that member of them.
Handle stored_type(hid_t dataset, const std::string& field, const std::string& place);
/// The type in memory that reads items, or that member of them, as `type`.
Handle memory_type(hid_t type, const std::string& field);
/// The integer that stands for NA, if R wrote the node and its type has one.
std::optional<Index> missing_integer(const Node& node, hid_t type);

/// Throws for a shape with more than 2^56 items.
std::vector<Index> shape_of(hid_t space, const std::string& place);
Index item_count(const std::vector<Index>& shape);

/// From a function of the library that fills a buffer and returns the text's length. Empty on failure.
std::string library_text(const std::function<ssize_t(char*, std::size_t)>& get);

struct Attribute {
  Attribute(hid_t object, const std::string& key, const std::string& object_name);

  std::string place;
  Handle handle;
  Handle type;
  Index count = 0;
};

/// One for each item; the first of a list, and 0 for an empty list.
std::vector<hobj_ref_t> read_references(const Attribute& attribute);

}  // namespace mmdkit::hdf5
