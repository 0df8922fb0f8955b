#include "commands/command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "io/write_cohort.hpp"

namespace mmdkit {
namespace {

class GenerateCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"generate KIND OUT.h5 [OPTION...]"},
        "Writes two seeded samples, X and Y, to be used as OUT.h5 --by class or as OUT.h5:/x OUT.h5:/y. "
        "KIND is cohort (expression values from several sites; in Y a tenth of the genes move by E SD), "
        "mean-shift (normal; Y's mean lies at the distance E), variance (Y's SD is 1 + E), laplace (a "
        "fraction E of Y is Laplace, not normal), blobs (a 3 x 3 grid; Y's blobs have the eigenvalue ratio "
        "1 + E) or regression (shifted inputs and a cubic target, for kmm). With --effect 0 the two come "
        "from one distribution.",
        {{"A cohort with class, site and subject", "mmdkit generate cohort cohort.h5"},
         {"A small shift in 50 dimensions",
          "mmdkit generate mean-shift shift.h5 --samples 1000 --features 50 --effect 0.3"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Data");
    options.value("samples", "M", options_.samples, "samples in X, and in Y");
    options.value("samples-y", "N", options_.samples_y, "samples in Y, if they differ");
    options.value("features", "D", options_.features,
                  "features (default: 500 for cohort, 10 for mean-shift and variance, 2 for blobs, else 1)");
    options.value("effect", "E", options_.effect, "size of the difference");
    options.section("Cohort");
    options.value("sites", "S", options_.sites, "sites, to which subjects go at random");
    options.value("site-effect", "SD", options_.site_effect, "spread of a gene's shifts between sites");
    options.value("replicates", "R", options_.replicates, "close samples from each subject");
  }

  [[nodiscard]] bool writes_own_file() const override { return true; }

  Value load(const Invocation& invocation) override {
    const auto& kinds = synthetic_kind_names.words;
    const std::vector<std::string>& inputs = invocation.inputs;
    const auto* kind = inputs.size() == 2 ? std::ranges::find(kinds, lower_case(inputs[0])) : kinds.end();
    if (kind == kinds.end()) {
      throw usage_error(
          "generate takes a kind and a file, as in `generate cohort cohort.h5`; the kinds are {}",
          join(std::vector<std::string>(kinds.begin(), kinds.end()), ", "));
    }
    options_.kind = static_cast<SyntheticKind>(kind - kinds.begin());
    for (const char* option : {"sites", "site-effect", "replicates"}) {
      if (options_.kind != SyntheticKind::cohort && invocation.options.given(option)) {
        throw usage_error("--{} applies only to the kind cohort; leave it out", option);
      }
    }
    return Value::List();
  }

  Document run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    const std::string& path = invocation.inputs[1];
    const Synthetic data = synthesize(options_);
    const WrittenCohort written = write_synthetic(invocation.context, data, {path, invocation.force});

    const std::string_view kind = synthetic_kind_names[options_.kind];
    const std::string next =
        options_.kind == SyntheticKind::regression
            ? fmt::format("kmm {0}:/train {0}:/test {1}", path, option_text("label", "target"))
            : fmt::format("test {} {}", path, option_text("by", "class"));
    Document document;
    document.finding.add("Wrote {}: {} and {} of {} ({}), with metadata {}.", path, with_commas(data.x_rows),
                         count_of(data.y_rows, "sample"), count_of(data.features, "feature"), kind,
                         join(written.metadata, ", "));
    document.notes = {"Try: mmdkit " + next};
    document.fields = {{"file", path},     {"kind", kind},       {"m", data.x_rows},
                       {"n", data.y_rows}, {"d", data.features}, {"metadata", written.metadata}};
    return document;
  }

 private:
  SyntheticOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<GenerateCommand>(); }

}  // namespace mmdkit
