#include "mmdkit/run.hpp"

#include "api/call.hpp"
#include "base/error.hpp"
#include "commands/door.hpp"
#include "commands/running/array_file.hpp"
#include "render/text_formats.hpp"

namespace mmdkit {
namespace {

/// Collective. Sends the root's report to all ranks, which lack its warnings and what it read alone.
void broadcast_report(const Communicator& comm, Report& report) {
  if (comm.size() == 1) return;
  std::string json = comm.is_root() ? report.json() : "";
  comm.broadcast(json);
  comm.broadcast(report.summary);
  gather_arrays(comm, report.arrays);
  if (!comm.is_root()) report.fields = from_json(json).as<Record>();
}

}  // namespace

Report run_guarded(std::string_view command, const std::vector<Setting>& options,
                   const std::vector<Input>& inputs, const Resources& resources, const Delivery& delivery,
                   const ReadGuard& guard) {
  Report report;
  try {
    run_call(resources, [&](Context context) {
      context.read_guard = guard;
      report = run(command, options, inputs, context, delivery);
      broadcast_report(context.comm, report);
    });
  } catch (const std::exception&) {
    throw as_error(std::current_exception());
  }
  return report;
}

Report run(std::string_view command, const std::vector<Setting>& options, const std::vector<Input>& inputs,
           const Resources& resources, const Delivery& delivery) {
  return run_guarded(command, options, inputs, resources, delivery, {});
}

}  // namespace mmdkit
