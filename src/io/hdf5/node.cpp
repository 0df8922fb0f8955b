#include "io/hdf5/node.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/hdf5/library.hpp"
#include "parallel/resources.hpp"

namespace mmdkit::hdf5 {

namespace {

/// Where a soft or an external link points.
std::string link_target(hid_t file, const std::string& path) {
  H5L_info_t link{};
  if (H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD)
    return "its target";
  std::vector<char> value(link.u.val_size + 1);
  H5Lget_val(file, path.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  const char* other_file = nullptr;
  const char* other_path = nullptr;
  if (link.type == H5L_TYPE_SOFT ||
      H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &other_file, &other_path) < 0)
    return value.data();
  return fmt::format("{}:{}", other_file, other_path);
}

}  // namespace

void Node::with_root(const Context& context, const InputFile& file, const std::string& encoding,
                     const std::function<void(const Node&)>& use) {
  const Quiet quiet;
  OpenFile opened{file, encoding, context, Handle()};
  const auto guard = opened.guard(file.path());
  const Handle access = file_access();
  hid_t id = H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, access);
  // A file that this process has open already, as through h5py, must be opened in the same way.
  if (id < 0 && last_error().find("locking flag") != std::string::npos)
    id = H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  opened.handle = Handle(checked(id, file.path()));
  use({std::make_shared<OpenFile>(std::move(opened)), "/"});
}

std::string Node::name() const { return file_->input.path() + (path_ == "/" ? "" : ":" + path_); }

const Context& Node::context() const { return file_->context; }

Handle Node::open() const {
  return Handle(checked(H5Oopen(file_->handle, path_.c_str(), H5P_DEFAULT), name()));
}

Handle Node::open_values() const {
  const std::string place = name();
  if (is_group()) throw input_error("{} is a group where a data set should be; export it again", place);
  Handle dataset = open();
  require_readable_storage(dataset, place);
  return dataset;
}

std::optional<Node> Node::find(const std::string& path, BrokenLink broken) const {
  const std::string place = name();
  std::string reached = path.starts_with('/') || path_ == "/" ? "" : path_;
  for (std::size_t begin = 0, end = 0; begin < path.size(); begin = end + 1) {
    end = std::min(path.find('/', begin), path.size());
    if (end == begin) continue;
    if (!reached.empty() && !Node(file_, reached).is_group()) return {};
    reached += "/" + path.substr(begin, end - begin);
    if (checked(H5Lexists(file_->handle, reached.c_str(), H5P_DEFAULT), place) == 0) return {};
    if (H5Oexists_by_name(file_->handle, reached.c_str(), H5P_DEFAULT) > 0) continue;
    if (broken == BrokenLink::is_absent) return {};
    throw input_error(
        "{} is a dangling link: {} is not there or cannot be read; restore it, or export the file again",
        Node(file_, reached).name(), link_target(file_->handle, reached));
  }
  return Node(file_, reached.empty() ? "/" : reached);
}

Node Node::at(const std::string& path) const {
  if (const std::optional<Node> found = find(path, BrokenLink::is_error)) return *found;
  throw input_error("{} lacks \"{}\", which its format requires; export it again", name(), path);
}

Node Node::parent() const { return {file_, path_.substr(0, std::max<std::size_t>(1, path_.rfind('/')))}; }

std::vector<std::string> Node::leaves() const {
  if (!is_group()) return {};
  const std::string place = name();
  const Handle group = open();
  unsigned order = 0;
  H5Pget_link_creation_order(Handle(checked(H5Gget_create_plist(group), place)), &order);
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* leaf, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(leaf);
    return 0;
  };
  const H5_index_t index = order == 0 ? H5_INDEX_NAME : H5_INDEX_CRT_ORDER;
  checked(H5Literate(group, index, H5_ITER_INC, nullptr, collect, &names), place);

  std::erase(names, "");
  return names;
}

std::vector<Node> Node::children() const {
  std::vector<Node> nodes;
  for (const std::string& leaf : leaves()) {
    if (std::optional<Node> child = find(leaf)) nodes.push_back(*child);
  }
  return nodes;
}

std::vector<std::string> Node::broken_links() const {
  std::vector<std::string> paths;
  for (const std::string& leaf : leaves()) {
    if (!find(leaf)) paths.push_back((path_ == "/" ? "/" : path_ + "/") + leaf);
  }
  return paths;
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

Index Node::count_to_load(Index item_bytes, SomeRows part) const {
  const Index count = part ? part->size() : item_count(shape());
  // A short list is read in any case, so that a refusal comes from the command's plan.
  if (count > std::max(memory_bytes(), overhead_bytes / 4) / item_bytes) {
    throw resource_error(
        "{} declares {} items of {} bytes, which do not fit in {}; allow a larger --memory, unless the file "
        "is damaged",
        name(), with_commas(count), with_commas(item_bytes), size_text(memory_bytes()));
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
