#include "commands/command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/common/options.hpp"
#include "io/write_cohort.hpp"

namespace mmdkit {
namespace {

class ConvertCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"convert IN OUT.h5 [OPTION...]"},
        "Copies any input to mmdkit's HDF5 layout, from which every rank reads its own rows at full speed. "
        "The values pass through a few megabytes at a time, so the input may be larger than memory.",
        {{"A table whose column `age` is no feature", "mmdkit convert cohort.csv.gz cohort.h5 --ignore age"},
         {"A GCT file with its classes", "mmdkit convert tumours.gct tumours.h5 --sheet tumours.cls"},
         {"The 2,000 most variable genes of one layer of an AnnData file",
          "mmdkit convert cells.h5ad:/layers/counts top.h5 --transform cpm,log1p --top-variance 2000"}}};
  }

  void declare(OptionSet& options) override { declare_input_options(options, request_); }

  [[nodiscard]] bool writes_own_file() const override { return true; }

  /// The values pass through to the file as they are read.
  Value load(const Invocation& invocation) override {
    if (invocation.inputs.size() != 2) {
      throw usage_error("convert takes an input and a file to write, as in `convert cohort.csv cohort.h5`");
    }
    const std::string& path = invocation.inputs[1];
    for (const char* ending : {".csv", ".tsv", ".txt", ".gz"}) {
      if (lower_case(path).ends_with(ending))
        throw usage_error("convert writes HDF5, not {}; end the name {} with .h5", ending, path);
    }
    CohortRequest request = invocation.completed(request_);
    request.inputs.pop_back();
    // The analyses of the file choose for themselves.
    request.choices = nullptr;
    written_ = convert_input(invocation.context, request, {path, invocation.force});
    return written_.inputs;
  }

  Document run(const Invocation& invocation) override {
    const std::string& path = invocation.inputs[1];
    Document document;
    document.finding.add("Wrote {}: {} x {}, from {} with samples in {}.", path,
                         count_of(written_.samples, "sample"), count_of(written_.features, "feature"),
                         written_.format, written_.samples_in_columns ? "columns" : "rows");
    if (!written_.metadata.empty()) document.notes.add("Metadata: {}.", quoted_list(written_.metadata));
    if (written_.missing_cells > 0)
      document.notes.add("Kept as NaN: {}.", count_of(written_.missing_cells, "missing cell"));
    document.fields = {{"file", path},
                       {"samples", written_.samples},
                       {"features", written_.features},
                       {"metadata", written_.metadata},
                       {"missing_cells", written_.missing_cells}};
    return document;
  }

 private:
  CohortRequest request_;
  WrittenCohort written_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace mmdkit
