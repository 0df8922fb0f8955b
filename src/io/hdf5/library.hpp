#pragma once

#include <hdf5.h>

#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "io/files/input_file.hpp"
#include "io/hdf5/node.hpp"

/// These wrappers of the HDF5 C API are for the files of this folder alone.
namespace mmdkit::hdf5 {

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

/// Keeps the library from printing its errors on this thread, and then gives the process its setting back.
/// Whatever opens, reads or writes a file does so within the life of one, and other threads wait for it,
/// since not every build of the library is thread-safe.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// How every file is opened or created: without locks, which shared file systems often lack. Adds the lzf
/// filter if the process has none.
Handle file_access();

/// The library's innermost reason for the call that just failed.
std::string last_error();

[[noreturn]] void throw_unreadable(const std::string& place);

/// The result of a call that reads from `place`. Throws an input error if it failed.
template <typename T>
T checked(T result, const std::string& place) {
  if (result < 0) throw_unreadable(place);
  return result;
}

struct OpenFile {
  InputFile input;
  std::string encoding;
  Context context;
  Handle handle;

  /// The result must be held while the library reads something that may be damaged. See ReadGuard.
  [[nodiscard]] std::shared_ptr<void> guard(const std::string& place, double cpu_seconds = 0.0) const {
    return context.read_guard ? context.read_guard(place, cpu_seconds) : nullptr;
  }
};

Content content_of(hid_t type);
/// The name of a member of a compound or an enumeration.
std::string member_name(hid_t type, int member);
/// The type of a data set's items, or if `field` is not empty, of that member of them.
Handle stored_type(hid_t dataset, const std::string& field, const std::string& place);
/// The type in memory that reads items, or that member of them, as `type`.
Handle memory_type(hid_t type, const std::string& field);
/// The integer that stands for NA, if R wrote the node and its type has one.
std::optional<Index> missing_integer(const Node& node, hid_t type);

/// Throws if a data set needs a filter that is not installed, or takes values from other data sets or files
/// that lack them. The library would give zeros for those, and report nothing. `depth` counts the virtual
/// data sets that have led to this one.
void require_readable_storage(hid_t dataset, const std::string& place, int depth = 0);

/// Throws for a shape with more than 2^56 items.
std::vector<Index> shape_of(hid_t space, const std::string& place);
Index item_count(const std::vector<Index>& shape);

/// The text from a function of the library that fills a buffer and returns the text's length. Empty on
/// failure.
std::string library_text(const std::function<ssize_t(char*, std::size_t)>& get);

struct Attribute {
  Attribute(hid_t object, const std::string& key, const std::string& object_name);

  std::string place;
  Handle handle;
  Handle type;
  Index count = 0;
};

/// A reference for each item of an attribute: the first of a list, and 0 for an empty list.
std::vector<hobj_ref_t> read_references(const OpenFile& file, const Attribute& attribute);

}  // namespace mmdkit::hdf5
