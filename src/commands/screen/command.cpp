#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/common/test_options.hpp"
#include "commands/screen/document.hpp"
#include "io/sets/name_map.hpp"

namespace mmdkit::screen {
namespace {

class ScreenCommand final : public TestingCommand {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"screen DATA --by COL --control LEVEL [OPTION...]",
         "screen DATA --by COL --sets FILE.gmt [OPTION...]", "screen DATA --by COL --each COL [OPTION...]"},
        "Makes thousands of tests, one for each perturbation, gene set or cell type, corrects them together "
        "and ranks them.",
        {{"Which perturbations change the cells?",
          "mmdkit screen cells.h5ad:/obsm/X_pca --by target --control NT --strata lane --decoys guide"},
         {"Which pathways differ?",
          "mmdkit screen arrays.csv --by class --sets pathways.gmt --map probes.csv"},
         {"Which cell types respond?",
          "mmdkit screen cells.h5ad:/obsm/X_pca --by condition --each celltype --subject donor"}}};
  }

  void declare(OptionSet& options) override {
    declare_input_options(options, request_);
    options.section("What to screen");
    options.repeated("control", "LEVEL", request_.controls,
                     "test each other group against this one; if repeated, against those together");
    options.value("decoys", "COL", request_.decoys,
                  "as a check, test each level of this column within the control against the rest of it");
    options.value("sets", "FILE", sets_request_.file, "test each set of features in this GMT or GMX file")
        .takes_data = true;
    options
        .value("map", "FILE|COL", sets_request_.map,
               "a table, or an annotation of the features, that gives them the names that the sets use")
        .takes_data = true;
    allow_auto(
        options.value(
            "random-sets", "N|auto", options_.random_sets,
            "the most behind each p_competitive; auto takes what its verdict needs, and 0 leaves those out"),
        [this] { return !options_.caps_random_sets; },
        [this](bool is_auto) { options_.caps_random_sets = !is_auto; });
    options.value("each", "COL", request_.each, "repeat the tests within every level of this column");
    options.value("min-size", "N", options_.min_size,
                  "skip groups with fewer rows, and sets with fewer features");
    options.choice("adjust", options_.adjust, adjust_names.words,
                   "control the family-wise error, or the false discovery rate");
    declare_kernel_options(options, options_.kernel);
    declare_test_options(options, options_);
    declare_drawing_on(options, options_);
    options.at("alpha").help = "a discovery has an adjusted p of at most this";
    declare_faster_options(options, options_, /*has_landmarks=*/false);
    declare_views(options, options_);
  }

  Value load(const Invocation& invocation) override {
    options_.seed = invocation.seed;
    check_choice(invocation.options);
    validate(options_);
    if (has_control()) request_.grouping = CohortRequest::Grouping::several;
    request_.read.wants_symbols = !sets_request_.file.empty();
    Value::List inputs = load_cohort(invocation, options_.kernel).as<Value::List>();
    if (!sets_request_.file.empty())
      sets_ = load_feature_sets(invocation.context, sets_request_, cohort_, invocation.completed(request_));
    options_.permutations = first_draws(options_, cohort_, sets_.sets);
    if (sets_request_.file.empty()) return inputs;
    if (!sets_request_.map.empty() && feature_symbols(cohort_).empty())
      take_symbols_from(invocation.context, sets_request_.map, invocation.completed(request_), cohort_);
    inputs.emplace_back(Record{{"name", sets_request_.file},
                               {"format", "gmt"},
                               {"sets", sets_.sets.size()},
                               {"checksum", fmt::format("{:016x}", checksum(to_bytes(sets_)))}});
    return inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return screen_memory(invocation.context, cohort_, sets_.sets, options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = screen(invocation.context, cohort_, sets_.sets, options_);
    if (invocation.wants_page)
      resemblance_ = resemblance(invocation.context, cohort_, sets_.sets, options_, result_);
    Document document = screen_document({cohort_, sets_, options_, result_, resemblance_, has_control()});
    set_status(document, options_, result_.reject);
    return document;
  }

 private:
  [[nodiscard]] bool has_control() const { return !request_.controls.empty(); }

  void check_choice(const OptionSet& options) const {
    const bool has_sets = !sets_request_.file.empty();
    if (!has_control() && !has_sets && request_.each.empty()) {
      throw usage_error(
          "nothing says what to screen; give --control LEVEL for many groups, --sets FILE for sets of "
          "features, or --each COL for the levels of a column");
    }
    for (const char* name : {"map", "random-sets"}) {
      if (!has_sets && options.given(name))
        throw usage_error("--{} is for sets of features; add --sets", name);
    }
    if (has_sets && request_.preparation.pca)
      throw usage_error("--sets name features, which --pca would replace; leave out --pca");
    if (!request_.decoys.empty() && (!has_control() || has_sets))
      throw usage_error("--decoys checks a screen of groups; give it with --control, and without --sets");
    if (!request_.each.empty() && request_.each == request_.by)
      throw usage_error("--each and --by both name \"{}\"; give --each another column, such as the cell type",
                        request_.by);
  }

  ScreenOptions options_;
  SetsRequest sets_request_;
  FeatureSets sets_;
  ScreenResult result_;
  Resemblance resemblance_;
};

}  // namespace

std::unique_ptr<Command> make_screen_command() { return std::make_unique<ScreenCommand>(); }

}  // namespace mmdkit::screen
