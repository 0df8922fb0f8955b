#include "analyses/twosample/test.hpp"
#include "analyses/twosample/test_choice.hpp"
#include "commands/common/margin.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/test/document.hpp"

namespace mmdkit::twosample {
namespace {

class TestCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"test X Y [OPTION...]", "test DATA --by COL [--groups A B] [OPTION...]"},
            "Tests whether two samples come from one distribution, and says where they differ. It measures "
            "MMD^2, also looks at finer scales, the spread, single features and pairs of them, and compares "
            "all that with what random relabelings of the pooled samples give.",
            {{"Two groups in one table", "mmdkit test expression.csv.gz --by class"},
             {"Cases against controls within each site",
              "mmdkit test cohort.h5 --by class --strata site --out result"},
             {"Two data sets, on four ranks", "mpirun -np 4 mmdkit test cohort.h5:/x cohort.h5:/y --json"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, request_);
    declare_kernel_options(options, options_.kernel);
    declare_test_options(options, options_);
    declare_margin(options, options_.margin);
    options.section("Other tests");
    options.choice("method", options_.method, method_names.words,
                   "MMD, or a classical test on the same labelings");
    declare_null_options(options, options_);
    declare_faster_options(options, options_);
    declare_views(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    validate(options_);
    request_.read.distributes_ids = true;
    return load_cohort(invocation, options_.kernel);
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return test_memory(invocation.context, two_samples(cohort_), options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = two_sample_test(invocation.context, two_samples(cohort_), options_);
    if (invocation.wants_page)
      map_ = map_samples(invocation.context, two_samples(cohort_), options_, result_);
    Document document = test_document(cohort_, options_, result_, map_);
    if (invocation.context.comm.any(!result_.row_sums_x.empty())) {
      const Index units = result_.m_units + result_.n_units;
      document.arrays.push_back({"row_sums_x", {units}, std::move(result_.row_sums_x)});
      document.arrays.push_back({"row_sums_y", {units}, std::move(result_.row_sums_y)});
    }
    set_status(document, options_, result_.reject, is_equivalent(result_.equivalence));
    return document;
  }

 private:
  TestOptions options_;
  TestResult result_;
  SampleMap map_;
};

}  // namespace

std::unique_ptr<Command> make_test_command() { return std::make_unique<TestCommand>(); }

}  // namespace mmdkit::twosample
