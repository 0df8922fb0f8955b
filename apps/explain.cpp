#include "twosample/explain/explain.hpp"

#include "base/error.hpp"
#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/explain_report.hpp"
#include "report/html/pages/explain_page.hpp"
#include "test_options.hpp"

namespace mmdkit {
namespace {

class ExplainCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"explain X Y [OPTION...]", "explain DATA --by COL [--groups A B] [OPTION...]"},
            "Says where two samples differ: the witness function at each sample, each feature's own MMD^2 "
            "with adjusted p-values, and on request the few features that differ most together.",
            {{"Rank the genes, and write all of them to a folder",
              "mmdkit explain expression.csv.gz --by class --out result"},
             {"The five features that differ most together",
              "mmdkit explain old.csv new.csv --transform zscore --select 5"},
             {"Which group do new samples resemble?",
              "mmdkit explain cohort.h5 --by class --at new.csv --json"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, arguments_.request);
    options.section("Explanation");
    options.value("select", "K", options_.select, "keep K features by backward elimination");
    options.value("at", "FILE", arguments_.request.points_file,
                  "further points at which to evaluate the witness");
    options.choice("adjust", options_.adjust, feature_adjust_names,
                   "control the false discovery rate, or the family-wise error");
    declare_kernel_options(options, options_.kernel);
    arguments_.declare(options, options_);
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    const CohortRequest& request = arguments_.request;
    if (!request.points_file.empty() &&
        (options_.kernel.kind == KernelKind::precomputed || !request.categorical.empty())) {
      throw usage_error(
          "--at needs numeric features, so it goes with neither --kernel precomputed nor --categorical; "
          "leave it out for the witness at the samples");
    }
    const Cohort cohort = arguments_.load(invocation, options_.kernel.kind);
    const ExplainResult result = explain(invocation.context, two_samples(cohort),
                                         cohort.points ? cohort.points->values : nullptr, options_);
    Report report = explain_report(cohort, options_, result);
    if (invocation.writes_files)
      report.page = html::explain_page(invocation.context, cohort, options_, result);
    report.status = arguments_.status(result.overall.reject.value_or(false));
    return report;
  }

 private:
  GroupTestArguments arguments_;
  ExplainOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace mmdkit
