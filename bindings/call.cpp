#include "call.hpp"

#include <pthread.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/running/result_folder.hpp"
#include "data/cohort/assembly/ids.hpp"
#include "data/cohort/naming.hpp"
#include "io/reader.hpp"
#include "parallel/threads.hpp"
#include "worker.hpp"

namespace mmdkit::bindings {
namespace {

/// A worker that is told to stop gets this long to write its checkpoint, or to clear a file away.
constexpr double tidying_seconds = 5.0;

/// Stands between the library and the host, whose exceptions must not pass through the former.
class Relay {
 public:
  explicit Relay(const Host& host) : host_(host) {
    // The children that multiprocessing and mclapply fork would wait for threads that they lack.
    [[maybe_unused]] static const int once = pthread_atfork(dismiss_threads, nullptr, nullptr);
  }

  /// Returns false if this or an earlier use of the host has thrown.
  bool attempt(const std::function<void()>& use_host) {
    try {
      if (!failure_) use_host();
    } catch (const std::bad_alloc&) {
      throw;  // That is the memory budget's, and none of the host's.
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  Report run(const std::function<Report(Resources)>& work) {
    Report report;
    try {
      report = work({.log = [&](std::string_view line) { pass_on(line); },
                     .cancelled = [&] { return is_cancelled(); }});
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

/// Where a path leads. One that leads nowhere counts as text, and the command will say what is wrong with it.
InputSpec located(const std::string& path) {
  try {
    return locate_input({}, path, {});
  } catch (const Error&) {
    return {path};
  }
}

}  // namespace

Call::Call(Host host, std::string command)
    : host_(std::move(host)),
      job_{.is_for_r = host_.language.prefix == r_language.prefix, .command = std::move(command)} {}

void Call::add_input(std::string name, std::optional<Data> data) {
  job_.inputs.push_back({.name = std::move(name), .data = data ? job_.keep(*std::move(data)) : -1});
}

void Call::add_option(std::string_view keyword, std::string text) {
  job_.settings.push_back({option_of(host_.language, keyword), std::move(text)});
}

void Call::add_option(std::string_view keyword, Data data) {
  job_.settings.push_back({.name = option_of(host_.language, keyword), .data = job_.keep(std::move(data))});
}

/// Names of columns do not repeat, have no fractions, and are fewer than the samples.
bool Call::are_labels(const Option& option, const Data& vector) const {
  const Index size = row_count(vector);
  if (!option.names_columns() || option.name.ends_with("ignore") || option.name.ends_with("categorical") ||
      size < 2)
    return false;
  Index samples = 0;
  for (const Job::Argument& input : job_.inputs)
    samples += input.data < 0 ? 0 : row_count(job_.data[input.data]);
  if (option.value_name == "COL" || size == samples) return true;
  const CellColumn column = cells_of(vector.columns.front());
  const std::vector<std::string> cells = column.spellings();
  if (!repeated_names(cells).empty()) return true;
  // The rows of a file are not counted yet, but more numbers than these hardly name columns.
  constexpr Index most_numbered_columns = 8;
  return column.is_numeric() && (!vector.samples.empty() || !std::ranges::all_of(cells, is_integer) ||
                                 (samples == 0 && column.size() > most_numbered_columns));
}

Job::Argument Call::vector_setting(const Option& option, Data vector) {
  if (are_labels(option, vector)) {
    std::string& title = vector.columns.front().name;
    const auto earlier = std::ranges::count(job_.settings, option.name, &Job::Argument::name);
    if (title.empty())
      title = (option.name == "with" ? "labels" : option.name) +
              (earlier > 0 ? fmt::format(" {}", earlier + 1) : "");
    return {.name = option.name, .data = job_.keep(std::move(vector))};
  }
  std::vector<std::string> items = cells_of(vector.columns.front()).spellings();
  const bool takes_pairs = option.value_name.find('=') != std::string::npos;
  for (std::size_t i = 0; takes_pairs && i < vector.samples.size(); ++i) {
    if (!vector.samples[i].empty()) items[i] = vector.samples[i] + "=" + items[i];
  }
  if (option.arity == Option::Arity::one && option.names_columns()) items = {join(items, ",")};
  return {.name = option.name, .items = std::move(items)};
}

bool Call::settle_as_sheet(const Option& option, Data& table) {
  if (!option.names_columns() || table.columns.size() < 2) return false;
  const auto ids = std::ranges::find_if(
      table.columns, [](const DataColumn& column) { return can_name_rows(cells_of(column)); });
  if (ids == table.columns.end() || (table.columns.size() > 2 && option.value_name == "COL")) return false;
  std::vector<std::string> names;
  for (DataColumn& column : table.columns) {
    if (column.name.empty()) column.name = fmt::format("{} {}", option.name, names.size() + 1);
    if (&column != &*ids) names.push_back(column.name);
  }
  if (option.arity == Option::Arity::one) names = {join(names, ",")};
  job_.settings.push_back({.name = option.name, .items = std::move(names)});
  job_.settings.push_back({.name = "sheet", .data = job_.keep(std::move(table))});
  return true;
}

void Call::settle_vectors(const OptionSet& options) {
  for (Job::Argument& setting : std::exchange(job_.settings, {})) {
    const Option& option = options.at(setting.name);
    if (setting.data < 0 || option.takes_data) {
      job_.settings.push_back(std::move(setting));
      continue;
    }
    Data table = std::exchange(job_.data[setting.data], {});
    if (settle_as_sheet(option, table)) continue;
    if (table.columns.empty() || (table.columns.size() > 1 && option.value_name != "COL,..."))
      throw usage_error("--{} takes a value or a list, and not a table; give a table with --sheet",
                        option.name);
    for (DataColumn& column : std::exchange(table.columns, {})) {
      Data vector = table;
      vector.columns.push_back(std::move(column));
      job_.settings.push_back(vector_setting(option, std::move(vector)));
    }
  }
}

bool Call::settle_hdf5_files(const DeclaredCommand& declared) {
  bool is_any = false;
  const auto settle = [&](std::string& path, bool is_compared) {
    const InputSpec file = located(path);
    if (file.container != Container::hdf5) return;
    is_any = true;
    if (!place_in_files_ || !is_compared || !file.path.empty()) return;
    if (place_in_files_->empty())
      throw usage_error("{0} may hold another matrix than the one in use; name it, as in \"{0}:/X\"", path);
    path += ":" + *place_in_files_;
  };
  for (Job::Argument& input : job_.inputs) {
    const bool is_output = declared.command->writes_own_file() && &input == &job_.inputs.back();
    if (input.data < 0 && !is_output) settle(input.name, true);
  }
  for (Job::Argument& setting : job_.settings) {
    if (setting.text && declared.options.at(setting.name).takes_data)
      settle(*setting.text, setting.name == "at");
  }
  return is_any;
}

Report Call::run(std::optional<int> communicator) {
  Relay relay(host_);
  for (Data& data : job_.data) {
    auto* streamed = std::get_if<StreamedMatrix>(&data.matrix);
    if (streamed == nullptr) continue;
    streamed->read = [&relay, read = streamed->read](Index first, Index count, double* out) {
      if (!relay.attempt([&] { read(first, count, out); })) throw input_error("a matrix could not be read");
    };
  }
  return relay.run([&](Resources resources) {
    const DeclaredCommand declared(job_.command);
    settle_vectors(declared.options);
    resources.communicator = communicator;
    // A worker could not join the caller's ranks.
    if (!settle_hdf5_files(declared) || communicator) return job_.run(resources);
    const bool writes =
        declared.command->writes_own_file() || std::ranges::any_of(job_.settings, [](const auto& one) {
          return one.name == "out" || one.name == "apply";
        });
    return run_in_worker(host_.worker, job_, resources, writes ? tidying_seconds : 0.0);
  });
}

void save_report(const Host& host, const Report& report, const std::string& folder, bool force) {
  Relay(host).run([&](const Resources& resources) {
    if (report["dry_run"].as<bool>()) throw usage_error("a dry run has no result to save");
    const ResultFolder opened(folder);
    if (!force && (opened.has_result() || opened.has_checkpoint()))
      throw usage_error(
          "{} holds the result or checkpoint of another run; name another folder, or pass --force to replace "
          "it",
          folder);
    Draft written(report);
    const Context alone{.log = std::make_shared<Log>(resources.log), .cancelled = resources.cancelled};
    opened.write_result(alone, written, ArrayFile(alone.comm, written.arrays));
    return Report();
  });
}

}  // namespace mmdkit::bindings
