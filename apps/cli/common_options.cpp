#include "cli/common_options.hpp"

#include <cmath>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// "512M", "1.5 GB", "2GiB". Units are powers of 1024, and a bare number is megabytes, as in Slurm.
Index read_size(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string unit = lower_case(trim(end));
  const std::size_t power = unit.empty() ? 2 : std::string_view("bkmgt").find(unit.front());
  const std::string rest = unit.empty() ? "" : unit.substr(1);
  const bool known_unit = power != std::string_view::npos && (rest.empty() || rest == "b" || rest == "ib");
  const double bytes = known_unit ? std::ldexp(number, static_cast<int>(10 * power)) : 0.0;
  if (!(bytes >= 1.0 && bytes < 0x1p60))
    throw usage_error("--memory is \"{}\"; give a size like 512M or 4G", text);
  return static_cast<Index>(bytes);
}

}  // namespace

void CommonOptions::declare(OptionSet& options) {
  options.section("Randomness");
  options.value("seed", "N", seed, "decides every random draw");

  options.section("Output", false);
  options.flag("json", json, "print the result as one JSON object, not as a summary");
  options.value("out", "DIR", out, "also write result.json and the other result files to this folder");
  options.flag("force", force, "replace existing output");
  options.flag("quiet", quiet, "print no progress and no warnings");

  options.section("Running", false);
  options.value("config", "FILE", config, "read options from an INI file; the command line wins");
  options.value("threads", "N", threads, "threads for each rank (default: the CPUs that it may use)");
  options.add({.name = "memory",
               .value_name = "SIZE",
               .help = "memory for each rank, such as 512M or 4G (default: its share of what is available)",
               .read = [this](const std::string& text) { memory_bytes = read_size(text); },
               .current = [this] { return Value(memory_bytes); }});
  options.value("simd", "NAME", simd, "instruction set: auto, avx512, avx2, neon or portable");
  options.flag("help", help, "show this help");
  options.flag("version", version, "show the version");
}

}  // namespace mmdkit
