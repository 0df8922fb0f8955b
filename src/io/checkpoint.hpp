#pragma once

#include <string>

#include "parallel/journal.hpp"

namespace mmdkit {

/// Covers the file's frame, the stages' keys, and the `fields` of every struct in their states. A change to
/// any of them takes a new version, and a step in checkpoint_upgrade.cpp.
inline constexpr Index checkpoint_version = 3;

/// Replaces the file in one step, so that a kill at any moment leaves the old checkpoint or the new one.
void write_checkpoint(const std::string& path, const Stages& stages);

/// The stages in the present version's encoding. Throws an input error if the file is cut short, altered or
/// of a later version.
Stages read_checkpoint(const std::string& path);

/// Rewrites the stages of an earlier version. Throws std::length_error if one is not of that version.
void upgrade_stages(Stages& stages, Index version);

}  // namespace mmdkit
