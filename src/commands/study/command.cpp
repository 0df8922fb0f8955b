#include "analyses/twosample/many/study.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/study/document.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit::twosample {
namespace {

class StudyCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"study X Y [OPTION...]", "study DATA --by COL [--groups A B] [OPTION...]"},
        "Measures how often tests reject on random subsamples: with both samples from one group, which gives "
        "their level, and with one from each, which gives their power.",
        {{"Would 15 samples a side have been enough?", "mmdkit study expression.csv.gz --by class --size 15"},
         {"How does the power grow?", "mmdkit study expression.csv.gz --by class --size 5,10,20 --out curve"},
         {"MMD beside the classical tests",
          "mmdkit study cohort.h5 --by class --methods mmd,normal,hotelling,fr-wolf"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, request_);
    options.section("Study");
    options
        .value("size", "M,...", options_.sizes,
               "samples a side; several give a curve (default: 25, or fewer in small groups)")
        .current = [&sizes = options_.sizes] {
      return sizes.empty() ? Value() : sizes.size() == 1 ? Value(sizes.front()) : Value(sizes);
    };
    options.value("repeats", "N", options_.repeats, "subsamples of each kind");
    options.choices("methods", methods_, method_views_, /*distinct=*/true,
                    "the tests; an estimator or a null stands for MMD with it");
    declare_kernel_options(options, options_.kernel);
    declare_test_options(options, options_, /*has_verdict=*/false);
    declare_null_options(options, options_);
    declare_faster_options(options, options_, /*has_landmarks=*/false);
    declare_views(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    options_.methods = items_at(method_words_, methods_);
    validate(options_);
    return load_cohort(invocation, options_.kernel);
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return study_memory(invocation.context, two_samples(cohort_), options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = study(invocation.context, two_samples(cohort_), options_);
    return study_document(cohort_, options_, result_);
  }

 private:
  const std::vector<std::string> method_words_ = study_method_names();
  const std::vector<std::string_view> method_views_{method_words_.begin(), method_words_.end()};
  /// The chosen methods are positions in `method_words_`, where "mmd" is the first.
  std::vector<Index> methods_{0};
  StudyOptions options_;
  StudyResult result_;
};

}  // namespace

std::unique_ptr<Command> make_study_command() { return std::make_unique<StudyCommand>(); }

}  // namespace mmdkit::twosample
