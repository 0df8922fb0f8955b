#include "mmdkit/run.hpp"

#include "api/call.hpp"
#include "base/error.hpp"
#include "commands/door.hpp"
#include "render/text_formats.hpp"

namespace mmdkit {
namespace {

/// Messages are written for the command line. This gives each of the command's options in them the spelling
/// of the caller's door.
class Speller {
 public:
  Speller(std::string_view command, const Delivery& delivery) : spell_(delivery.spell_option) {
    if (spell_) declared_.emplace(command);
  }

  std::string operator()(std::string text) const {
    for (std::size_t at = 0; declared_ && (at = text.find("--", at)) != std::string::npos;) {
      const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at);
      const std::string word = text.substr(at, end - at);
      const std::string spelled = declared_->options.has(word.substr(2)) ? spell_(word.substr(2)) : word;
      text.replace(at, word.size(), spelled);
      at += spelled.size();
    }
    return text;
  }

 private:
  const std::function<std::string(std::string_view)>& spell_;
  std::optional<DeclaredCommand> declared_;
};

/// Collective. Warnings, and what was read on one rank, are known to the root alone.
void share_with_all(const Communicator& comm, Report& report) {
  if (comm.size() == 1) return;
  std::string json = comm.is_root() ? report.json() : "";
  comm.broadcast(json);
  comm.broadcast(report.summary);
  if (!comm.is_root()) report.fields = from_json(json).as<Record>();
}

}  // namespace

Report run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Resources& resources, const Delivery& delivery) {
  const Speller respell(command, delivery);
  Resources heard = resources;
  if (const Resources::LineSink sink = resources.line_sink())
    heard.log = [&respell, sink](std::string_view line) { sink(respell(std::string(line))); };

  Report report;
  try {
    run_call(heard, [&](const Context& context) {
      report = run(command, options, inputs, context, delivery);
      share_with_all(context.comm, report);
    });
  } catch (const std::exception&) {
    const Error error = as_error(std::current_exception());
    throw Error(error.status(), respell(error.what()));
  }
  report.summary = respell(report.summary);
  Value::List warnings = report["warnings"].as<Value::List>();
  for (Value& warning : warnings) warning = respell(warning.as<std::string>());
  report.fields.set("warnings", warnings);
  return report;
}

}  // namespace mmdkit
