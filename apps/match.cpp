#include "match/match.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "input_options.hpp"
#include "io/tu_graphs.hpp"
#include "kernel_options.hpp"
#include "match/constraints.hpp"
#include "match/load.hpp"
#include "report/html/pages/match_page.hpp"
#include "report/match_report.hpp"

namespace mmdkit {
namespace {

constexpr Names<KernelKind, 1> match_kernel_names{{"gaussian"}};

std::vector<NamePair> read_pairs(std::string_view option, const std::vector<std::string>& settings) {
  std::vector<NamePair> pairs;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw usage_error("--{} is \"{}\"; write it as A=B, with a name from each input", option, setting);
    }
    pairs.push_back({setting.substr(0, equals), setting.substr(equals + 1)});
  }
  return pairs;
}

void refuse(const OptionSet& options, std::initializer_list<const char*> names, std::string_view matched) {
  for (const char* name : names) {
    if (options.given(name))
      throw usage_error("--{} does not apply to matching {}; leave it out", name, matched);
  }
}

void check_input_count(const CohortRequest& request) {
  const Index count = std::ssize(request.inputs);
  if (count == (request.split ? 1 : 2)) return;
  throw usage_error("match takes two inputs, or one input with --split FRACTION, but has {}{}",
                    count_of(count, "input"), request.split ? " and --split" : "");
}

class MatchCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {{"match A B [OPTION...]", "match DATA --split FRACTION [OPTION...]"},
            "Finds which columns of two tables correspond, from their values alone: numbers, dates, "
            "categories and "
            "text. It says how sure each match is, and tests whether the aligned tables can be merged. With "
            "--by it "
            "matches groups of rows, and given folders in the TU format, classes of graphs.",
            {{"Two exports with renamed, shuffled columns", "mmdkit match old.csv new.csv --out mapping"},
             {"Other units, and one pair that is known",
              "mmdkit match metric.csv imperial.csv --rescale --pin age=Age"},
             {"Groups of rows whose labels differ", "mmdkit match 2019.csv 2024.csv --by forest_type"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Matching");
    options.value("max-cost", "C", options_.max_cost,
                  "costlier pairs are not matches (default: 0.1 + 1/m + 1/n)");
    options.repeated("pin", "A=B", pins_, "match these two whatever they cost; may be repeated");
    options.repeated("forbid", "A=B", forbidden_, "never pair these two; may be repeated");
    options.repeated("type", "COL=TYPE", types_,
                     "number, date, date-dmy, date-mdy, category or text; may be repeated");
    options.flag("rescale", options_.rescale, "standardise each column of numbers, to match other units");
    options.value("split", "FRACTION", request_.split,
                  "match this share of one input's rows against the rest");
    options.value("permutations", "N", options_.permutations,
                  "for the p-values and the joint test; 0 skips them");
    options.value("alpha", "LEVEL", options_.alpha, "the level of the joint test");
    options.choice("kernel", kernel_, match_kernel_names, "for numbers, dates and groups of rows");
    declare_bandwidth_options(options, options_.bandwidth, kernel_);
    // Columns skip their missing cells; this is the nearest thing for groups of rows.
    request_.preparation.missing = Missing::drop_samples;
    declare_input_options(options, request_);
    for (Option& option : options.all()) {
      if (option.name == "by")
        option.help = "match the groups of rows that this column forms, not the columns";
      if (option.name == "groups") option.help = "the only groups to match";
      if (option.name == "id") option.help = "the column of ids, which then takes no part";
      if (option.name == "missing")
        option.help = "with --by, what to do about missing cells; columns skip them";
    }
  }

  Report run(const Invocation& invocation) override {
    request_.inputs = invocation.inputs;
    request_.seed = options_.seed = invocation.seed;
    options_.pins = read_pairs("pin", pins_);
    options_.forbidden = read_pairs("forbid", forbidden_);
    validate(options_);
    check_input_count(request_);

    const bool graphs = invocation.context.comm.any(std::ranges::any_of(request_.inputs, is_graph_folder));
    const auto [result, inputs] = graphs                ? match_graphs(invocation)
                                  : request_.by.empty() ? match_tables(invocation)
                                                        : match_groups(invocation);
    Report report = match_report(result, options_, invocation.writes_files);
    report.inputs = inputs;
    if (invocation.writes_files) report.page = html::match_page(request_.inputs, options_, result);
    return report;
  }

 private:
  using Outcome = std::pair<MatchResult, Value>;

  [[nodiscard]] Outcome match_tables(const Invocation& invocation) const {
    refuse(invocation.options, {"missing", "floor", "transform", "top-variance"}, "columns");
    Sides<ColumnTable> sides = load_tables(invocation.context, request_, types_);
    return {match_columns(invocation.context, std::move(sides.a), std::move(sides.b), options_),
            sides.inputs};
  }

  [[nodiscard]] Outcome match_groups(const Invocation& invocation) const {
    refuse(invocation.options, {"type", "rescale"}, "groups of rows");
    CohortRequest request = request_;
    request.label = std::exchange(request.by, "");
    for (const std::string& group : std::exchange(request.groups, {}))
      request.where.push_back(request.label + "=" + group);
    const Cohort cohort = load_cohort(invocation.context, request);
    return {match_row_groups(invocation.context, cohort, options_), cohort.inputs};
  }

  [[nodiscard]] Outcome match_graphs(const Invocation& invocation) const {
    refuse(invocation.options,
           {"type", "rescale", "bandwidth", "gamma", "by", "sheet", "where", "ignore", "categorical",
            "features", "missing", "floor", "transform", "top-variance"},
           "classes of graphs");
    const Sides<GraphSet> sides = load_graphs(invocation.context, request_);
    return {match_graph_classes(invocation.context, sides.a, sides.b, options_), sides.inputs};
  }

  CohortRequest request_;
  MatchOptions options_;
  KernelKind kernel_ = KernelKind::gaussian;
  std::vector<std::string> pins_;
  std::vector<std::string> forbidden_;
  std::vector<std::string> types_;
};

}  // namespace

std::unique_ptr<Command> make_match_command() { return std::make_unique<MatchCommand>(); }

}  // namespace mmdkit
