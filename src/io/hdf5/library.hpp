#pragma once

#include <hdf5.h>

#include <string>
#include <utility>

#include "io/files/input_file.hpp"

/// The HDF5 C API, for the files of this folder alone.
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

/// How every file is opened or created: without locks, which shared file systems often lack. The first
/// call turns off the library's stack dumps and adds the lzf filter.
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
  Handle handle;
  Index memory_bytes = 0;
};

}  // namespace mmdkit::hdf5
