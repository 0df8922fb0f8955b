#pragma once

#include "commands/option_set.hpp"

namespace mmdkit {

/// The options that every command takes, through every door.
struct RunOptions {
  std::uint64_t seed = 0;
  std::string out;
  bool force = false;
  double checkpoint_seconds = 300.0;
  bool resume = false;
  bool dry_run = false;
  std::optional<Index> threads;
  std::optional<Index> memory_bytes;
  std::string simd = "auto";

  void declare(OptionSet& options);
  /// Throws a usage error for values out of range, and for options that need another.
  void validate(const OptionSet& options) const;
};

}  // namespace mmdkit
