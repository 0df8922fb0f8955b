#include "call.hpp"

#include <pthread.h>

#include <set>

#include "api/call.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "child_process.hpp"
#include "commands/door.hpp"
#include "commands/running/result_folder.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::bindings {
namespace {

/// A child that is told to stop gets this long to write its checkpoint, or to clear a file away.
constexpr double tidying_seconds = 5.0;

/// Stands between the library and the host, whose exceptions must not pass through the former.
class Relay {
 public:
  explicit Relay(const Host& host) : host_(host) {
    // Forked children need this: our own, and those of multiprocessing and mclapply.
    [[maybe_unused]] static const int once = pthread_atfork(dismiss_threads, nullptr, nullptr);
  }

  /// Returns false if this or an earlier use of the host has thrown.
  bool attempt(const std::function<void()>& use_host) {
    try {
      if (!failure_) use_host();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  Report run(const std::function<Report(const Listener&)>& work) {
    Report report;
    try {
      report = work({[&](std::string_view line) { pass_on(line); }, [&] { return is_cancelled(); }});
    } catch (const Error& error) {
      if (!failure_) throw Error(error.status(), respell(host_.language, error.what()));
    }
    if (failure_) std::rethrow_exception(failure_);
    return report;
  }

 private:
  void pass_on(std::string_view line) {
    constexpr std::string_view prefix = "warning: ";
    const std::string text = respell(host_.language, line);
    attempt([&] { text.starts_with(prefix) ? host_.warn(text.substr(prefix.size())) : host_.note(text); });
  }

  bool is_cancelled() {
    // Python may take milliseconds to answer, while another thread holds its lock.
    if (since_asked_.seconds() < 0.05) return static_cast<bool>(failure_);
    since_asked_ = {};
    return !attempt(host_.check_interrupt);
  }

  const Host& host_;
  std::exception_ptr failure_;
  Stopwatch since_asked_;
};

/// Names of columns do not repeat, and labels do.
bool are_labels(const Option& option, const std::vector<std::string>& cells) {
  if (!option.names_columns() || cells.size() < 2) return false;
  return option.value_name == "COL" || std::set(cells.begin(), cells.end()).size() < cells.size();
}

/// What a list stands for, if not for itself. New data go into `kept`.
Setting list_setting(const Option& option, std::vector<std::string> cells, std::string title,
                     std::deque<Data>& kept) {
  if (title.empty()) title = option.name == "with" ? "labels" : option.name;
  if (are_labels(option, cells))
    return {option.name, kept.emplace_back(Data{.columns = {{std::move(title), std::move(cells)}}})};
  if (option.arity == Option::Arity::one && option.takes_data)
    return {option.name, kept.emplace_back(Data{.features = std::move(cells)})};
  if (option.arity == Option::Arity::one && option.names_columns()) return {option.name, join(cells, ",")};
  return {option.name, cells};
}

}  // namespace

void Call::add_input(std::string name, std::optional<Data> data) {
  inputs_.push_back(data ? Input(std::move(name), data_.emplace_back(*std::move(data)))
                         : Input(std::move(name)));
}

void Call::add_option(std::string_view keyword, Data data) {
  keywords_.push_back({option_of(host_.language, keyword), &data_.emplace_back(std::move(data))});
}

void Call::add_option(std::string_view keyword, std::string text) {
  keywords_.push_back({option_of(host_.language, keyword), std::move(text)});
}

void Call::add_option(std::string_view keyword, std::vector<std::string> items, std::string title) {
  keywords_.push_back({option_of(host_.language, keyword), std::move(items), std::move(title)});
}

Report Call::run(std::optional<int> communicator) {
  Relay relay(host_);
  bool needs_host = communicator.has_value();
  for (Data& data : data_) {
    auto* streamed = std::get_if<StreamedMatrix>(&data.matrix);
    if (streamed == nullptr) continue;
    needs_host = true;
    streamed->read = [&relay, read = streamed->read](Index first, Index count, double* out) {
      if (!relay.attempt([&] { read(first, count, out); })) throw input_error("a matrix could not be read");
    };
  }
  return relay.run([&](const Listener& listener) {
    const DeclaredCommand declared(command_);
    bool writes = declared.command->writes_own_file();
    bool reads = std::ranges::count(inputs_, nullptr, &Input::data) > 0;
    std::vector<Setting> settings;
    for (const Keyword& given : keywords_) {
      const Option& option = declared.options.at(given.option);
      if (const auto* items = std::get_if<std::vector<std::string>>(&given.value)) {
        settings.push_back(list_setting(option, *items, given.title, data_));
      } else if (const auto* text = std::get_if<std::string>(&given.value)) {
        settings.emplace_back(option.name, *text);
      } else {
        settings.emplace_back(option.name, *std::get<const Data*>(given.value));
      }
      writes = writes || option.name == "out";
      reads = reads || (option.takes_data && settings.back().data == nullptr);
    }
    const Work work = [&](const Listener& nearest, const ReadGuard& guard) {
      const Resources resources{
          .communicator = communicator, .log = nearest.log, .cancelled = nearest.cancelled};
      return run_guarded(command_, settings, inputs_, resources, {.html = true}, guard);
    };
    if (needs_host || !(reads || writes)) return work(listener, {});
    return in_child_process(work, listener, writes ? tidying_seconds : 0.0);
  });
}

void save_report(const Host& host, const Report& report, const std::string& folder, bool force) {
  const Work write = [&](const Listener& listener, const ReadGuard& /*guard*/) {
    if (report["dry_run"].as<bool>()) throw usage_error("a dry run has no result to save");
    const ResultFolder opened(folder);
    if (!force && (opened.has_result() || opened.has_checkpoint()))
      throw usage_error(
          "{} holds the result or checkpoint of another run; name another folder, or pass --force to replace "
          "it",
          folder);
    Draft written(report);
    const Context alone{.log = std::make_shared<Log>(listener.log)};
    opened.write_result(alone, written, ArrayFile(alone.comm, written.arrays));
    return Report();
  };
  Relay(host).run(
      [&](const Listener& listener) { return in_child_process(write, listener, tidying_seconds); });
}

}  // namespace mmdkit::bindings
