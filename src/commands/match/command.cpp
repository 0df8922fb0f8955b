#include <utility>

#include "analyses/match/match.hpp"
#include "analyses/match/pairing/constraints.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/command.hpp"
#include "commands/common/options.hpp"
#include "commands/match/document.hpp"
#include "io/load/sides.hpp"

namespace mmdkit::matching {
namespace {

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
    if (options.given(name) && options.at(name).texts() != std::vector<std::string>{"none"})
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
    return {
        {"match A B [OPTION...]", "match DATA --split FRACTION [OPTION...]"},
        "Finds which columns of two tables correspond, from their values alone: numbers, dates, categories "
        "and text, in other units or recoded too. It says how sure each match is, and tests whether the "
        "aligned tables can be merged. With "
        "--by it matches groups of rows, and given folders in the TU format, classes of graphs.",
        {{"Two exports with renamed, shuffled columns", "mmdkit match old.csv new.csv --out mapping"},
         {"Numbers on any scale, and one pair that is known",
          "mmdkit match metric.csv imperial.csv --rescale --pin age=Age"},
         {"Groups of rows whose labels differ", "mmdkit match 2019.csv 2024.csv --by forest_type"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Matching");
    options.value("max-cost", "C", options_.max_cost,
                  "costlier pairs are not matches (default: 0.1 + 1/m + 1/n)");
    options.repeated("pin", "A=B", pins_, "match these two whatever they cost; may be repeated");
    options.repeated("forbid", "A=B", forbidden_, "never pair these two; may be repeated");
    options.flag("rescale", options_.rescale,
                 "standardise each column of numbers, to match any scale and offset");
    options.value("split", "FRACTION", request_.split,
                  "match this fraction of one input's rows against the rest");
    options.value("permutations", "N", options_.permutations,
                  "for the p-values and the joint test; 0 skips them");
    options.value("alpha", "LEVEL", options_.alpha, "the level of the joint test");
    options.choice("kernel", kernel_, gaussian_only, "for numbers, dates and groups of rows");
    declare_bandwidth_options(options, options_.bandwidth);
    // Columns skip their missing cells, and for groups of rows the nearest thing is to drop those rows.
    request_.preparation.missing = Missing::drop_samples;
    declare_input_options(options, request_);
    options.at("by").help = "match the groups of rows that this column forms, not the columns";
    options.at("groups").help = "the only groups to match";
    options.at("id").help = "the column of ids, which then takes no part";
    options.at("missing").help = "with --by, what to do about missing cells; columns skip them";
  }

  Value load(const Invocation& invocation) override {
    request_ = invocation.completed(request_);
    options_.seed = invocation.seed;
    options_.pins = read_pairs("pin", pins_);
    options_.forbidden = read_pairs("forbid", forbidden_);
    validate(options_);
    check_input_count(request_);
    if (invocation.context.comm.any(names_graph_folder(request_))) return load_classes(invocation);
    return request_.by.empty() ? load_columns(invocation) : load_groups(invocation);
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    if (const auto* tables = std::get_if<Sides<ColumnTable>>(&loaded_))
      return match_memory(invocation.context, tables->a, tables->b, options_);
    if (const auto* graphs = std::get_if<Sides<GraphSet>>(&loaded_))
      return match_memory(graphs->a, graphs->b);
    return match_memory(invocation.context, std::get<Cohort>(loaded_), options_);
  }

  Document run(const Invocation& invocation) override {
    const Context& context = invocation.context;
    if (auto* tables = std::get_if<Sides<ColumnTable>>(&loaded_))
      result_ = match_columns(context, std::move(tables->a), std::move(tables->b), options_);
    if (const auto* cohort = std::get_if<Cohort>(&loaded_))
      result_ = match_row_groups(context, *cohort, options_);
    if (const auto* graphs = std::get_if<Sides<GraphSet>>(&loaded_))
      result_ = match_graph_classes(context, graphs->a, graphs->b, options_);
    return match_document(request_.inputs, options_, result_, invocation.wants_tables);
  }

 private:
  Value load_columns(const Invocation& invocation) {
    refuse(invocation.options, {"missing", "floor", "transform", "subset", "top-variance", "pca"}, "columns");
    return loaded_.emplace<Sides<ColumnTable>>(load_tables(invocation.context, request_)).inputs;
  }

  Value load_groups(const Invocation& invocation) {
    refuse(invocation.options, {"rescale"}, "groups of rows");
    CohortRequest request = request_;
    request.label = std::exchange(request.by, "");
    for (const std::string& group : std::exchange(request.groups, {}))
      request.where.push_back(request.label + "=" + group);
    return loaded_.emplace<Cohort>(load_cohort(invocation.context, request)).inputs;
  }

  Value load_classes(const Invocation& invocation) {
    refuse(invocation.options,
           {"type", "rescale", "bandwidth", "gamma", "by", "sheet", "where", "ignore", "categorical",
            "features", "missing", "floor", "transform", "subset", "top-variance", "pca"},
           "classes of graphs");
    return loaded_.emplace<Sides<GraphSet>>(load_graphs(invocation.context, request_)).inputs;
  }

  CohortRequest request_;
  MatchOptions options_;
  KernelKind kernel_ = KernelKind::gaussian;
  std::vector<std::string> pins_;
  std::vector<std::string> forbidden_;
  std::variant<Sides<ColumnTable>, Cohort, Sides<GraphSet>> loaded_;
  MatchResult result_;
};

}  // namespace

std::unique_ptr<Command> make_match_command() { return std::make_unique<MatchCommand>(); }

}  // namespace mmdkit::matching
