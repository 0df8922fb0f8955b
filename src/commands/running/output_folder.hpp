#pragma once

#include "commands/running/result_folder.hpp"
#include "commands/running/run_options.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// What --out, --force, --resume and --checkpoint-every make of a run. All methods are collective.
class OutputFolder {
 public:
  /// Claims the folder, and gives the context its journal and its checkpoints. Refuses, before any long work,
  /// to lose a result or a checkpoint.
  OutputFolder(Context& context, const RunOptions& run);

  /// If a run is resumed, sets the options that were not given as it had them, and refuses others that
  /// differ.
  void resume_options(const Context& context, std::string_view command, const Record& defaults,
                      OptionSet& options) const;
  /// Journals the options. Refuses a run that would replace or remove an input; the root's list counts.
  void begin(const Context& context, std::string_view command, const Record& options, ProtectedInputs inputs);

  /// Whether the run that is resumed has version 1 of its inputs' checksums, which covers their zeros.
  [[nodiscard]] bool knows_inputs_by_all_cells(const Context& context) const;
  /// Refuses inputs other than those of the run that is resumed.
  void check_inputs(const Context& context, const Value& inputs) const;

  /// Whether --resume found the result of this very run, once the inputs have proved to be the same too.
  [[nodiscard]] bool is_finished() const { return state_ == State::finished; }
  /// The finished result, on the root, with the status of its run under the present --fail-on-difference.
  [[nodiscard]] Draft finished_report() const;

  /// The folder's part of the result's `run` key.
  [[nodiscard]] Record describe_run(const Context& context) const;

  void write(const Context& context, Draft& report) const;

 private:
  enum class State { fresh, resumed, finished };

  /// Decides the state, and puts what there is to recall into the journal. Only the root calls it.
  void open(const RunOptions& run, const Journal& journal, const Log& log);

  std::string path_;
  std::optional<ResultFolder> folder_;
  State state_ = State::fresh;
  Record finished_;
  Status finished_status_ = Status::finished;
};

}  // namespace mmdkit
