#include "kmm/kmm.hpp"

#include "base/error.hpp"
#include "cli/command.hpp"
#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/html/pages/kmm_page.hpp"
#include "report/kmm_report.hpp"

namespace mmdkit {
namespace {

class KmmCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"kmm TRAIN TEST [OPTION...]", "kmm DATA --by COL [--groups TRAIN TEST] [OPTION...]",
         "kmm DATA --split FRACTION [OPTION...]"},
        "Finds a weight for each training row, so that the weighted rows resemble the test rows (kernel mean "
        "matching). The duality gap proves how near the weights' objective is to its minimum.",
        {{"Weights for another program, in result/weights.tsv",
          "mmdkit kmm train.csv test.csv --transform zscore --out result"},
         {"Does weighting help to predict a column?",
          "mmdkit kmm train.csv test.csv --label price --learner ridge"},
         {"Millions of rows, approximately",
          "mpirun -np 4 mmdkit kmm data.h5:/x data.h5:/y --landmarks 256 --out result"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Weights");
    options.value("max-weight", "B", options_.max_weight, "the cap on any one weight");
    options.value("ridge", "R", options_.ridge,
                  "draws the weights towards each other; 0 matches the means alone");
    options.value("epsilon", "E", options_.epsilon, "how far the mean weight may be from 1");
    options.value(
        "tolerance", "T", options_.tolerance,
        "the duality gap to reach, as a share of the objective before (default: 1e-6; 1e-4 with ridge 0)");
    options.value("max-iterations", "N", options_.max_iterations, "stop there with status 5");
    options.value("landmarks", "R", options_.landmarks,
                  "approximate the kernel on R rows, in linear time; 0 is exact");
    options.value("split", "FRACTION", request_.split,
                  "draw this share of a single input as the training rows");
    options.section("Learner");
    options.value("label", "COL", request_.label, "predict this column with and without the weights");
    const std::vector<std::string> learners(learner_names.words.begin(), learner_names.words.end());
    const auto read = [this, learners](const std::string& text) {
      learner_ = static_cast<Learner>(OptionSet::read_choice("learner", text, learners));
    };
    const auto current = [this] { return learner_ ? Value(learner_names[*learner_]) : Value(); };
    options.add({"learner", "NAME", "by default svc for text or two values, and otherwise ridge",
                 Option::Arity::one, read, current, learners});
    options.value("penalty", "P", learning_.penalty,
                  "ridge regression's alpha, or one over the classifier's C");
    declare_kernel_options(options, options_.kernel);
    declare_input_options(options, request_);
  }

  [[nodiscard]] Index usual_passes() const override { return 20; }

  Report run(const Invocation& invocation) override {
    const Context& context = invocation.context;
    options_.seed = request_.seed = invocation.seed;
    request_.inputs = invocation.inputs;
    check_options(invocation.options);
    const Cohort cohort = load_cohort(context, request_);
    const TrainAndTest samples{cohort.values, cohort.group_rows(0).size()};
    std::optional<Targets> targets;
    if (!request_.label.empty()) targets = read_targets(cohort, learner_);

    const KmmResult result = match_means(context, samples.rows, samples.m, options_);
    Report report = kmm_report(cohort, options_, result, invocation.writes_files);
    if (invocation.writes_files) report.page = html::kmm_page(cohort, options_, result);
    if (targets) {
      const LearnerComparison fits =
          compare_learners(context, samples, *targets, options_, result, learning_);
      add_learner(report, cohort, *targets, fits);
      if (report.page) html::add_learner(*report.page, cohort, *targets, fits);
    }
    return report;
  }

 private:
  void check_options(const OptionSet& options) const {
    validate(options_);
    validate(learning_);
    if (request_.label.empty() && (learner_ || options.given("penalty")))
      throw usage_error("a learner needs a column to predict; name it with --label");
    if (!request_.by.empty() && request_.inputs.size() > 1)
      throw usage_error(
          "--by divides one input into training and test rows; give one input, or leave out --by");
  }

  CohortRequest request_;
  KmmOptions options_;
  std::optional<Learner> learner_;
  LearnerOptions learning_;
};

}  // namespace

std::unique_ptr<Command> make_kmm_command() { return std::make_unique<KmmCommand>(); }

}  // namespace mmdkit
