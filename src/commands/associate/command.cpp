#include "commands/command.hpp"

#include "base/error.hpp"
#include "commands/associate/document.hpp"
#include "commands/associate/formula.hpp"
#include "commands/associate/read_terms.hpp"
#include "commands/common/options.hpp"
#include "data/cohort/design_columns.hpp"

namespace mmdkit::associate {
namespace {

class AssociateCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"associate DATA --with TERM,... [--covariates TERM,...] [OPTION...]",
         "associate DATA --with-data FILE [--covariates TERM,...] [OPTION...]"},
        "Says how much of the variation each column of metadata or each interaction explains, and tests it, "
        "given the other terms and the covariates. With --permanova this is PERMANOVA. With --with-data it "
        "tests whether two tables of the same samples go together.",
        {{"How much is batch, and how much disease?",
          "mmdkit associate arrays.csv --sheet samples.csv --with batch,disease --covariates age"},
         {"PERMANOVA on Bray-Curtis distances",
          "mmdkit associate counts.csv --sheet sites.csv --with soil --distance bray-curtis --permanova"},
         {"Treatment and time in the same patients",
          "mmdkit associate cells.h5ad --with treatment,time,treatment:time --subject patient"},
         {"Does expression go with methylation?",
          "mmdkit associate expression.csv --with-data methylation.csv --covariates age"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Terms");
    options.value("with", "COL,...", request_.with,
                  "the categories, numbers or dates to test, each given the rest; also a:b, a*b and a/b");
    options.value("covariates", "COL,...", request_.covariates,
                  "further terms to adjust for, which are not tested");
    options.choice("order", order_, term_order_names.words,
                   "adjust a term for all others, or only for those before it");
    options.flag("linear", formula_.linear, "take numbers and dates as straight lines, and not as splines");
    options.value("strata", "COL,...", request_.strata,
                  "sites or blocks: adjust for them, and compare within each; several are crossed");
    options.value("subject", "COL", request_.subject,
                  "whose each row is; a subject's rows in one cell of the design count as one");
    options.section("Metadata");
    declare_ungrouped_options(options, request_);
    declare_kernel_options(options, options_.kernel);
    declare_permanova(options);
    second_.declare(options);
    options.section("Test");
    options.choice("null", options_.null, term_null_names.words,
                   "flip signs or permute; auto flips unless few units carry a term");
    options.value("permutations", "N", options_.permutations,
                  "random draws behind each p-value; 0 skips the tests");
    options.value("alpha", "LEVEL", options_.alpha, "reject when p is at most this");
  }

  Value load(const Invocation& invocation) override {
    const Context& context = invocation.context;
    options_.seed = invocation.seed;
    validate(options_);
    if (request_.with.empty() && !second_.is_wanted()) {
      throw usage_error(
          "name the columns to test with --with COL,... (`mmdkit inspect` lists them), or a second table "
          "with "
          "--with-data FILE");
    }
    second_.require_wanted_if_described();
    request_.compare_by(options_.kernel);
    CohortRequest request = invocation.completed(request_);
    formula_.terms = expand_terms(context, request);
    formula_.sequential = order_ == TermOrder::sequential;
    const auto types = declared_types(request, request.types);
    cohort_ = load_cohort(context, request);
    if (second_.is_wanted()) second_.load(invocation, request, options_.kernel, cohort_);
    read_variables(*context.log, cohort_, request, types, formula_);
    options_.strata_are_subjects = options_.null != TermNull::permutation && cohort_.subjects.empty() &&
                                   is_named_like_subject(cohort_.strata.column);
    if (!request_.with.empty()) model_.emplace(formula_, cohort_.rows(), cohort_.strata, cohort_.subjects);
    if (!second_.is_wanted()) return cohort_.inputs;

    if (options_.null == TermNull::permutation && !cohort_.subjects.empty())
      throw usage_error("a second table cannot be permuted by subject; leave out --null permutation");
    by_rows_.emplace(formula_, cohort_.rows(), cohort_.strata, Factor());
    Value::List inputs = cohort_.inputs.as<Value::List>();
    inputs.push_back(second_.cohort().inputs.as<Value::List>().front());
    return inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    const Context& context = invocation.context;
    const RowSource& rows = *cohort_.values;
    MemoryPlan plan{.input_bytes = rows.held_bytes(),
                    .remedy = "give a column of many levels as --strata, or fewer --threads"};
    if (by_rows_) {
      plan.input_bytes += second_.cohort().values->held_bytes();
      plan.work_bytes = two_table_bytes(context, tables(), options_);
    }
    if (model_)
      plan.work_bytes = std::max(plan.work_bytes, associate_bytes(context, rows, *model_, options_));
    return plan;
  }

  Document run(const Invocation& invocation) override {
    const Context context = invocation.context.holding(by_rows_ ? second_.cohort().values->held_bytes() : 0);
    if (by_rows_) {
      table_ = associate_tables(invocation.context, tables(), options_);
      result_ = {table_->partition, table_->kernels.front()};
    }
    if (model_) result_ = associate(context, cohort_.values, *model_, options_);
    if (invocation.wants_tables || invocation.wants_page) {
      ordination_ = ordinate(context, cohort_.values, model(),
                             with_bandwidth_of(result_.kernel, options_.kernel), options_.seed);
    }
    return associate_document({cohort_, formula_, model(), options_, result_, ordination_, second_, table_});
  }

 private:
  enum class TermOrder { marginal, sequential };
  static constexpr Names<TermOrder, 2> term_order_names{{"marginal", "sequential"}};

  /// The result records the two options that --permanova stands for, and not the flag.
  void declare_permanova(OptionSet& options) {
    Option& flag = options.flag("permanova", permanova_, "short for --kernel squared --linear");
    flag.decides_answer = false;
    flag.read = [this, &options, read = flag.read](std::span<const std::string> texts) {
      read(texts);
      if (!permanova_) return;
      if (options.given("kernel") && options_.kernel.kind != KernelKind::squared)
        throw usage_error("--permanova stands for --kernel squared --linear; leave out --kernel");
      options_.kernel.kind = KernelKind::squared;
      formula_.linear = options.at("kernel").given = options.at("linear").given = true;
    };
  }

  /// The model whose units the result speaks of.
  [[nodiscard]] const TermModel& model() const { return model_ ? *model_ : by_rows_.value(); }

  [[nodiscard]] TwoTables tables() const {
    const Factor& subjects = options_.strata_are_subjects ? cohort_.strata : cohort_.subjects;
    return {{cohort_.values, second_.cohort().values},
            second_.kernel(),
            by_rows_.value(),
            subjects.empty() ? Classes::each_alone(cohort_.rows()) : Classes(subjects.codes.unpacked())};
  }

  CohortRequest request_{
      .grouping = CohortRequest::Grouping::one, .crosses_strata = true, .is_for_test = true};
  TermOrder order_ = TermOrder::marginal;
  bool permanova_ = false;
  AssociateOptions options_;
  Formula formula_;
  SecondTable second_;
  Cohort cohort_;
  /// The model of the tested terms, and that of the second table, in which each row is a unit.
  std::optional<TermModel> model_;
  std::optional<TermModel> by_rows_;
  AssociateResult result_;
  std::optional<TableEffect> table_;
  Ordination ordination_;
};

}  // namespace

std::unique_ptr<Command> make_associate_command() { return std::make_unique<AssociateCommand>(); }

}  // namespace mmdkit::associate
