#include "io/files/folder_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <future>
#include <thread>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

using namespace std::chrono_literals;

constexpr double silence_seconds = 10.0;

/// The lines of a lock file. A count of its rewrites follows them.
enum Line { host, process, machine, birth, line_count };

/// The text of a file, or nothing if it cannot be read. Opening it anew makes NFS fetch its present content.
std::string short_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  std::array<char, 1024> text{};
  return {text.data(),
          static_cast<std::size_t>(std::max<ssize_t>(0, read(file.number(), text.data(), text.size())))};
}

std::string own_lines() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return fmt::format("{}\n{}\n{}\n{}\n", name.data(), getpid(), process_namespace(), birth_of(getpid()));
}

bool owner_lives(const std::string& path, const std::string& content) {
  const std::vector<std::string> lines = split(content, '\n');
  if (lines.size() > line_count && !lines[machine].empty() && lines[machine] == process_namespace()) {
    const int owner = std::atoi(lines[process].c_str());
    if (birth_of(owner) == lines[birth]) return true;
    // The system may hide the processes of other users.
    if (kill(owner, 0) == 0 || errno != EPERM) return false;
  }
  for (const Stopwatch clock; clock.seconds() < silence_seconds; std::this_thread::sleep_for(100ms)) {
    if (access(path.c_str(), F_OK) != 0) return false;
    if (short_file(path) != content) return true;
  }
  return false;
}

Error in_use(const std::string& folder, const std::string& content) {
  const std::vector<std::string> lines = split(content, '\n');
  const std::string owner =
      lines.size() > line_count ? fmt::format(" (process {} on {})", lines[process], lines[host]) : "";
  return resource_error(
      "{} is in use by another mmdkit run{}; wait for it to end, or give --out another folder", folder,
      owner);
}

Descriptor create_lock_file(const std::string& folder, const std::string& path) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    const int number = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number >= 0) return {number, "to " + folder};
    if (errno == EEXIST) {
      const std::string content = short_file(path);
      if (owner_lives(path, content)) break;
      if (short_file(path) != content || unlink(path.c_str()) == 0 || errno == ENOENT) continue;
    }
    throw resource_error("cannot write to {}: {}; give --out another folder", folder, std::strerror(errno));
  }
  throw in_use(folder, short_file(path));
}

}  // namespace

struct FolderLock::Lease {
  std::string folder;
  std::string path = folder + "/.mmdkit-lock";
  std::string lines = own_lines();
  Descriptor file = create_lock_file(folder, path);
  std::promise<void> released;
  std::thread renewer;

  void write(Index count) const {
    const std::string content = fmt::format("{}{:020}\n", lines, count);
    file.write_at(0, std::as_bytes(std::span(content)));
  }

  void renew(const std::future<void>& release) const {
    for (Index count = 1; release.wait_for(1s) == std::future_status::timeout; ++count) {
      try {
        write(count);
        fsync(file.number());
      } catch (const Error&) {
        // The run meets the same fault at its next checkpoint, and reports it there.
      }
    }
  }
};

FolderLock::FolderLock(const std::string& folder) : lease_(new Lease{folder}) {
  try {
    lease_->write(0);
  } catch (const Error&) {
    unlink(lease_->path.c_str());
    throw;
  }
  lease_->renewer = std::thread(&Lease::renew, lease_.get(), lease_->released.get_future());
}

FolderLock::~FolderLock() {
  lease_->released.set_value();
  lease_->renewer.join();
  const std::string path = lease_->path;
  const bool held = short_file(path).starts_with(lease_->lines);
  lease_.reset();  // NFS would keep a file that is still open under another name.
  if (held) unlink(path.c_str());
}

void FolderLock::require_held() const {
  const std::string content = short_file(lease_->path);
  if (content.starts_with(lease_->lines)) return;
  if (!content.empty()) throw in_use(lease_->folder, content);
  throw resource_error("{} or its lock was removed during the run; leave the folder alone and run again",
                       lease_->folder);
}

}  // namespace mmdkit
