#include "commands/door.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/version.hpp"
#include "commands/common/choices.hpp"
#include "commands/common/parts.hpp"
#include "commands/running/dry_run.hpp"
#include "commands/running/fingerprint.hpp"
#include "commands/running/output_folder.hpp"
#include "kernel/simd.hpp"
#include "parallel/resources.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr int result_format_version = 1;

/// A setting of the whole process, which a run must not leave changed.
struct ForcedSimd {
  ForcedSimd(const Communicator& comm, std::string_view name) : is_forced(name != "auto") {
    if (is_forced || comm.size() > 1) use_simd(comm, name);
  }
  ~ForcedSimd() {
    if (is_forced) use_simd({}, "auto");
  }

  bool is_forced;
};

/// One run of a command. All methods are collective.
class Execution {
 public:
  Execution(std::string_view name, const Context& context, const Delivery& delivery, bool completes)
      : declared_(name),
        defaults_(declared_.options.resolved()),
        delivery_(delivery),
        completes_(completes),
        invocation_{context, declared_.options} {}

  /// The draft may refer to this object.
  Draft run(const std::vector<Setting>& settings, const std::vector<Input>& inputs) {
    context().comm.all_or_none([&] { take(settings, inputs); });
    const ForcedSimd simd(context().comm, run_options().simd);
    take_resources();
    return run_options().dry_run ? Draft(rehearse()) : analyse();
  }

 private:
  Context& context() { return invocation_.context; }
  [[nodiscard]] const RunOptions& run_options() const { return declared_.run; }

  void take(const std::vector<Setting>& settings, const std::vector<Input>& inputs) {
    std::vector<Input> all = declared_.options.apply(settings);
    run_options().validate(declared_.options);
    spare_named_formulas(declared_.options);
    keep_options();

    all.insert(all.end(), inputs.begin(), inputs.end());
    std::map<std::string, const Data*>& by_name = invocation_.in_memory;
    for (const auto& [name, data] : all) {
      if (by_name.try_emplace(name, data).first->second != data)
        throw usage_error("two inputs are called \"{}\"; give each its own name", name);
    }
    std::erase_if(by_name, [](const auto& named) { return named.second == nullptr; });
    for (const Input& input : inputs) invocation_.inputs.push_back(input.name);

    invocation_.choices = &choices_;
    invocation_.force = run_options().force;
    invocation_.wants_tables = delivery_.tables || !run_options().out.empty();
    invocation_.wants_page = delivery_.html || !run_options().out.empty();
  }

  void keep_options() {
    options_ = declared_.options.resolved();
    invocation_.seed = run_options().seed;
  }

