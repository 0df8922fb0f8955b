#include "api/inputs.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/assembly.hpp"
#include "io/columns/read_columns.hpp"

namespace mmdkit {
namespace {

class SamplesSource final : public RowSource {
 public:
  explicit SamplesSource(const Samples& samples) : samples_(samples) {}

  [[nodiscard]] Index rows() const override { return samples_.rows(); }
  [[nodiscard]] Index columns() const override { return samples_.columns(); }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    for (Index i = 0; i < std::ssize(row_list); ++i) {
      for (Index j = 0; j < column_range.size(); ++j)
        out(i, j) = samples_(row_list[i], column_range.begin + j);
    }
  }

 private:
  const Samples& samples_;
};

/// Ranks that work on different values would give a wrong answer without noticing, or wait for ever.
void require_same_on_all_ranks(const Communicator& comm, NamedSamples input) {
  if (comm.size() == 1) return;
  const Samples& samples = input.samples;
  std::uint64_t sum =
      checksum(to_bytes(samples.columns(), samples.features, samples.strata, samples.subjects));
  std::vector<double> row(std::max<Index>(samples.columns(), 0));
  for (Index i = 0; i < samples.rows(); ++i) {
    for (Index j = 0; j < samples.columns(); ++j) row[j] = samples(i, j);
    sum = checksum(std::as_bytes(std::span(row)), sum);
  }
  const std::vector<std::uint64_t> sums = comm.all_gather(sum);
  const auto other = std::ranges::find_if(sums, [&](std::uint64_t own) { return own != sums.front(); });
  if (other == sums.end()) return;
  throw input_error("{} differs between ranks 0 and {}; give every rank the whole sample", input.name,
                    other - sums.begin());
}

void check_length(const char* name, const char* member, const std::vector<std::string>& values, Index wanted,
                  std::string_view noun) {
  if (values.empty() || std::ssize(values) == wanted) return;
  throw input_error("{}.{} has {} for {}; give one for each, or none", name, member,
                    count_of(std::ssize(values), "name"), count_of(wanted, noun));
}

Dataset dataset_of(const Communicator& comm, NamedSamples input) {
  require_same_on_all_ranks(comm, input);
  const Samples& samples = input.samples;
  if (samples.rows() < 1 || samples.columns() < 1) {
    throw input_error("{} is {} x {}; give a matrix with one sample in each row", input.name, samples.rows(),
                      samples.columns());
  }
  check_length(input.name, "features", samples.features, samples.columns(), "column");
  check_length(input.name, "strata", samples.strata, samples.rows(), "row");
  check_length(input.name, "subjects", samples.subjects, samples.rows(), "row");
  return {.name = input.name,
          .format = "matrix",
          .values = std::make_shared<SamplesSource>(samples),
          .features = samples.features};
}

/// Adds a column of metadata to both inputs and returns its name, or nothing if neither has the values.
std::string add_design(CohortParts& parts, const std::string& member, const std::vector<std::string>& x,
                       const std::vector<std::string>& y) {
  if (x.empty() != y.empty()) throw input_error("only one of the samples has {}; give them for both", member);
  if (x.empty()) return {};
  // The brackets keep it apart from any feature.
  std::string column = "<" + member + ">";
  parts.inputs[0].metadata.push_back({column, x});
  parts.inputs[1].metadata.push_back({column, y});
  return column;
}

}  // namespace

Cohort cohort_of(const Context& context, NamedSamples x, NamedSamples y, std::uint64_t seed) {
  CohortParts parts{{dataset_of(context.comm, x), dataset_of(context.comm, y)}};
  CohortRequest request{.inputs = {x.name, y.name}, .seed = seed};
  request.strata = add_design(parts, "strata", x.samples.strata, y.samples.strata);
  request.subject = add_design(parts, "subjects", x.samples.subjects, y.samples.subjects);
  return assemble_cohort(context, std::move(parts), request);
}

ColumnTable columns_of(const Context& context, NamedSamples input) {
  return numbers_as_columns(context, dataset_of(context.comm, input));
}

}  // namespace mmdkit
