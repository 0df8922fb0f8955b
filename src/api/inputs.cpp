#include "api/call.hpp"

#include "base/error.hpp"
#include "io/in_memory.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {
namespace {

/// Two samples as inputs in memory, and the request that names them.
struct SamplePair {
  SamplePair(const Communicator& comm, NamedSamples first, NamedSamples second) {
    for (const auto& [input, data] : {std::pair(first, &x), std::pair(second, &y)}) {
      *data = {.matrix = input.samples.matrix(), .features = input.samples.features};
      request.inputs.emplace_back(input.name);
      request.read.in_memory[input.name] = data;
    }
    comm.all_or_none([&] {
      request.strata = add_design("strata", first.samples.strata, second.samples.strata);
      request.subject = add_design("subjects", first.samples.subjects, second.samples.subjects);
    });
  }
  SamplePair(const SamplePair&) = delete;
  SamplePair& operator=(const SamplePair&) = delete;

  /// Adds a column of metadata to both inputs and returns its name, or nothing if neither has the values.
  std::string add_design(const std::string& member, const DataColumn::Texts& of_x,
                         const DataColumn::Texts& of_y) {
    require_all_or_no_names(request.inputs[0] + "." + member, of_x, std::get<DenseMatrix>(x.matrix).rows,
                            "row");
    require_all_or_no_names(request.inputs[1] + "." + member, of_y, std::get<DenseMatrix>(y.matrix).rows,
                            "row");
    if (of_x.empty() != of_y.empty())
      throw input_error("only one of the samples has {}; give them for both", member);
    if (of_x.empty()) return {};
    // The brackets keep it apart from any feature.
    std::string column = "<" + member + ">";
    x.columns.push_back({column, of_x});
    y.columns.push_back({column, of_y});
    return column;
  }

  Data x;
  Data y;
  CohortRequest request;
};

}  // namespace

Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed,
                 Distance distance) {
  SamplePair pair(context.comm, x, y);
  pair.request.seed = seed;
  pair.request.distance = distance;
  return load_cohort(context, pair.request);
}

Sides<ColumnTable> columns_of(const Context& context, NamedSamples a, NamedSamples b) {
  return load_tables(context, SamplePair(context.comm, a, b).request, {});
}

}  // namespace mmdkit
