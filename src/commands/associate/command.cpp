#include "commands/command.hpp"
#include "commands/associate/document.hpp"
#include "commands/associate/read_terms.hpp"
#include "commands/common/options.hpp"

namespace mmdkit::associate {
namespace {

class AssociateCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"associate DATA --with COL,... [--covariates COL,...] [OPTION...]"},
            "Says how much of the variation each column of metadata explains, and tests it, given the other "
            "columns and the covariates. With --kernel squared this is PERMANOVA with marginal terms.",
            {{"How much is batch, and how much disease?",
              "mmdkit associate arrays.csv --sheet samples.csv --with batch,disease --covariates age"},
             {"PERMANOVA on Bray-Curtis distances",
              "mmdkit associate counts.csv --sheet sites.csv --with soil --distance bray-curtis --kernel "
              "squared"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Terms");
    options.value("with", "COL,...", request_.with,
                  "the categories, numbers or dates to test, each given the rest");
    options.value("covariates", "COL,...", request_.covariates,
                  "further columns to adjust for, which are not tested");
    options.flag("linear", options_.linear, "take numbers and dates as straight lines, and not as splines");
    options.value("strata", "COL,...", request_.strata,
                  "sites or blocks: adjust for them, and permute within each; several are crossed");
    options.value("subject", "COL", request_.subject,
                  "whose each row is; the rows of one subject count as one");
    options.section("Metadata");
    declare_ungrouped_options(options, request_);
    declare_kernel_options(options, options_.kernel);
    options.section("Test");
    options.value("permutations", "N", options_.permutations,
                  "random permutations behind each p-value; 0 skips the tests");
    options.value("alpha", "LEVEL", options_.alpha, "reject when p is at most this");
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    request_.compare_by(options_.kernel);
    const auto types = declared_types(request_, request_.types);
    request_ = invocation.completed(request_);
    cohort_ = load_cohort(invocation.context, request_);
    terms_ = read_terms(*invocation.context.log, cohort_, request_, types);
    return cohort_.inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return associate_memory(invocation.context, cohort_, terms_, options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = associate(invocation.context, cohort_, terms_, options_);
    if (invocation.wants_page) {
      const TwoSamples halves{.rows = cohort_.values, .m = cohort_.rows() / 2, .strata = cohort_.strata};
      map_ = twosample::map_samples(invocation.context, halves, result_.kernel, options_.seed);
    }
    return associate_document({cohort_, terms_, options_, result_, map_});
  }

 private:
  CohortRequest request_{
      .grouping = CohortRequest::Grouping::one, .crosses_strata = true, .is_for_test = true};
  AssociateOptions options_;
  Cohort cohort_;
  std::vector<Term> terms_;
  AssociateResult result_;
  twosample::SampleMap map_;
};

}  // namespace

std::unique_ptr<Command> make_associate_command() { return std::make_unique<AssociateCommand>(); }

}  // namespace mmdkit::associate
