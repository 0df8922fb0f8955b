#include "twosample/compare.hpp"

#include "base/error.hpp"
#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/compare_report.hpp"
#include "report/html/pages/compare_page.hpp"
#include "test_options.hpp"

namespace mmdkit {
namespace {

class CompareCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"compare DATA --by COL [OPTION...]", "compare FILE FILE... [OPTION...]"},
            "Tests many groups against each other with one bandwidth, corrects the p-values for their "
            "number, and says "
            "which groups show no detectable difference.",
            {{"Which sites could be pooled?", "mmdkit compare cohort.h5 --by site --strata class"},
             {"One cohort in each file", "mmdkit compare boston.csv lyon.csv osaka.csv --sweep"},
             {"Each treatment against the control",
              "mmdkit compare screen.gctx --by drug --against DMSO --adjust bh"}}};
  }

  void declare(OptionSet& options) override {
    arguments_.request.grouping = CohortRequest::Grouping::several;
    declare_input_options(options, arguments_.request);
    options.section("Comparisons");
    options.value("against", "WHAT", options_.against,
                  "all pairs, each group against the rest, or against a named group");
    options.choice("adjust", options_.adjust, adjust_names,
                   "control the family-wise error, or the false discovery rate");
    options.section("Kernel");
    declare_kernel_list(options, grid_.kernels, options_.kernel.kind);
    declare_bandwidth_options(options, options_.kernel.bandwidth, options_.kernel.kind);
    declare_polynomial_options(options, options_.kernel.degree, options_.kernel.offset);
    options.flag("sweep", sweep_, "test each pair at many bandwidths, as `mmdkit sweep` does");
    declare_grid_options(options, grid_);
    arguments_.declare(options, options_);
    declare_faster_options(options, options_);
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    check_grid_options(invocation.options);
    grid_.degree = options_.kernel.degree;
    grid_.offset = options_.kernel.offset;
    if (sweep_) {
      options_.sweep = grid_;
    } else if (grid_.kernels.size() != 1 || invocation.options.given("bandwidths") ||
               invocation.options.given("grid")) {
      throw usage_error("several kernels or bandwidths need a sweep; add --sweep");
    }
    validate(options_);
    const Cohort cohort = arguments_.load(invocation);
    const CompareResult result = compare(invocation.context, cohort, options_);
    Report report = compare_report(cohort, options_, result);
    const auto rejected = [&](const Comparison& pair) { return pair.p_adjusted <= options_.alpha; };
    if (invocation.writes_files) report.page = html::compare_page(cohort, options_, result);
    report.status =
        arguments_.status(std::any_of(result.comparisons.begin(), result.comparisons.end(), rejected));
    return report;
  }

 private:
  GroupTestArguments arguments_;
  CompareOptions options_;
  bool sweep_ = false;
  SweepOptions grid_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace mmdkit
