#include "io/files/pending_file.hpp"

#include <gtest/gtest.h>

#include <filesystem>

namespace mmdkit {
namespace {

// A scratch file has a name for an instant, and keeps it if the process is killed just then.
TEST(PendingFile, KnowsTheNameOfAScratchFileAsLeftBehind) {
  const Descriptor scratch = Descriptor::scratch_on_disk();
  std::error_code no_proc;
  const auto path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(scratch.number()), no_proc);
  if (no_proc) GTEST_SKIP() << "this system does not tell the former names of open files";
  EXPECT_EQ(PendingFile::destination_of(path.filename()), "scratch");
  EXPECT_EQ(PendingFile::destination_of("scratch"), "");
}

}  // namespace
}  // namespace mmdkit
