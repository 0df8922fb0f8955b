#pragma once

#include "cli/option_set.hpp"

namespace mmdkit {

/// The options that every command takes.
struct CommonOptions {
  std::uint64_t seed = 0;

  bool json = false;
  std::string out;
  bool force = false;
  bool quiet = false;

  std::optional<double> checkpoint_seconds;
  bool resume = false;
  bool dry_run = false;

  std::string config;
  std::optional<Index> threads;
  std::optional<Index> memory_bytes;
  std::string simd = "auto";
  bool help = false;
  bool version = false;

  void declare(OptionSet& options);
  /// Throws a usage error for values out of range, and for options that need another.
  void validate() const;
};

}  // namespace mmdkit
