#include "twosample/test.hpp"

#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/html/pages/test_page.hpp"
#include "report/test_report.hpp"
#include "test_options.hpp"
#include "twosample/test_choice.hpp"

namespace mmdkit {
namespace {

class TestCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"test X Y [OPTION...]", "test DATA --by COL [--groups A B] [OPTION...]"},
            "Tests whether two samples come from one distribution. It measures their difference as MMD^2, "
            "and compares "
            "that with what random relabelings of the pooled samples give.",
            {{"Two groups in one table", "mmdkit test expression.csv.gz --by class"},
             {"Cases against controls within each site",
              "mmdkit test cohort.h5 --by class --strata site --out result"},
             {"Two data sets, on four ranks", "mpirun -np 4 mmdkit test cohort.h5:/x cohort.h5:/y --json"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, arguments_.request);
    declare_kernel_options(options, options_.kernel);
    arguments_.declare(options, options_);
    options.section("Other tests");
    options.choice("method", options_.method, method_names, "MMD, or a classical test on the same labelings");
    declare_null_options(options, options_);
    declare_faster_options(options, options_);
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    const Cohort cohort = arguments_.load(invocation, options_.kernel.kind);
    const TestResult result = two_sample_test(invocation.context, two_samples(cohort), options_);
    Report report = test_report(cohort, options_, result);
    if (invocation.writes_files) {
      const SampleMap map = map_samples(invocation.context, two_samples(cohort), options_, result);
      report.page = html::test_page(cohort, options_, result, map);
    }
    report.status = arguments_.status(result.reject.value_or(false));
    return report;
  }

 private:
  GroupTestArguments arguments_;
  TestOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_test_command() { return std::make_unique<TestCommand>(); }

}  // namespace mmdkit
