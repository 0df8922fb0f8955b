#include "commands/running/output_folder.hpp"

#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/running/fingerprint.hpp"
#include "parallel/resources.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr const char* options_stage = "fingerprint/options";
constexpr const char* inputs_stage = "fingerprint/inputs";

/// The value of MMDKIT_STOP_AFTER_ROUNDS, or 0 if it is not set.
Index rounds_before_stop() {
  const char* text = std::getenv("MMDKIT_STOP_AFTER_ROUNDS");
  if (text == nullptr || *text == '\0') return 0;
  char* end = nullptr;
  const Index rounds = std::strtoll(text, &end, 10);
  if (rounds < 1 || *end != '\0')
    throw usage_error("MMDKIT_STOP_AFTER_ROUNDS is \"{}\"; give a number from 1, or unset it", text);
  return rounds;
}

std::uint64_t checksum_of_stages(const Journal& journal) {
  std::uint64_t sum = 0;
  journal.each_piece([&](const std::string& key, const Bytes& piece) {
    sum = checksum(piece, checksum(std::as_bytes(std::span(key)), sum));
  });
  return sum;
}

/// Makes every round as short as it can be, and stops the run once `rounds` of them have changed the journal.
/// The rounds in which a resumed run catches up change nothing, so it always gets further.
void stop_after(Context& context, Index rounds) {
  Checkpointer& checkpointer = *context.checkpointer;
  context.round_seconds = checkpointer.interval_seconds = 0.0;
  checkpointer.save = [rounds, save = checkpointer.save,
                       saved = checksum_of_stages(context.journal)](const Journal& journal) mutable {
    const std::uint64_t now = checksum_of_stages(journal);
    if (std::exchange(saved, now) == now) return;
    save(journal);
    if (--rounds == 0)
      throw Error(Status::interrupted,
                  "stopped at the counted round, after a checkpoint; run again with --resume");
  };
}

/// The status that the command gave, or would have given under `options`. A result does not store it.
Status status_of(const Record& result, const Record& options) {
  const Value& converged = result["converged"];
  if (!converged.is_null() && !converged.as<bool>()) return Status::not_converged;
  const auto rejects = [](const Value& verdict) { return verdict["reject"].as<bool>(); };
  // A stored result of `compare` may have a comparison that rejects, although its overall test does not.
  const bool differs = result["reject"].as<bool>() || result["changed"].as<bool>() ||
                       result["discoveries"].number() > 0.0 ||
                       std::ranges::any_of(result["comparisons"].as<Value::List>(), rejects);
  if (!options["fail_on_difference"].as<bool>()) return Status::finished;
  if (const Value& testable = result["testable"]; !testable.is_null() && !testable.as<bool>())
    return Status::bad_input;
  const bool fails = result["equivalent"].is_null() ? differs : !result["equivalent"].as<bool>();
  return fails ? Status::difference_found : Status::finished;
}

}  // namespace

OutputFolder::OutputFolder(Context& context, const RunOptions& run) : path_(run.out) {
  context.journal = Journal::in_folder(path_);
  Index rounds = 0;
  context.comm.on_root([&] {
    rounds = rounds_before_stop();
    open(run, context.journal, *context.log);
  });
  context.comm.broadcast(state_);
  context.comm.broadcast(rounds);
  if (is_finished()) return;
  const auto save = [this, log = context.log](const Journal& all) { folder_->write_checkpoint(all, *log); };
  context.checkpointer = std::make_shared<Checkpointer>(Checkpointer{run.checkpoint_seconds, save});
  // After SIGTERM, mpirun leaves its ranks one second.
  context.round_seconds = std::clamp(run.checkpoint_seconds, 0.01, 0.5);
  if (rounds > 0) stop_after(context, rounds);
}

void OutputFolder::resume_options(const Context& context, std::string_view command, const Record& defaults,
                                  OptionSet& options) const {
  const std::optional<Bytes> stored = context.journal.recall(context.comm, options_stage);
  if (!stored) return;
  std::vector<std::string> taken;
  context.comm.all_or_none([&] { taken = take_stored_options(*stored, command, defaults, options); });
  if (!is_finished()) context.log->note("resuming from the checkpoint in " + path_);
  if (!taken.empty())
    context.log->note("note: the run keeps the options that it was started with: " + join(taken, " "));
}

void OutputFolder::begin(const Context& context, std::string_view command, const Record& options,
                         ProtectedInputs inputs) {
  if (is_finished()) {
    finished_status_ = status_of(finished_, options);
    context.comm.broadcast(finished_status_);
    return;
  }
  context.comm.on_root([&] { folder_->protect(std::move(inputs)); });
  end_stage(context, options_stage, [&] { return options_fingerprint(command, options); });
}

void OutputFolder::open(const RunOptions& run, const Journal& journal, const Log& log) {
  const ResultFolder& folder = folder_.emplace(run.out);
  // A result beside a checkpoint is the one that the checkpoint's run was told to replace.
  if (run.resume && folder.has_checkpoint()) {
    state_ = State::resumed;
    return folder.read_checkpoint(journal, log);
  }
  if (run.force) return;
  if (run.resume && folder.has_result()) {
    state_ = State::finished;
    // The lists may be very long, so only the items that the fingerprint and the status need are kept.
    finished_ = folder.read_result([differs = false](const std::string& key, const Value& item) mutable {
      return key == "inputs" ||
             (key == "comparisons" && item["reject"].as<bool>() && !std::exchange(differs, true));
    });
    Record asked = finished_["options"].as<Record>();
    asked.set_all(finished_["run"]["asked"].as<Record>());
    journal.keep({}, options_stage, [&] { return options_fingerprint(finished_["command"], asked); });
    journal.keep({}, inputs_stage, [&] { return inputs_fingerprint(finished_["inputs"]); });
    return;
  }
  if (folder.has_checkpoint() && !is_own_checkpoint(run.out + "/checkpoint")) {
    throw usage_error(
        "{} holds a `checkpoint` that mmdkit did not write; give --out another folder, or pass --force, "
        "which keeps it",
        run.out);
  }
  if (folder.has_checkpoint()) {
    throw usage_error(
        "{} holds the checkpoint of an unfinished run; pass --resume to go on, or --force to start afresh",
        run.out);
  }
  if (folder.has_result())
    throw usage_error("{} holds a finished result; give --out another folder, or pass --force to replace it",
                      run.out);
}

bool OutputFolder::knows_inputs_by_all_cells(const Context& context) const {
  const std::optional<Bytes> stored = context.journal.recall(context.comm, inputs_stage);
  return stored && hashes_zeros(*stored);
}

void OutputFolder::check_inputs(const Context& context, const Value& inputs) const {
  Bytes now = inputs_fingerprint(inputs);
  if (const auto stored = context.journal.recall(context.comm, inputs_stage))
    context.comm.on_root([&] { require_same_inputs(*stored, now); });
  end_stage(context, inputs_stage, [&] { return now; });
}

Draft OutputFolder::finished_report() const {
  const char* outcome = finished_status_ == Status::not_converged      ? ", which did not converge"
                        : finished_status_ == Status::difference_found ? ", which found a difference"
                                                                       : "";
  Draft report({.summary = fmt::format("{} holds the finished result{}; nothing to do.\n", path_, outcome),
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
