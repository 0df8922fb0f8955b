#include "analyses/twosample/test.hpp"
#include "commands/common/margin.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/sweep/document.hpp"

namespace mmdkit::twosample {
namespace {

class SweepCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"sweep X Y [OPTION...]", "sweep DATA --by COL [--groups A B] [OPTION...]"},
            "Tests two samples at many bandwidths in one pass, and so finds differences at scales that the "
            "median bandwidth misses. The overall p-value allows for the search.",
            {{"Ten bandwidths that span the data", "mmdkit sweep expression.csv.gz --by class"},
             {"Two kernels at three bandwidths each",
              "mmdkit sweep x.csv y.csv --kernel gaussian,laplacian --bandwidths 0.5,2,8"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, request_);
    options.section("Kernels");
    declare_kernel_list(options, options_.kernels, options_.distance);
    declare_grid_options(options, options_);
    declare_polynomial_options(options, options_.degree, options_.offset);
    declare_test_options(options, options_);
    declare_margin(options, options_.margin);
    declare_faster_options(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    check_grid_options(invocation.options);
    validate(options_);
    request_.read.distributes_ids = true;
    return load_cohort(invocation, {.distance = options_.distance});
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return sweep_memory(invocation.context, two_samples(cohort_), options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = sweep(invocation.context, two_samples(cohort_), options_);
    Document document = sweep_document(cohort_, options_, result_);
    set_status(document, options_, result_.reject, is_equivalent(result_.equivalence));
    return document;
  }

 private:
  SweepOptions options_;
  SweepResult result_;
};

}  // namespace

std::unique_ptr<Command> make_sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace mmdkit::twosample
