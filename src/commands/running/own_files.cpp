#include "commands/running/own_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "base/bytes.hpp"
#include "io/checkpoint.hpp"

namespace mmdkit {
namespace {

/// The checksum of result.json leaves out its last bytes, which hold that checksum.
constexpr Index seal_bytes = 48;

/// The status of a regular file. A link or a folder has none.
std::optional<struct stat> regular_file(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? std::optional(status) : std::nullopt;
}

/// Whether a release up to 0.3 had a file of this name.
bool is_name_of_early_release(const std::string& name) {
  constexpr std::array tables{"attributes_a", "attributes_b", "balance",    "candidates", "columns",
                              "comparisons",  "costs",        "decoys",     "distances",  "elimination",
                              "features",     "levels",       "matches",    "parameters", "predictions",
                              "spread",       "study",        "sweep",      "terms",      "test",
                              "tests",        "weights",      "weights_at", "witness",    "witness_at"};
  if (name.starts_with("figure_")) return name.ends_with(".svg") || name.ends_with(".tsv");
  return name == result_name || name == "result.h5" || name == "report.html" ||
         std::ranges::any_of(tables, [&](const char* table) { return name == std::string(table) + ".tsv"; });
}

/// Releases up to 0.3 stored no checksums. They wrote result.json last, so a file that was edited or moved
/// here after it is not theirs. A second's grace allows for a folder that was copied.
WrittenFiles files_of_early_release(const std::string& folder, const Value& result) {
  const auto last = regular_file(folder + '/' + result_name);
  WrittenFiles written;
  for (const Value& item : result["run"]["files"].as<Value::List>()) {
    const auto& name = item.as<std::string>();
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto file = is_name_of_early_release(name) ? regular_file(path) : std::nullopt;
    if (last && file && file->st_mtime <= last->st_mtime + 1 && file->st_ctime <= last->st_ctime + 1)
      written.emplace(name, file_checksum(path, name));
  }
  return written;
}

}  // namespace

std::string file_checksum(const std::string& path, const std::string& name) {
  if (!regular_file(path)) return "";
  const Descriptor file = Descriptor::open_to_read(path);
  const Index size = std::max<Index>(0, file.size() - (name == result_name ? seal_bytes : 0));
  constexpr Index piece_bytes = Index{1} << 18;
  const auto read_piece = [&](Index i) {
    Bytes piece(std::min(piece_bytes, size - i * piece_bytes));
    file.read_at(i * piece_bytes, piece);
    return piece;
  };
  return fmt::format("{:016x}", checksum_of_pieces(divide_up(size, piece_bytes), read_piece));
}

std::string seal_result(const PendingFile& file) {
  std::string sum = file_checksum(file.temporary_path(), result_name);
  const Descriptor& text = file.descriptor();
  const Index start = text.size() - seal_bytes;
  std::string end(seal_bytes, ' ');
  text.read_at(start, std::as_writable_bytes(std::span(end)));
  end.replace(end.find(blank_checksum), sum.size(), sum);
  text.write_at(start, std::as_bytes(std::span(end)));
  return sum;
}

WrittenFiles files_of_result(const std::string& folder, const Value& result) {
  WrittenFiles written;
  for (const auto& [name, sum] : result["run"]["checksums"].as<Record>().entries())
    written.emplace(name, sum.as<std::string>());
  const auto& version = result["version"].as<std::string>();
  const bool is_early = (version == "0.1.0" || version == "0.2.0" || version == "0.3.0") &&
                        result["format_version"].number() == 1.0 && !result["run"]["simd"].is_null();
  return written.empty() && is_early ? files_of_early_release(folder, result) : written;
}

std::set<std::string> unchanged_files(const std::string& folder, const WrittenFiles& written) {
  std::set<std::string> names;
  for (const auto& [name, sum] : written) {
    if (name.find('/') != name.npos || sum.empty()) continue;
    if (file_checksum(fmt::format("{}/{}", folder, name), name) == sum) names.insert(name);
  }
  return names;
}

bool is_own_checkpoint(const std::string& path) {
  const std::string_view magic = checkpoint_magic.data();
  std::string first_line;
  if (regular_file(path)) {
    first_line.resize(magic.size());
    std::ifstream(path, std::ios::binary).read(first_line.data(), std::ssize(first_line));
  }
  return first_line == magic;
}

}  // namespace mmdkit
