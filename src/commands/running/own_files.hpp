#pragma once

#include <set>
#include <string>
#include <utility>

#include "io/files/pending_file.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

// How mmdkit tells the files that it wrote, and may remove, from those that a user has made or changed.

/// The name of a file in a result folder, and the checksum that it had when mmdkit wrote it.
using WrittenFiles = std::set<std::pair<std::string, std::string>>;

inline constexpr const char* result_name = "result.json";
/// Stands for result.json's own checksum, which must be the last value in it, until `seal_result`.
inline constexpr const char* blank_checksum = "0000000000000000";

/// The checksum of the file at `path`, which is or will be called `name`. Empty unless it is a regular file.
std::string file_checksum(const std::string& path, const std::string& name);

/// Writes the checksum of a result.json in place of the blank one, and returns it.
std::string seal_result(const PendingFile& file);

/// What a result says that it wrote in `folder`. Nothing for the result of another program.
WrittenFiles files_of_result(const std::string& folder, const Value& result);

/// The names of those files that are still in `folder` as they were written.
std::set<std::string> unchanged_files(const std::string& folder, const WrittenFiles& written);

/// Whether this is a regular file that begins as mmdkit's checkpoints do.
bool is_own_checkpoint(const std::string& path);

}  // namespace mmdkit
