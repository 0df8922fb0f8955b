#include "io/hdf5/library.hpp"

#include <lzf.h>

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

bool set_up_library() {
  // Its clean-up at exit crashes on a file that a full disk kept from closing.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, inflate_lzf};
  return H5Zregister(&lzf) >= 0;
}

}  // namespace

Handle file_access() {
  [[maybe_unused]] static const bool ready = set_up_library();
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
  throw input_error("{} is damaged or cannot be read (HDF5: {}); copy or export it again", place, reason);
}

}  // namespace mmdkit::hdf5
