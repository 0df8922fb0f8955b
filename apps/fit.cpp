#include "twosample/fit/fit.hpp"

#include "base/error.hpp"
#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/fit_report.hpp"
#include "report/html/pages/fit_page.hpp"
#include "test_options.hpp"

namespace mmdkit {
namespace {

class FitCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"fit DATA --model NAME [--column COL] [OPTION...]"},
            "Finds the parameters that bring a model closest to one feature in MMD, which outliers hardly "
            "move, and tests whether the model fits.",
            {{"A mean and a spread that ignore outliers", "mmdkit fit weights.csv --model normal"},
             {"Are these counts Poisson?", "mmdkit fit visits.csv --column calls --model poisson"},
             {"Three normal components, without the test",
              "mmdkit fit gene.npy --model mixture --components 3 --permutations 0"}}};
  }

  void declare(OptionSet& options) override {
    arguments_.request.grouping = CohortRequest::Grouping::one;
    options.section("Model");
    options.choice("model", options_.model, model_names, "the family of distributions");
    options.value("components", "K", options_.components, "of the mixture of normal distributions");
    options.value("column", "COL", arguments_.request.column, "the feature to fit, where there are several");
    declare_input_options(options, arguments_.request);
    options.section("Kernel");
    options.choice("kernel", options_.kernel.kind, Names<KernelKind, 1>{{"gaussian"}},
                   "the one that the models have closed forms for");
    declare_bandwidth_options(options, options_.kernel.bandwidth, options_.kernel.kind);
    options.section("Test of fit");
    options.value("permutations", "N", options_.permutations,
                  "bootstrap draws behind the p-value; 0 skips the test");
    options.value("alpha", "LEVEL", options_.alpha, "reject when p is at most this");
    options.flag("fail-on-difference", arguments_.fail_on_difference,
                 "exit with status 6 if the model does not fit");
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    if (invocation.options.given("components") && options_.model != ModelKind::mixture) {
      throw usage_error("only a mixture has components; give --model mixture, or leave out --components");
    }
    const Cohort cohort = arguments_.load(invocation);
    const FitResult result = fit_model(invocation.context, cohort, options_);
    Report report = fit_report(cohort, options_, result);
    if (invocation.writes_files) report.page = html::fit_page(cohort, options_, result);
    if (result.converged) report.status = arguments_.status(result.reject.value_or(false));
    return report;
  }

 private:
  GroupTestArguments arguments_;
  FitOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_fit_command() { return std::make_unique<FitCommand>(); }

}  // namespace mmdkit
