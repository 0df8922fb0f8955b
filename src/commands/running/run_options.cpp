#include "commands/running/run_options.hpp"

#include <cmath>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr Index max_threads = 1024;

/// Reads a size like "512M", "1.5 GB" or "2GiB". Units are powers of 1024, and a bare number is megabytes, as
/// in Slurm.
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

void RunOptions::declare(OptionSet& options) {
  options.section("Randomness");
  options.value("seed", "N", seed, "decides every random draw");

  options.section("Output", false);

  options.value("out", "DIR", out, "also write result.json and the other result files to this folder");
  options.flag("force", force, "replace existing output");

  options.section("Long runs", false);
  options.value("checkpoint-every", "SECONDS", checkpoint_seconds,
                "time between checkpoints in the --out folder");
  options.flag("resume", resume, "go on from the checkpoint, if there is one; leave a finished result alone");
  options.flag("dry-run", dry_run, "estimate the time and memory, print #SBATCH lines, and write nothing");

  options.section("Running", false);

  options.value("threads", "N", threads, "threads for each rank (default: the CPUs that it may use)");
  options.add(
      {.name = "memory",
       .value_name = "SIZE",
       .help = "memory for each rank, such as 512M or 4G (default: its part of what is available)",
       .read = [this](std::span<const std::string> texts) { memory_bytes = read_size(texts.front()); },
       .current = [this] { return Value(memory_bytes); }});
  options.value("simd", "NAME", simd,
                "instruction set: auto, avx512, avx2, either with -zen, neon or portable");
}

void RunOptions::validate(const OptionSet& options) const {
  if (threads && (*threads < 1 || *threads > max_threads)) {
    throw usage_error("--threads is {}; give a number from 1 to {}", *threads, max_threads);
  }
  if (checkpoint_seconds < 0.0) {
    throw usage_error("--checkpoint-every is {}; give the seconds between checkpoints", checkpoint_seconds);
  }
  if (out.empty() && options.given("out")) throw usage_error("--out is empty; name a folder, new or old");
  if (out.empty() && (resume || options.given("checkpoint-every"))) {
    throw usage_error("--{} needs a folder for the checkpoint; add --out DIR",
                      resume ? "resume" : "checkpoint-every");
  }
}

}  // namespace mmdkit
