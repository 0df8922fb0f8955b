#include "analyses/explain/explain.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/explain/document.hpp"
#include "io/sets/name_map.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit::explain {
namespace {

class ExplainCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"explain X Y [OPTION...]", "explain DATA --by COL [--groups A B] [OPTION...]"},
        "Says where two samples differ: the witness function at each sample and each feature's own MMD^2, "
        "both with adjusted p-values, and on request the few features that differ most together.",
        {{"Rank the genes, and write all of them to a folder",
          "mmdkit explain expression.csv.gz --by class --out result"},
         {"Which cells and genes respond, in each cell type?",
          "mmdkit explain cells.h5ad --by condition --each celltype --out result"},
         {"The five features that differ most together",
          "mmdkit explain old.csv new.csv --transform zscore --select 5"},
         {"Which group do new samples resemble?",
          "mmdkit explain cohort.h5 --by class --at new.csv --json"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, request_);
    options.section("Explanation");
    options.value("each", "COL", request_.each,
                  "explain within every level of this column, such as the cell type");
    options
        .value("map", "FILE|COL", map_,
               "a table, or an annotation of the features, that has their genes' names")
        .takes_data = true;
    options.value("select", "K", options_.select, "keep K features by backward elimination");
    options.value("at", "FILE", request_.points_file, "further points at which to evaluate the witness")
        .takes_data = true;
    options.choice("adjust", options_.adjust, feature_adjust_names.words,
                   "control the false discovery rate, or the family-wise error");
    declare_kernel_options(options, options_.kernel);
    declare_test_options(options, options_);
    declare_drawing_on(options, options_);
    declare_faster_options(options, options_, /*has_landmarks=*/false);
    declare_views(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    options_.has_filled_cells = request_.preparation.missing == Missing::mean;
    validate(options_);
    if (!request_.points_file.empty() &&
        (is_given(kernel_of(options_.kernel).geometry()) || !request_.categorical.empty())) {
      throw usage_error(
          "--at needs numeric features, so it goes with neither a precomputed kernel or distance nor "
          "--categorical; "
          "leave it out for the witness at the samples");
    }
    check_each();
    request_.read.wants_symbols = map_.empty();
    Value::List inputs = load_cohort(invocation, options_.kernel).as<Value::List>();
    if (map_.empty()) return inputs;
    take_symbols_from(invocation.context, map_, invocation.completed(request_), cohort_);
    inputs.emplace_back(Record{{"name", map_},
                               {"format", "map"},
                               {"checksum", fmt::format("{:016x}", checksum(to_bytes(cohort_.symbols)))}});
    return inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return explain_memory(invocation.context, cohort_, options_);
  }

  Document run(const Invocation& invocation) override {
    const Context& context = invocation.context;
    result_ = explain(context, cohort_, options_);
    if (invocation.wants_page && cohort_.parts.empty() &&
        result_.parts.front().features.effects.size() == 1) {
      const std::vector<Index> rows =
          Stream(options_.seed, "witness curve").choose(cohort_.rows(), html::most_points);
      const Matrix values = fetch_rows(context.comm, *cohort_.values, rows);
      for (Index i = 0; i < values.rows(); ++i)
        curve_.push_back({values(i, 0), result_.witness[rows[i]].value});
    }
    symbols_ = feature_symbols(cohort_);
    Document document = explain_document({cohort_, options_, result_, symbols_, curve_});
    set_status(document, options_, result_.reject);
    return document;
  }

 private:
  void check_each() const {
    if (request_.each.empty()) return;
    if (request_.each == request_.by) {
      throw usage_error("--each and --by both name \"{}\"; give --each another column, such as the cell type",
                        request_.by);
    }
    if (options_.select || !request_.points_file.empty()) {
      throw usage_error("--{} is for one comparison; in place of --each, pick one level with --where",
                        options_.select ? "select" : "at");
    }
  }

  ExplainOptions options_;
  std::string map_;
  ExplainResult result_;
  std::vector<std::string> symbols_;
  std::vector<html::Point> curve_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace mmdkit::explain
