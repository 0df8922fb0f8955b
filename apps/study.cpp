#include "twosample/study.hpp"

#include "base/text.hpp"
#include "input_options.hpp"
#include "kernel_options.hpp"
#include "report/html/pages/study_page.hpp"
#include "report/study_report.hpp"
#include "test_options.hpp"

namespace mmdkit {
namespace {

class StudyCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"study X Y [OPTION...]", "study DATA --by COL [--groups A B] [OPTION...]"},
        "Measures how often tests reject on random subsamples: with both samples from one group, which gives "
        "their level, and with one from each, which gives their power.",
        {{"Would 15 samples a side have been enough?", "mmdkit study expression.csv.gz --by class --size 15"},
         {"MMD beside the classical tests",
          "mmdkit study cohort.h5 --by class --methods mmd,normal,hotelling,fr-wolf"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, arguments_.request);
    options.section("Study");
    options.value("size", "M", options_.size, "samples a side (default: 25, or fewer in small groups)");
    options.value("repeats", "N", options_.repeats, "subsamples of each kind");
    const std::vector<std::string> words = study_method_names();
    const auto read = [this, words, holds_default = true](const std::string& text) mutable {
      if (std::exchange(holds_default, false)) options_.methods.clear();
      for (const std::string& word : split(text, ',')) {
        const std::string& name = words[OptionSet::read_choice("methods", word, words)];
        if (std::ranges::count(options_.methods, name) == 0) options_.methods.push_back(name);
      }
    };
    options.add({"methods", "A,B,...", "the tests; an estimator or a null stands for MMD with it",
                 Option::Arity::repeated, read, [this] { return Value(options_.methods); }, words});
    declare_kernel_options(options, options_.kernel);
    arguments_.declare(options, options_, /*has_verdict=*/false);
    declare_null_options(options, options_);
  }

  Report run(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    const Cohort cohort = arguments_.load(invocation, options_.kernel.kind);
    const StudyResult result = study(invocation.context, two_samples(cohort), options_);
    Report report = study_report(cohort, options_, result);
    if (invocation.writes_files) report.page = html::study_page(cohort, options_, result);
    return report;
  }

 private:
  GroupTestArguments arguments_;
  StudyOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_study_command() { return std::make_unique<StudyCommand>(); }

}  // namespace mmdkit
