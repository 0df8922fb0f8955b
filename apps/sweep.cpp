#include "twosample/sweep.hpp"

#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/html/pages/sweep_page.hpp"
#include "report/sweep_report.hpp"
#include "test_options.hpp"

namespace mmdkit {
namespace {

class SweepCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"sweep X Y [OPTION...]", "sweep DATA --by COL [--groups A B] [OPTION...]"},
            "Tests two samples at many bandwidths in one pass, and so finds differences at scales that the "
            "median "
            "bandwidth misses. The overall p-value allows for the search.",
            {{"Ten bandwidths that span the data", "mmdkit sweep expression.csv.gz --by class"},
             {"Two kernels at three bandwidths each",
              "mmdkit sweep x.csv y.csv --kernel gaussian,laplacian --bandwidths 0.5,2,8"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, arguments_.request);
    options.section("Kernels");
    declare_kernel_list(options, options_.kernels, first_kernel_);
    declare_grid_options(options, options_);
    declare_polynomial_options(options, options_.degree, options_.offset);
    arguments_.declare(options, options_);
    declare_faster_options(options, options_);
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    check_grid_options(invocation.options);
    validate(options_);
    const Cohort cohort = arguments_.load(invocation);
    const SweepResult result = sweep(invocation.context, two_samples(cohort), options_);
    Report report = sweep_report(cohort, options_, result);
    if (invocation.writes_files) report.page = html::sweep_page(cohort, options_, result);
    report.status = arguments_.status(result.reject.value_or(false));
    return report;
  }

 private:
  GroupTestArguments arguments_;
  SweepOptions options_;
  KernelKind first_kernel_ = KernelKind::gaussian;
};

}  // namespace

std::unique_ptr<Command> make_sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace mmdkit
