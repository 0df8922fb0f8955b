#include "commands/command.hpp"
#include "analyses/kmm/balance.hpp"
#include "analyses/kmm/kmm.hpp"
#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/kmm/document.hpp"
#include "commands/kmm/earlier_fit.hpp"

namespace mmdkit::weighting {
namespace {

class KmmCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"kmm TRAIN TEST [OPTION...]", "kmm DATA --by COL [--groups TRAIN TEST] [OPTION...]",
         "kmm DATA --split FRACTION [OPTION...]"},
        "Finds a weight for each training row, so that the weighted rows resemble the test rows (kernel mean "
        "matching). The duality gap proves how near the weights' objective is to its minimum.",
        {{"Weights for another program, in result/weights.tsv", "mmdkit kmm train.csv test.csv --out result"},
         {"Does weighting help to predict a column?", "mmdkit kmm train.csv test.csv --label price"},
         {"The effect of a treatment, with the controls weighted to resemble the treated",
          "mmdkit kmm study.csv --by arm --groups control treated --outcome income"},
         {"Millions of rows, approximately",
          "mpirun -np 4 mmdkit kmm data.h5:/x data.h5:/y --landmarks 256 --out result"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Weights");
    options.value("max-weight", "B", options_.max_weight, "the cap on any one weight");
    options.value("ridge", "R", options_.ridge,
                  "draws the weights towards each other; 0 matches the means alone");
    options.value("min-ess", "SHARE", options_.min_ess,
                  "raise the ridge until the effective sample size is this fraction of the training rows");
    options.value("epsilon", "E", options_.epsilon, "how far the mean weight may be from 1");
    options.value(
        "tolerance", "T", options_.tolerance,
        "the duality gap to reach, as a fraction of the objective before (default: 1e-6; 1e-4 with ridge 0; "
        "1e-10 with --at)");
    options.value("max-iterations", "N", options_.max_iterations, "stop there with status 5");
    options.value("landmarks", "R", options_.landmarks,
                  "approximate the kernel on R rows, in linear time; 0 is exact");
    options.value("split", "FRACTION", request_.split,
                  "draw this fraction of a single input as the training rows");
    options.value("at", "FILE", request_.points_file, "further rows to weight as the training rows are")
        .takes_data = true;
    options
        .value("fitted", "FILE", fitted_file_, "with --at: an earlier result of this call, whose fit is kept")
        .takes_data = true;
    options.value("weights", "COL", request_.weights, "the rows' own sampling weights, as in a survey");
    options.value("outcome", "COL", request_.outcome,
                  "estimate this column's mean in the test rows from the training rows, and compare the two");
    options.value("subject", "COL", request_.subject,
                  "whose each row is, for the interval of --outcome; or none");
    options.section("Learner");
    options.value("label", "COL", request_.label, "predict this column with and without the weights");
    options.choice("learner", learner_, learner_names.words,
                   "by default svc for text or two values, and otherwise ridge");
    options.number_or("cv", "penalty", "P|cv", learning_.penalty,
                      "ridge regression's alpha, or one over the classifier's C; cv tunes it for each fit");
    declare_kernel_options(options, options_.kernel);
    declare_input_options(options, request_);
  }

  [[nodiscard]] Index usual_passes() const override { return 20; }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    validate(learning_);
    if (request_.label.empty() && (learner_ || invocation.options.given("penalty")))
      throw usage_error("a learner needs a column to predict; name it with --label");
    if (!request_.points_file.empty() && options_.ridge == 0.0)
      throw usage_error(
          "without a ridge, the weights are no function of the rows; give --at a --ridge above 0");
    if (!request_.subject.empty() && request_.subject != "none" && request_.outcome.empty())
      throw usage_error("subjects change only the interval of --outcome; give that, or leave out --subject");
    if (!fitted_file_.empty() && request_.points_file.empty())
      throw usage_error("--fitted weights further rows by an earlier fit; give those rows with --at");
    if (!request_.by.empty() && invocation.inputs.size() > 1)
      throw usage_error(
          "--by divides one input into training and test rows; give one input, or leave out --by");
    request_.compare_by(options_.kernel);
    cohort_ = load_cohort(invocation.context, invocation.completed(request_));
    if (!request_.label.empty()) targets_ = read_targets(cohort_, learner_);
    if (!request_.outcome.empty()) outcomes_ = read_outcomes(cohort_);
    if (!request_.weights.empty()) sampling_ = read_sampling_weights(cohort_);
    if (!fitted_file_.empty())
      result_ = read_earlier_fit(invocation.context, fitted_file_, cohort_, invocation.options.resolved());
    return cohort_.inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return kmm_memory(invocation.context, samples(), options_, points());
  }

  Document run(const Invocation& invocation) override {
    const TrainAndTest rows = samples();
    if (!fitted_file_.empty()) {
      result_.weights_at = weigh_further_rows(invocation.context, rows, options_, result_, points());
      return further_rows_document(cohort_, result_, invocation.wants_tables);
    }
    result_ = match_means(invocation.context, rows, options_, points());
    warn_of_imbalance(*invocation.context.log, result_,
                      [&](Index feature) { return cohort_.feature_name(feature); });
    Document document = kmm_document(cohort_, options_, result_, invocation.wants_tables);
    if (!outcomes_.empty())
      add_effect(document, cohort_,
                 outcome_effect(invocation.context, rows, outcomes_, result_.weights, cohort_.subjects));
    if (!targets_) return document;
    fits_ = compare_learners(invocation.context, rows, *targets_, options_, result_, learning_);
    add_learner(document, cohort_, *targets_, learning_, fits_);
    return document;
  }

 private:
  [[nodiscard]] TrainAndTest samples() const {
    return {cohort_.values, cohort_.group_rows(0).size(), sampling_};
  }
  [[nodiscard]] SourcePointer points() const { return cohort_.points ? cohort_.points->values : nullptr; }

  CohortRequest request_{.weights_first_group = true, .preparation = {.marks_gaps = true}};
  KmmOptions options_;
  std::string fitted_file_;
  std::optional<Learner> learner_;
  LearnerOptions learning_;
  Cohort cohort_;
  std::optional<Targets> targets_;
  std::vector<double> outcomes_;
  std::vector<double> sampling_;
  KmmResult result_;
  LearnerComparison fits_;
};

}  // namespace

std::unique_ptr<Command> make_kmm_command() { return std::make_unique<KmmCommand>(); }

}  // namespace mmdkit::weighting
