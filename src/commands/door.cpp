#include "commands/door.hpp"

#include "base/error.hpp"
#include "base/version.hpp"
#include "commands/common/page_parts.hpp"
#include "commands/running/dry_run.hpp"
#include "commands/running/output_folder.hpp"
#include "kernel/simd.hpp"
#include "parallel/resources.hpp"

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
  Execution(std::string_view name, const Context& context, const Delivery& delivery)
      : declared_(name),
        defaults_(declared_.options.resolved()),
        delivery_(delivery),
        invocation_{context, declared_.options} {}

  Report run(const std::vector<Setting>& settings, const std::vector<Input>& inputs) {
    context().comm.all_or_none([&] { take(settings, inputs); });
    const ForcedSimd simd(context().comm, run_options().simd);
    take_resources();
    return run_options().dry_run ? rehearse() : analyse();
  }

 private:
  Context& context() { return invocation_.context; }
  [[nodiscard]] const RunOptions& run_options() const { return declared_.run; }

  void take(const std::vector<Setting>& settings, const std::vector<Input>& inputs) {
    std::vector<Input> all = declared_.options.apply(settings);
    run_options().validate(declared_.options);
    options_ = declared_.options.resolved();

    all.insert(all.end(), inputs.begin(), inputs.end());
    std::map<std::string, const Data*>& by_name = invocation_.in_memory;
    for (const auto& [name, data] : all) {
      if (by_name.try_emplace(name, data).first->second != data)
        throw usage_error("two inputs are called \"{}\"; give each its own name", name);
    }
    std::erase_if(by_name, [](const auto& named) { return named.second == nullptr; });
    for (const Input& input : inputs) invocation_.inputs.push_back(input.name);

    invocation_.seed = run_options().seed;
    invocation_.force = run_options().force;
    invocation_.wants_tables = delivery_.tables || !run_options().out.empty();
    invocation_.wants_page = delivery_.html || !run_options().out.empty();
  }

  void take_resources() {
    context().threads = static_cast<int>(run_options().threads.value_or(context().threads));
    context().memory_bytes = run_options().memory_bytes.value_or(context().memory_bytes);
    for (const std::string& mistake : launch_mistakes(context().comm, context().threads))
      context().log->note("warning: " + mistake);
  }

  Report analyse() {
    const std::string& out = run_options().out;
    std::optional<OutputFolder> folder;
    if (!out.empty()) folder.emplace(context(), run_options(), declared_.entry.name, options_, defaults_);

    const Value inputs = declared_.command->load(invocation_);
    if (folder) folder->check_inputs(context(), inputs);
    if (folder && folder->is_finished()) return folder->finished_report(out);

    Report report = declared_.command->run(invocation_);
    report.fields = result_of(report.fields, inputs, folder ? folder->describe_run(context()) : Record());
    if (invocation_.wants_page) context().comm.on_root([&] { illustrate(report); });
    if (folder) folder->write(context(), report);
    return report;
  }

  Report rehearse() {
    Command& command = *declared_.command;
    if (command.writes_own_file())
      throw usage_error("--dry-run estimates an analysis, and does not apply to {}; leave it out",
                        declared_.entry.name);
    Report estimate =
        dry_run(context(), {!run_options().out.empty(), command.usual_passes()}, [&](const Context& timed) {
          Invocation rehearsal = invocation_;
          rehearsal.context = timed;
          command.load(rehearsal);
          command.run(rehearsal);
        });
    estimate.fields = result_of({{"dry_run", true}}, Value::List(), estimate.fields);
    return estimate;
  }

  /// The command's own keys among those that every result has.
  Record result_of(const Record& own, const Value& inputs, const Record& more_of_run) {
    const Communicator& comm = context().comm;
    const Log& log = *context().log;
    const Index bytes_sent = comm.bytes_sent();
    // Everything that depends on the layout or the clock.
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
    result.set_all({{"warnings", log.warnings()}, {"options", options_}, {"inputs", inputs}, {"run", run}});
    return result;
  }

  /// On the root.
  void illustrate(Report& report) const {
    std::optional<html::Page> page = declared_.command->page();
    if (!page) return;
    page->methods.insert(page->methods.begin(), html::preparation_sentences(options_));
    add_page(report, *page);
  }

  DeclaredCommand declared_;
  Record defaults_;
  Record options_;
  const Delivery& delivery_;
  Invocation invocation_;
};

}  // namespace

Report run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Context& context, const Delivery& delivery) {
  return Execution(command, context, delivery).run(options, inputs);
}

}  // namespace mmdkit
