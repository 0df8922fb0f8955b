#include "commands/running/protected_inputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace mmdkit {
namespace {

/// What tells a file from all others, if the path leads to a regular one.
std::optional<std::pair<Index, Index>> device_and_inode(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return std::pair(static_cast<Index>(status.st_dev), static_cast<Index>(status.st_ino));
}

/// Whether a file is named like a part of a 10x matrix or of a set of graphs.
bool is_part_of_folder(std::string_view path) {
  if (path.ends_with(".gz")) path.remove_suffix(3);
  constexpr std::array endings{"matrix.mtx", "barcodes.tsv", "features.tsv", "genes.tsv", ".txt"};
  return std::ranges::any_of(endings, [&](const char* ending) { return path.ends_with(ending); });
}

}  // namespace

void ProtectedInputs::add(const std::string& input) {
  std::error_code absent;
  std::string path = input == standard_input ? "/dev/stdin" : input;
  while (!std::filesystem::exists(path, absent) && path.find(':') != path.npos) path.resize(path.rfind(':'));
  add_file(path);
  for (const auto& entry : std::filesystem::directory_iterator(path, absent)) {
    if (is_part_of_folder(entry.path().native())) add_file(entry.path());
  }
  // A 10x matrix takes its names from the files beside it.
  if (const std::size_t end = path.rfind("matrix.mtx"); end != path.npos) {
    for (const char* name : {"barcodes.tsv", "features.tsv", "genes.tsv"}) {
      for (const char* zipped : {"", ".gz"}) add_file(path.substr(0, end) + name + zipped);
    }
  }
}

void ProtectedInputs::add_file(const std::string& path) {
  if (const auto file = device_and_inode(path)) names_.emplace(*file, path);
}

bool ProtectedInputs::contains(const std::string& path) const {
  const auto file = device_and_inode(path);
  return file && names_.contains(*file);
}

void ProtectedInputs::require_other(const std::string& path) const {
  if (!contains(path)) return;
  const std::string& name = names_.at(*device_and_inode(path));
  throw usage_error(
      "{} is an input itself{}, and this run would replace or remove it; write to another place", path,
      name == path ? "" : ", under the name " + name);
}

}  // namespace mmdkit