  /// The files that the run reads. Only the root, which alone writes, learns of them.
  [[nodiscard]] ProtectedInputs protected_inputs() const {
    if (!invocation_.context.comm.is_root()) return {};
    std::vector<std::string> paths = invocation_.inputs;
    if (declared_.command->writes_own_file() && !paths.empty()) paths.pop_back();
    if (declared_.entry.name == "generate") paths.clear();  // Its first argument is a kind of data.
    for (const Option& option : declared_.options.all()) {
      if (option.takes_data) std::ranges::move(option.texts(), std::back_inserter(paths));
    }
    // The executable has read the config file, of which only the command line tells.
    const std::vector<std::string>& words = delivery_.command_line;
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] == "--config") paths.push_back(words[i]);
      if (words[i].starts_with("--config=")) paths.push_back(words[i].substr(words[i].find('=') + 1));
    }
    ProtectedInputs inputs;
    for (const std::string& path : paths) {
      if (!invocation_.in_memory.contains(path)) inputs.add(path);
    }
    return inputs;
  }

  void take_resources() {
    context().threads = static_cast<int>(run_options().threads.value_or(context().threads));
    context().memory_bytes = run_options().memory_bytes.value_or(context().memory_bytes);
    budget_.emplace(context().memory_bytes);
    // How a program was started that calls the library on one rank is that program's business.
    if (delivery_.command_line.empty() && context().comm.size() == 1) return;
    for (const std::string& mistake : launch_mistakes(context().comm, context().threads))
      context().log->note("warning: " + mistake);
  }

  Draft analyse() {
    if (run_options().out.empty()) return load_and_run(nullptr);
    OutputFolder folder(context(), run_options());
    folder.resume_options(context(), declared_.entry.name, defaults_, declared_.options);
    keep_options();
    invocation_.hashes_zeros = folder.knows_inputs_by_all_cells(context());
    try {
      folder.begin(context(), declared_.entry.name, options_, protected_inputs());
      Draft report = load_and_run(&folder);
      if (!folder.is_finished()) folder.write(context(), report);
      return report;
    } catch (const Error& error) {
      if (error.status() == Status::interrupted && context().comm.is_root()) save_stopped_run(context());
      throw;
    }
  }

  Draft load_and_run(const OutputFolder* folder) {
    if (declared_.command->writes_own_file() && invocation_.inputs.size() == 2)
      context().comm.on_root([&] { protected_inputs().require_other(invocation_.inputs.back()); });
    const Value inputs = declared_.command->load(invocation_);
    if (folder != nullptr) folder->check_inputs(context(), inputs);
    if (folder != nullptr && folder->is_finished()) return completed(folder->finished_report());

    Document document = plan_and_run(invocation_);
    add_choices(document, choices_);
    for (const auto& [name, data] : invocation_.in_memory) {
      if (!data->layer.empty()) document.settings.add("The values of {} are its \"{}\".", name, data->layer);
    }
    Record more_of_run = folder != nullptr ? folder->describe_run(context()) : Record();
    more_of_run.set("asked", adopt_chosen_options());
    add_common_keys(document.fields, inputs, more_of_run);
    document.summary = to_text(document);
    document.methods.insert(document.methods.begin(), preparation_sentences(options_, inputs));
    if (invocation_.wants_page) context().comm.on_root([&] { add_page(document, delivery_.spelling); });
    Draft report = completed(std::move(document));
    Record run = report["run"].as<Record>();
    run.set("peak_memory_bytes", context().comm.max(peak_memory_bytes()));
    report.fields.set("run", std::move(run));
    return report;
  }

  /// Puts what was chosen among the options. Returns the values that it replaced, which --resume compares.
  Record adopt_chosen_options() {
    Record asked;
    const Record before = options_;
    for (const auto& [key, value] : before.entries()) {
      const auto& chosen = choices_.options.entries();
      const auto found = std::ranges::find(chosen, key, &Record::Entry::first);
      if (found == chosen.end() || inputs_fingerprint(found->second) == inputs_fingerprint(value)) continue;
      asked.set(key, value);
      options_.set(key, found->second);
    }
    return asked;
  }

  Draft completed(Draft report) {
    if (completes_) context().comm.all_or_none([&] { report.complete(); });
    return report;
  }

  /// Refuses at once a run whose plan does not fit, and returns the context for one that does.
  [[nodiscard]] Context admit(const Context& context, const MemoryPlan& plan) const {
    // Reading has left names and labels beside the inputs' own figure. The libraries' state is overhead.
    const auto unlisted_bytes = [&] {
      return std::max<Index>(0, budget_->used_bytes() - plan.input_bytes - overhead_bytes / 8);
    };
    if (unlisted_bytes() > 0) release_freed_memory();
    Context rest = context.holding(context.comm.max(unlisted_bytes()));
    const Index planned_bytes = plan.input_bytes + plan.work_bytes;
    // A caller of the library gets the tables whole, which can take several times the memory of the work.
    rest.require(planned_bytes, plan.remedy,
                 plan.cache_bytes + (completes_ ? generous_cap(planned_bytes) : 0));
    rest.headroom_bytes = (rest.memory_bytes - planned_bytes) / 8;
    rest.memory_bytes -= rest.headroom_bytes;
    return rest;
  }

  Document plan_and_run(Invocation invocation) {
    try {
      invocation.context = admit(invocation.context, declared_.command->plan(invocation));
      return declared_.command->run(invocation);
    } catch (const Error& error) {
      if (choices_.subject.empty() && choices_.strata.empty()) throw;
      throw with_chosen_design(error, choices_);
    }
  }

  Report rehearse() {
    Command& command = *declared_.command;
    if (command.writes_own_file())
      throw usage_error("--dry-run estimates an analysis, and does not apply to {}; leave it out",
                        declared_.entry.name);
    Report estimate = dry_run(context(), command.usual_passes(), [&](const Context& timed) {
      Invocation rehearsal = invocation_;
      rehearsal.context = timed;
      choices_ = {};
      command.load(rehearsal);
      rehearse_output(plan_and_run(rehearsal));
    });
    const Record figures = std::exchange(estimate.fields, {{"dry_run", true}});
    add_common_keys(estimate.fields, Value::List(), figures);
    return estimate;
  }

  /// Formats the long tables and lists without writing them, so that a dry run counts their time.
  void rehearse_output(const Draft& report) const {
    if (run_options().out.empty()) return;
    const TextSink nowhere = [](std::string_view /*piece*/) {};
    for (const DataTable& table : report.long_tables) write_tsv(table, nowhere);
    write_json(report, nowhere);
  }

  /// Puts the command's own keys among those that every result has.
  void add_common_keys(Record& own, const Value& inputs, const Record& more_of_run) {
    const Communicator& comm = context().comm;
    const Log& log = *context().log;
    const Index bytes_sent = comm.bytes_sent();
    // `run` holds everything that depends on the layout or the clock.
    Record run{{"ranks", comm.size()},
               {"threads", context().threads},
               {"simd", simd_in_use()},
               {"seconds", log.seconds()},
               {"memory_bytes", context().memory_bytes},
               {"peak_memory_bytes", comm.max(peak_memory_bytes())},
               {"tiles", comm.gather(log.workload().tiles_done)},
               {"bytes_sent", comm.gather(bytes_sent)},
               {"resumed", false},
               {"command_line", delivery_.command_line}};
    run.set_all(more_of_run);
    Record result{
        {"command", declared_.entry.name}, {"version", version()}, {"format_version", result_format_version}};
    result.set_all(own);
    // `run` comes last, since result.json must end with its own checksum.
    result.set_all({{"warnings", log.warnings()}, {"options", options_}, {"inputs", inputs}, {"run", run}});
    own = std::move(result);
  }

  DeclaredCommand declared_;
  Record defaults_;
  Record options_;
  Choices choices_;
  const Delivery& delivery_;
  /// Whether the report's long parts are to be made whole.
  bool completes_;
  std::optional<MemoryBudget> budget_;
  Invocation invocation_;
};

}  // namespace

Report run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Context& context, const Delivery& delivery) {
  return Execution(command, context, delivery, /*completes=*/true).run(options, inputs);
}

Status run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Context& context, const Delivery& delivery, const std::function<void(const Draft&)>& show) {
  Execution execution(command, context, delivery, /*completes=*/false);
  const Draft report = execution.run(options, inputs);
  show(report);
  return report.status;
}

}  // namespace mmdkit
