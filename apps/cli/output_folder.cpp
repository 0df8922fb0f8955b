#include "cli/output_folder.hpp"

#include "base/error.hpp"
#include "parallel/fingerprint.hpp"
#include "report/tsv.hpp"

namespace mmdkit {
namespace {

constexpr double default_checkpoint_seconds = 300.0;

/// Lets a command go as far as comparing its inputs with those of a finished result.
class FinishedJournal final : public Journal {
 public:
  explicit FinishedJournal(std::shared_ptr<Journal> fingerprints) : fingerprints_(std::move(fingerprints)) {}

  std::optional<Bytes> recall(const Communicator& comm, const std::string& key) override {
    return fingerprints_->recall(comm, key);
  }
  void keep(const Communicator& /*comm*/, const std::string& key, const State& /*state*/) override {
    if (key == inputs_stage) throw AlreadyFinished();
  }

 private:
  std::shared_ptr<Journal> fingerprints_;
};

Value value_at(const Record& record, std::string_view key) {
  const Value* value = record.find(key);
  return value == nullptr ? Value() : *value;
}

/// What must not change between a run and its resumption, under the names that a message gives it.
/// mmdkit's version is not among it: a later release must take up an earlier one's checkpoints.
Record identity(const Record& header, const Record& options) {
  Record named{{"the command", value_at(header, "command")}};
  for (const auto& [key, value] : options.entries()) named.set("--" + key, value);
  return named;
}

}  // namespace

OutputFolder::OutputFolder(Context& context, const CommonOptions& common, const Record& header,
                           const Record& options) {
  Checkpoint stages;
  context.comm.on_root([&] { stages = open(common); });
  context.comm.broadcast(state_);
  journal_ = std::make_shared<FileJournal>(
      std::move(stages), common.checkpoint_seconds.value_or(default_checkpoint_seconds),
      [this](const Checkpoint& checkpoint) { folder_->write_checkpoint(checkpoint); });
  context.journal = journal_;
  if (is_finished()) context.journal = std::make_shared<FinishedJournal>(journal_);
  require_same_options(context, identity(header, options));
  if (state_ == State::resumed)
    context.log->note(fmt::format("resuming from the checkpoint in {}", common.out));
}

Checkpoint OutputFolder::open(const CommonOptions& common) {
  const ResultFolder& folder = folder_.emplace(common.out);
  // A result beside a checkpoint is the one that the checkpoint's run was told to replace.
  if (common.resume && folder.has_checkpoint()) {
    state_ = State::resumed;
    return folder.read_checkpoint();
  }
  if (common.force) return {};
  if (common.resume && folder.has_result()) {
    state_ = State::finished;
    finished_ = folder.read_result();
    const Record options = std::get<Record>(value_at(finished_, "options").content());
    return {{options_stage, fingerprint(identity(finished_, options))},
            {inputs_stage, fingerprint(value_at(finished_, "inputs"))}};
  }
  if (folder.has_checkpoint()) {
    throw usage_error(
        "{} holds the checkpoint of an unfinished run; pass --resume to go on, or --force to start afresh",
        common.out);
  }
  if (folder.has_result()) {
    throw usage_error("{} holds a finished result; give --out another folder, or pass --force to replace it",
                      common.out);
  }
  return {};
}

Record OutputFolder::describe_run() const {
  return {{"resumed", state_ == State::resumed},
          {"checkpoints", journal_->checkpoints()},
          {"checkpoint_seconds", journal_->seconds()}};
}

void OutputFolder::write(const Context& context, Record& result, const Report& report) const {
  context.comm.on_root([&] {
    std::vector<ResultText> files;
    files.reserve(report.tables.size() + 1);
    for (const Table& table : report.tables) files.push_back({table.name + ".tsv", to_tsv(table)});
    if (report.page) files.push_back({"report.html", to_html(*report.page, result)});
    folder_->write_result(result, files, report.arrays, *context.log);
  });
}

}  // namespace mmdkit
