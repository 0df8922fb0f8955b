#include "io/files/input_file.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "data/sources/sparse_rows.hpp"

namespace mmdkit {
namespace {

std::array<Index, 4> stamp_of(const struct stat& status) {
  return {static_cast<Index>(status.st_ino), status.st_size, status.st_mtime,
          modification_nanoseconds(status)};
}

bool descriptors_are_scarce(const InputFile& file) {
  // The system hands out the lowest free number, so all below it are in use.
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(file.descriptor()->number()) >= limit.rlim_cur / 2;
}

/// Like `source`, but it holds no descriptor between reads.
SourcePointer reopening(const RowSource& source, const InputFile& file,
                        const std::function<Dataset(const InputFile&)>& read) {
  return relayed_source(source, Readers::main_thread, [=](const Reading& reading) {
    const SourcePointer reopened = read(InputFile(file.path())).values;
    file.require_unchanged();  // Another file may have another shape.
    reading(*reopened);
  });
}

/// The check follows the read, since HDF5 returns zeros, and no error, for what was cut off a file.
SourcePointer watched(const SourcePointer& source, const InputFile& file) {
  return relayed_source(*source, source->readers(), [=](const Reading& reading) {
    try {
      reading(*source);
    } catch (const Error&) {
      file.require_unchanged();
      throw;
    }
    file.require_unchanged();
  });
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : path_(path), descriptor_(std::make_shared<Descriptor>(Descriptor::open_to_read(path))) {
  struct stat status {};
  fstat(descriptor_->number(), &status);
  stamp_ = stamp_of(status);
}

void InputFile::require_unchanged() const {
  struct stat status {};
  const bool exists = stat(path().c_str(), &status) == 0;
  if (exists && stamp_of(status) == stamp_) return;
  const char* change = !exists                            ? "removed"
                       : stamp_of(status)[0] != stamp_[0] ? "replaced"
                       : status.st_size < stamp_[1]       ? "cut short"
                                                          : "changed";
  throw input_error("{} was {} during the run; restore it, leave it alone while mmdkit runs, and run again",
                    path(), change);
}

Dataset read_on_every_rank(const Communicator& comm, const std::string& path,
                           const std::function<Dataset(const InputFile&)>& read) {
  Dataset dataset;
  std::array<Index, 3> seen{};
  comm.all_or_none([&] {
    InputFile file(path);
    dataset = read(file);
    file.require_unchanged();
    seen = {file.descriptor()->size(), dataset.values->rows(), dataset.values->columns()};
    if (descriptors_are_scarce(file)) {
      file.close();
      dataset.values = reopening(*dataset.values, file, read);
    }
    dataset.values = watched(dataset.values, file);
  });
  std::array<Index, 3> seen_by_root = seen;
  comm.broadcast(seen_by_root);
  if (comm.any(seen != seen_by_root)) {
    throw input_error("{} is not the same file on all ranks; put it on a file system that all nodes share",
                      path);
  }
  return dataset;
}

}  // namespace mmdkit
