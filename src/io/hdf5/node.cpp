#include "io/hdf5/node.hpp"

#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/hdf5/library.hpp"

namespace mmdkit::hdf5 {
namespace {

/// Chunks that did not compress read without their filter, so waiting for an error would find this late.
void require_filters(hid_t creation, const std::string& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 48> label{};
    std::size_t parameter_count = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, &parameter_count, nullptr, label.size(), label.data(), nullptr);
    if (H5Zfilter_avail(checked(filter, place)) > 0) continue;
    throw input_error(
        "{} is compressed with HDF5 filter {}{}, which is not installed; save it with gzip, lzf or no "
        "compression, or name the filter's folder in HDF5_PLUGIN_PATH",
        place, filter, label[0] == '\0' ? "" : fmt::format(" ({})", label.data()));
  }
}

/// HDF5 fills the parts of a virtual data set whose files are missing, and reports nothing.
void require_virtual_sources(hid_t creation, const std::string& file, const std::string& place) {
  std::size_t count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &count);
  const std::string folder = file.substr(0, file.rfind('/') + 1);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string source = library_text(
        [&](char* text, std::size_t size) { return H5Pget_virtual_filename(creation, i, text, size); });
    if (source == "." || access(source.c_str(), R_OK) == 0 || access((folder + source).c_str(), R_OK) == 0) {
      continue;
    }
    throw input_error("{} takes its values from {}, which cannot be read; put that file beside it", place,
                      source);
  }
}

}  // namespace

void Node::with_root(const Context& context, const InputFile& file,
                     const std::function<void(const Node&)>& use) {
  const Quiet quiet;
  OpenFile opened{file, context.memory_bytes, context.read_guard, Handle()};
  const auto guard = opened.guard(file.path());
  const Handle access = file_access();
  opened.handle = Handle(checked(H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, access), file.path()));
  use({std::make_shared<OpenFile>(std::move(opened)), "/"});
}

std::string Node::name() const { return file_->input.path() + (path_ == "/" ? "" : ":" + path_); }

Index Node::memory_bytes() const { return file_->memory_bytes; }

Handle Node::open() const {
  return Handle(checked(H5Oopen(file_->handle, path_.c_str(), H5P_DEFAULT), name()));
}

Handle Node::open_values() const {
  const std::string place = name();
  if (is_group()) throw input_error("{} is a group where a data set should be; export it again", place);
  Handle dataset = open();
  const Handle creation(checked(H5Dget_create_plist(dataset), place));
  require_filters(creation, place);
  require_virtual_sources(creation, file_->input.path(), place);
  return dataset;
}

std::optional<Node> Node::find(const std::string& path) const {
  const std::string place = name();
  std::string reached = path.starts_with('/') || path_ == "/" ? "" : path_;
  for (std::size_t begin = 0, end = 0; begin < path.size(); begin = end + 1) {
    end = std::min(path.find('/', begin), path.size());
    if (end == begin) continue;
    if (!reached.empty() && !Node(file_, reached).is_group()) return {};
    reached += "/" + path.substr(begin, end - begin);
    if (checked(H5Lexists(file_->handle, reached.c_str(), H5P_DEFAULT), place) == 0) return {};
    if (H5Oexists_by_name(file_->handle, reached.c_str(), H5P_DEFAULT) <= 0) return {};
  }
  return Node(file_, reached.empty() ? "/" : reached);
}

Node Node::at(const std::string& path) const {
  if (const std::optional<Node> found = find(path)) return *found;
  throw input_error("{} lacks \"{}\", which its format requires; export it again", name(), path);
}

Node Node::parent() const { return {file_, path_.substr(0, std::max<std::size_t>(1, path_.rfind('/')))}; }

std::vector<Node> Node::children() const {
  if (!is_group()) return {};
  const std::string place = name();
  const Handle group = open();
  unsigned order = 0;
  H5Pget_link_creation_order(Handle(checked(H5Gget_create_plist(group), place)), &order);
  std::vector<std::string> leaves;
  const auto collect = [](hid_t, const char* leaf, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(leaf);
    return 0;
  };
  const H5_index_t index = order == 0 ? H5_INDEX_NAME : H5_INDEX_CRT_ORDER;
  checked(H5Literate(group, index, H5_ITER_INC, nullptr, collect, &leaves), place);

  std::vector<Node> nodes;
  for (const std::string& leaf : leaves) {
    if (std::optional<Node> child = leaf.empty() ? std::nullopt : find(leaf)) nodes.push_back(*child);
  }
  return nodes;
}

Content Node::content() const {
  const Handle object = open();
  const H5I_type_t kind = H5Iget_type(object);
  if (kind != H5I_DATASET) return kind == H5I_GROUP ? Content::group : Content::other;
  return content_of(Handle(H5Dget_type(object)));
}

bool Node::is_numeric() const {
  const Content held = content();
  return held == Content::integers || held == Content::reals;
}

std::vector<Index> Node::shape() const {
  const Handle object = open();
  if (H5Iget_type(object) != H5I_DATASET) return {};
  const std::string place = name();
  return shape_of(Handle(checked(H5Dget_space(object), place)), place);
}

std::optional<Index> Node::length() const {
  const std::vector<Index> sizes = shape();
  if (sizes.empty() || std::count(sizes.begin(), sizes.end(), 1) + 1 < std::ssize(sizes)) return {};
  return item_count(sizes);
}

std::vector<Field> Node::fields() const {
  if (content() != Content::records) return {};
  const Handle type(H5Dget_type(open()));
  std::vector<Field> members(std::max(0, H5Tget_nmembers(type)));
  for (int i = 0; i < std::ssize(members); ++i) {
    members[i] = {member_name(type, i), content_of(Handle(H5Tget_member_type(type, i)))};
  }
  return members;
}

Index Node::count_to_load(Index item_bytes) const {
  const Index count = item_count(shape());
  if (count > memory_bytes() / item_bytes) {
    throw resource_error("{} declares {} items of {} bytes, which do not fit in {}; raise --memory", name(),
                         with_commas(count), with_commas(item_bytes), size_text(memory_bytes()));
  }
  return count;
}

std::vector<Index> Node::integers() const {
  const std::string place = name();
  if (!is_numeric()) throw input_error("{} should hold whole numbers, but does not; export it again", place);
  std::vector<Index> values(count_to_load(sizeof(Index)));
  if (values.empty()) return values;
  const Handle dataset = open_values();
  checked(H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), place);
  return values;
}

bool Node::has_attribute(const std::string& key) const {
  return checked(H5Aexists_by_name(file_->handle, path_.c_str(), key.c_str(), H5P_DEFAULT), name()) > 0;
}

std::string Node::attribute(const std::string& key) const {
  const std::vector<std::string> items = attributes(key);
  return items.empty() ? "" : items.front();
}

std::vector<std::optional<Node>> Node::referenced_by(const std::string& key) const {
  if (!has_attribute(key)) return {};
  std::vector<std::optional<Node>> nodes;
  for (const hobj_ref_t reference : read_references(*file_, Attribute(open(), key, name()))) {
    const std::string target = library_text([&](char* text, std::size_t size) {
      return H5Rget_name(file_->handle, H5R_OBJECT, &reference, text, size);
    });
    nodes.push_back(target.empty() ? std::nullopt : find(target));
  }
  return nodes;
}

}  // namespace mmdkit::hdf5
