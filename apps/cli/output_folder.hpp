#pragma once

#include <memory>
#include <optional>

#include "cli/common_options.hpp"
#include "io/file_journal.hpp"
#include "parallel/context.hpp"
#include "report/result_folder.hpp"

namespace mmdkit {

/// Thrown on all ranks to leave a command early: --resume found its finished result, from the same inputs.
struct AlreadyFinished {};

/// What --out, --force, --resume and --checkpoint-every make of a run. All methods are collective.
class OutputFolder {
 public:
  /// Claims the folder and gives the context its journal. Refuses, before any long work, to lose a result or
  /// a checkpoint, or to resume one that had other options. `header` holds the result's first keys.
  OutputFolder(Context& context, const CommonOptions& common, const Record& header, const Record& options);

  /// Whether the folder holds the result of this very run, if the inputs prove to be the same too.
  [[nodiscard]] bool is_finished() const { return state_ == State::finished; }
  /// That result, on the root.
  [[nodiscard]] const Record& finished_result() const { return finished_; }

  /// For the result's `run` key.
  [[nodiscard]] Record describe_run() const;
  void write(const Context& context, Record& result, const Report& report) const;

 private:
  enum class State { fresh, resumed, finished };

  /// On the root: decides the state, and returns what there is to recall.
  Checkpoint open(const CommonOptions& common);

  std::optional<ResultFolder> folder_;
  State state_ = State::fresh;
  Record finished_;
  std::shared_ptr<FileJournal> journal_;
};

}  // namespace mmdkit
