#include "analyses/twosample/many/compare.hpp"
#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/compare/document.hpp"
#include "commands/compare/groups.hpp"

namespace mmdkit::twosample {
namespace {

class CompareCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"compare DATA --by COL [OPTION...]", "compare FILE FILE... [OPTION...]"},
        "Tests many groups against each other, corrects the p-values for their "
        "number, and with --margin says which groups are close enough to be pooled.",
        {{"Which sites may be pooled?", "mmdkit compare cohort.h5 --by site --strata class --margin 0.02"},
         {"Patients as distributions of cells",
          "mmdkit compare cells.h5ad --by patient --show diagnosis --permutations 0 --out patients"},
         {"One cohort in each file", "mmdkit compare boston.csv lyon.csv osaka.csv --sweep"},
         {"Each treatment against the control",
          "mmdkit compare screen.gctx --by drug --against DMSO --adjust bh"}}};
  }

  void declare(OptionSet& options) override {
    request_.grouping = CohortRequest::Grouping::several;
    declare_input_options(options, request_);
    options.section("Comparisons");
    options.value("against", "WHAT", against_,
                  "all pairs, each group against the rest, or against a named group; level:NAME or "
                  "scheme:NAME says which, where a group is called all or rest");
    options.choice("adjust", options_.adjust, adjust_names.words,
                   "control the family-wise error, or the false discovery rate");
    options.value("show", "COL,...", request_.shown,
                  "columns that describe the groups, to mark in the heat map and write to groups.tsv");
    options.section("Kernel");
    declare_kernel_list(options, grid_.kernels, options_.kernel.distance);
    declare_bandwidth_options(options, options_.kernel.bandwidth, &options_.kernel.gamma);
    declare_polynomial_options(options, options_.kernel.degree, options_.kernel.offset);
    options.flag("sweep", sweep_, "test each pair at many bandwidths, as `mmdkit sweep` does");
    declare_grid_options(options, grid_);
    declare_test_options(options, options_);
    declare_drawing_on(options, options_);
    declare_margin(options, options_.margin);
    declare_faster_options(options, options_);
    declare_views(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    options_.kernel.kind = grid_.kernels.front();
    check_grid_options(invocation.options);
    grid_.degree = options_.kernel.degree;
    grid_.offset = options_.kernel.offset;
    grid_.distance = options_.kernel.distance;
    grid_.gamma = options_.kernel.gamma;
    if (sweep_) {
      options_.sweep = grid_;
    } else if (grid_.kernels.size() != 1 || invocation.options.given("bandwidths") ||
               invocation.options.given("grid")) {
      throw usage_error("several kernels or bandwidths need a sweep; add --sweep");
    }
    validate(options_);
    Value inputs = load_cohort(invocation, options_.kernel);
    check_shown_columns(cohort_);
    if (invocation.options.given("against")) read_against();
    return inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return compare_memory(invocation.context, cohort_, options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = compare(invocation.context, cohort_, options_);
    Document document = compare_document(cohort_, options_, result_);
    set_status(document, options_, result_.reject, result_.equivalent);
    return document;
  }

 private:
  void read_against() {
    const auto scheme = [](std::string_view word) {
      return word == "all" ? Against::all : word == "rest" ? Against::rest : Against::level;
    };
    options_.reference = against_;
    if (std::ranges::count(cohort_.groups.levels, against_) == 0) {
      if (against_.starts_with("level:")) options_.reference.erase(0, against_.find(':') + 1);
      options_.against =
          scheme(against_.starts_with("scheme:") ? against_.substr(against_.find(':') + 1) : against_);
    } else if ((options_.against = scheme(against_)) != Against::level) {
      throw usage_error(
          "--against {0} is ambiguous, since a group is called \"{0}\"; give --against level:{0} for that "
          "group, or --against scheme:{0} for {1}",
          against_, options_.against == Against::all ? "all pairs" : "each group against all others");
    }
  }

  std::string against_ = "all";
  CompareOptions options_;
  bool sweep_ = false;
  SweepOptions grid_;
  CompareResult result_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace mmdkit::twosample
