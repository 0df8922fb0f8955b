#pragma once

#include <array>
#include <map>
#include <string>

#include "base/log.hpp"
#include "parallel/journal.hpp"

namespace mmdkit {

/// Covers the file's frame, the stages' keys, and the names and meanings of what they store. A change to any
/// of those takes a new version and a step in checkpoint_upgrade.cpp. A new member takes neither, since what
/// a stored stage lacks is computed again.
inline constexpr Index checkpoint_version = 4;

/// The first line of a checkpoint of any version.
inline constexpr std::array<char, 16> checkpoint_magic{"mmdkit-resume\r\n"};

/// Replaces the file in one step, so that a kill at any moment leaves the old checkpoint or the new one.
void write_checkpoint(const std::string& path, const Journal& journal);

/// Adds the stages to the journal, in the present version's encoding. Throws an input error if the file is
/// cut short, altered or of a later version.
void read_checkpoint(const std::string& path, const Journal& journal, const Log& log);

/// The whole state of each stage, by its key.
using Stages = std::map<std::string, Bytes>;

/// Rewrites the stages of an earlier version, and notes any that it gives up. Throws std::length_error if one
/// is not of that version.
Stages upgrade_stages(Stages stages, Index version, const Log& log);

}  // namespace mmdkit
