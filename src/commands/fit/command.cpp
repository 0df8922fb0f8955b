#include "analyses/fit/fit.hpp"
#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/fit/document.hpp"

namespace mmdkit::fit {
namespace {

class FitCommand final : public TestingCommand {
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
    request_.grouping = CohortRequest::Grouping::one;
    options.section("Model");
    options.choice("model", options_.model, model_names.words, "the family of distributions");
    options.value("components", "K", options_.components, "of the mixture of normal distributions");
    options.value("column", "COL", request_.column, "the feature to fit, where there are several");
    declare_input_options(options, request_);
    options.section("Kernel");
    options.choice("kernel", options_.kernel.kind, gaussian_only,
                   "the one that the models have closed forms for");
    declare_bandwidth_options(options, options_.kernel.bandwidth);
    options.section("Test of fit");
    options.value("permutations", "N", options_.permutations,
                  "bootstrap draws behind the p-value; 0 skips the test");
    options.value("alpha", "LEVEL", options_.alpha, "reject when p is at most this");
    options.flag("fail-on-difference", fail_on_difference_, "exit with status 6 if the model does not fit");
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    // The parameters are to be in the units of the data.
    request_.preparation.is_named = true;
    validate(options_);
    if (invocation.options.given("components") && options_.model != ModelKind::mixture) {
      throw usage_error("only a mixture has components; give --model mixture, or leave out --components");
    }
    return load_cohort(invocation);
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& /*invocation*/) const override {
    return fit_memory(cohort_, options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = fit_model(invocation.context, cohort_, options_);
    Document document = fit_document(cohort_, options_, result_);
    document.status = result_.converged ? status(result_.reject.value_or(false)) : Status::not_converged;
    return document;
  }

 private:
  FitOptions options_;
  FitResult result_;
};

}  // namespace

std::unique_ptr<Command> make_fit_command() { return std::make_unique<FitCommand>(); }

}  // namespace mmdkit::fit
