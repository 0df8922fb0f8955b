#include "api/call.hpp"

#include "api/distributed_samples.hpp"
#include "base/error.hpp"
#include "io/in_memory.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {
namespace {

/// Two samples as inputs in memory, and the request that names them.
struct SamplePair {
  SamplePair(const Communicator& comm, NamedSamples first, NamedSamples second) {
    for (const auto& [input, data] : {std::pair(first, &x), std::pair(second, &y)}) {
      if (comm.any(input.samples.spread) && comm.any(!input.samples.spread))
        throw usage_error("{}.spread is set on only some ranks; set it on all, or on none", input.name);
      *data = input.samples.spread
                  ? distributed_data(comm, input.name, input.samples)
                  : Data{.matrix = input.samples.matrix(), .features = input.samples.features};
      request.inputs.emplace_back(input.name);
      request.read.in_memory[input.name] = data;
      if (input.samples.spread) request.read.distributed.insert(input.name);
    }
    const auto add_design = [&](const std::string& member, DataColumn::Texts Samples::*names) {
      // The brackets keep it apart from any feature.
      const std::string column = "<" + member + ">";
      const bool in_x = add_column(comm, first, member, first.samples.*names, column, x);
      if (in_x != add_column(comm, second, member, second.samples.*names, column, y))
        throw input_error("only one of the samples has {}; give them for both", member);
      return in_x ? column : "";
    };
    request.strata = add_design("strata", &Samples::strata);
    request.subject = add_design("subjects", &Samples::subjects);
  }
  SamplePair(const SamplePair&) = delete;
  SamplePair& operator=(const SamplePair&) = delete;

  /// Collective. Adds a member's names to the data as a column of metadata, if there are any.
  static bool add_column(const Communicator& comm, NamedSamples input, const std::string& member,
                         const DataColumn::Texts& names, const std::string& column, Data& data) {
    const std::string what = fmt::format("{}.{}", input.name, member);
    if (!comm.any(!names.empty())) return false;
    if (input.samples.spread) {
      data.columns.push_back({column, joined_names(comm, what, names, input.samples.rows())});
    } else {
      comm.all_or_none([&] {
        require_all_or_no_names(what, names, input.samples.rows(), "row");
        data.columns.push_back({column, names});
      });
    }
    return true;
  }

  Data x;
  Data y;
  CohortRequest request;
};

}  // namespace

Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed,
                 const KernelOptions& kernel, Choices& choices) {
  SamplePair pair(context.comm, x, y);
  pair.request.seed = seed;
  pair.request.distance = kernel.distance;
  pair.request.choices = &choices;
  pair.request.read.as_is = context.comm.any(x.samples.as_is || y.samples.as_is);
  pair.request.preparation.is_named =
      kernel.kind != KernelKind::gaussian || kernel.distance != Distance::euclidean || kernel.bandwidth;
  return load_cohort(context, pair.request);
}

Sides<ColumnTable> columns_of(const Context& context, NamedSamples a, NamedSamples b) {
  if (context.comm.any(a.samples.spread || b.samples.spread))
    throw usage_error(
        "match needs whole columns on every rank; gather the samples, and leave `spread` unset");
  return load_tables(context, SamplePair(context.comm, a, b).request);
}

}  // namespace mmdkit
