#pragma once

#include "commands/running/result_folder.hpp"
#include "commands/running/run_options.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// What --out, --force, --resume and --checkpoint-every make of a run. All methods are collective.
class OutputFolder {
 public:
  /// Claims the folder, and gives the context its journal and its checkpoints. Refuses, before any long work,
  /// to lose a result or a checkpoint, or to resume one that had other options.
  OutputFolder(Context& context, const RunOptions& run, std::string_view command, const Record& options,
               const Record& defaults);

  /// Refuses inputs other than those of the run that is resumed.
  void check_inputs(const Context& context, const Value& inputs) const;

  /// Whether --resume found the result of this very run, once the inputs have proved to be the same too.
  [[nodiscard]] bool is_finished() const { return state_ == State::finished; }
  /// That result, on the root, with the status of its run under the present --fail-on-difference.
  [[nodiscard]] Draft finished_report(const std::string& path) const;

  /// For the result's `run` key.
  [[nodiscard]] Record describe_run(const Context& context) const;

  void write(const Context& context, Draft& report) const;

 private:
  enum class State { fresh, resumed, finished };

  /// On the root: decides the state, and returns what there is to recall.
  Stages open(const RunOptions& run);

  std::optional<ResultFolder> folder_;
  State state_ = State::fresh;
  Record finished_;
  Status finished_status_ = Status::finished;
};

}  // namespace mmdkit
