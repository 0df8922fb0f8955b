#include "commands/running/output_folder.hpp"

#include <utility>

#include "base/error.hpp"
#include "commands/running/fingerprint.hpp"
#include "parallel/resources.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr const char* options_stage = "fingerprint/options";
constexpr const char* inputs_stage = "fingerprint/inputs";

/// Has the root compare with the stored fingerprint, if there is one, and then journals the present one.
void check_fingerprint(const Context& context, const char* stage, const Bytes& now,
                       const std::function<void(const Bytes&)>& require_same) {
  if (const auto stored = context.journal.recall(context.comm, stage))
    context.comm.on_root([&] { require_same(*stored); });
  end_stage(context, stage, [&] { return now; });
}

/// The status that the command gave, or would have given under `options`. A result does not store it.
Status status_of(const Record& result, const Record& options) {
  const Value& converged = result["converged"];
  if (!converged.is_null() && !converged.as<bool>()) return Status::not_converged;
  const auto rejects = [](const Value& verdict) { return verdict["reject"].as<bool>(); };
  // Release 0.1 fails on any comparison, even where its overall test does not reject.
  const bool differs = result["reject"].as<bool>() || result["changed"].as<bool>() ||
                       result["discoveries"].number() > 0.0 ||
                       std::ranges::any_of(result["comparisons"].as<Value::List>(), rejects);
  return differs && options["fail_on_difference"].as<bool>() ? Status::difference_found : Status::finished;
}

}  // namespace

OutputFolder::OutputFolder(Context& context, const RunOptions& run, std::string_view command,
                           const Record& options, const Record& defaults) {
  Stages stages;
  context.comm.on_root([&] { stages = open(run); });
  context.comm.broadcast(state_);
  context.journal = Journal(std::move(stages));
  if (is_finished()) {
    finished_status_ = status_of(finished_, options);
    context.comm.broadcast(finished_status_);
  } else {
    context.checkpointer = std::make_shared<Checkpointer>(
        Checkpointer{run.checkpoint_seconds, [this](const Stages& all) { folder_->write_checkpoint(all); }});
    // After SIGTERM, mpirun leaves its ranks one second.
    context.round_seconds = std::clamp(run.checkpoint_seconds, 0.01, 0.5);
  }
  const Bytes now = options_fingerprint(command, options);
  check_fingerprint(context, options_stage, now, [&](const Bytes& stored) {
    require_same_options(stored, now, options_fingerprint(command, defaults));
  });
  if (state_ == State::resumed) context.log->note(fmt::format("resuming from the checkpoint in {}", run.out));
}

Stages OutputFolder::open(const RunOptions& run) {
  const ResultFolder& folder = folder_.emplace(run.out);
  // A result beside a checkpoint is the one that the checkpoint's run was told to replace.
  if (run.resume && folder.has_checkpoint()) {
    state_ = State::resumed;
    return folder.read_checkpoint();
  }
  if (run.force) return {};
  if (run.resume && folder.has_result()) {
    state_ = State::finished;
    // Of the lists, which may be very long, only what the fingerprint and the status need.
    finished_ = folder.read_result([differs = false](const std::string& key, const Value& item) mutable {
      return key == "inputs" ||
             (key == "comparisons" && item["reject"].as<bool>() && !std::exchange(differs, true));
    });
    return {{options_stage, options_fingerprint(finished_["command"], finished_["options"].as<Record>())},
            {inputs_stage, inputs_fingerprint(finished_["inputs"])}};
  }
  if (folder.has_checkpoint()) {
    throw usage_error(
        "{} holds the checkpoint of an unfinished run; pass --resume to go on, or --force to start afresh",
        run.out);
  }
  if (folder.has_result())
    throw usage_error("{} holds a finished result; give --out another folder, or pass --force to replace it",
                      run.out);
  return {};
}

void OutputFolder::check_inputs(const Context& context, const Value& inputs) const {
  const Bytes now = inputs_fingerprint(inputs);
  check_fingerprint(context, inputs_stage, now,
                    [&](const Bytes& stored) { require_same_inputs(stored, now); });
}

Draft OutputFolder::finished_report(const std::string& path) const {
  const char* outcome = finished_status_ == Status::not_converged      ? ", which did not converge"
                        : finished_status_ == Status::difference_found ? ", which found a difference"
                                                                       : "";
  Draft report({.summary = fmt::format("{} holds the finished result{}; nothing to do.\n", path, outcome),
                .status = finished_status_});
  if (folder_) report.stored_fields = folder_->result_path();
  return report;
}

Record OutputFolder::describe_run(const Context& context) const {
  return {{"resumed", state_ == State::resumed},
          {"checkpoints", context.checkpointer->checkpoints},
          {"checkpoint_seconds", context.checkpointer->seconds}};
}

void OutputFolder::write(const Context& context, Draft& report) const {
  const auto count_output = [&](Record& run) {
    run.set("seconds", context.log->seconds());
    run.set("peak_memory_bytes", std::max(run["peak_memory_bytes"].as<Index>(), peak_memory_bytes()));
  };
  const ArrayFile arrays(context.comm, report.arrays);
  context.comm.on_root([&] { folder_->write_result(context, report, arrays, count_output); });
}

}  // namespace mmdkit
