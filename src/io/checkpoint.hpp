#pragma once

#include <map>
#include <string>

#include "base/bytes.hpp"

namespace mmdkit {

/// The state of each stage of a run, by its key in the journal.
using Checkpoint = std::map<std::string, Bytes>;

/// Replaces the file in one step, so that a kill at any moment leaves the old checkpoint or the new one.
void write_checkpoint(const std::string& path, const Checkpoint& checkpoint);

/// Throws an input error if the file is cut short, altered or of another format version.
Checkpoint read_checkpoint(const std::string& path);

}  // namespace mmdkit
