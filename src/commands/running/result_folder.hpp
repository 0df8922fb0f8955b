#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/running/array_file.hpp"
#include "commands/running/own_files.hpp"
#include "commands/running/protected_inputs.hpp"
#include "io/checkpoint.hpp"
#include "io/files/folder_lock.hpp"
#include "parallel/context.hpp"
#include "render/text_formats.hpp"

namespace mmdkit {

/// The folder that --out names, held by the root rank from the start of a run to its end.
///
/// It holds result.json only while all the files of that result are whole, whenever the run is killed. A file
/// is removed only if mmdkit can prove that it wrote it; any other that is in the way is renamed, with a
/// note.
class ResultFolder {
 public:
  /// Makes and locks the folder. Throws if it is in use, read-only or full.
  explicit ResultFolder(std::string path);
  /// Removes the folder if this run made it and left nothing there.
  ~ResultFolder();

  /// Throws a usage error if the run would replace or remove one of these files. A clash with a table that
  /// the folder does not hold yet is known, and refused, only by write_result.
  void protect(ProtectedInputs inputs);

  [[nodiscard]] bool has_result() const;
  /// The result, with only the wanted items of its lists. Throws an input error if result.json is not a
  /// result.
  [[nodiscard]] Record read_result(const ItemFilter& is_wanted) const;
  [[nodiscard]] std::string result_path() const;

  [[nodiscard]] bool has_checkpoint() const;
  void read_checkpoint(const Journal& journal, const Log& log) const;
  void write_checkpoint(const Journal& journal, const Log& log) const;

  /// Writes the tables, the page, the arrays as result.h5, and last result.json, whose `run.files` and
  /// `run.checksums` it fills in. They replace the earlier result and the checkpoint. It does not
  /// communicate, and is LocalWork. `last_figures` may update `run` before it is written.
  void write_result(const Context& context, Draft& report, const ArrayFile& arrays,
                    const std::function<void(Record&)>& last_figures = {}) const;

 private:
  [[nodiscard]] std::string file(const std::string& name) const { return path_ + "/" + name; }
  /// What the finished result wrote, and what a run may have left that was killed in its last write.
  [[nodiscard]] WrittenFiles written_files() const;
  void move_aside(const std::string& path, const Log& log) const;

  std::string path_;
  ProtectedInputs inputs_;
  bool is_new_ = false;
  std::optional<FolderLock> lock_;
};

}  // namespace mmdkit
