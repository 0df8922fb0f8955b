#include <utility>

#include "analyses/match/match.hpp"
#include "analyses/match/pairing/constraints.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/command.hpp"
#include "commands/common/options.hpp"
#include "commands/match/apply.hpp"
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

constexpr std::array<std::string_view, 2> name_uses{"use", "ignore"};
enum class NameUse { use, ignore };

/// COL=FACTOR or COL=FACTOR,OFFSET
KnownConversion read_units(const std::string& setting) {
  const std::size_t equals = setting.rfind('=');
  const std::vector<std::string> numbers = split(setting.substr(equals + 1), ',');
  if (equals == std::string::npos || numbers.empty() || numbers.size() > 2)
    throw usage_error("--pin-units is \"{}\"; write it as COLUMN=FACTOR or COLUMN=FACTOR,OFFSET", setting);
  return {setting.substr(0, equals),
          UnitChange{read_number("pin-units", numbers[0]),
                     numbers.size() > 1 ? read_number("pin-units", numbers[1]) : 0.0}};
}

/// COL=A=B. An equals sign after <, > or ! is part of a level, as in <=50K.
KnownConversion read_level(const std::string& setting) {
  std::vector<std::string> parts(1);
  for (const char letter : setting) {
    const bool is_comparison =
        parts.back().ends_with('<') || parts.back().ends_with('>') || parts.back().ends_with('!');
    if (letter == '=' && parts.size() < 3 && !is_comparison) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  if (parts.size() < 3)
    throw usage_error("--pin-level is \"{}\"; write it as COLUMN=A=B, with a level from each input", setting);
  return {parts[0], {}, {{parts[1], parts[2]}}};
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
    return {{"match A B [OPTION...]", "match DATA --split FRACTION [OPTION...]"},
            "Finds which columns of two tables correspond, from their values and names: numbers, dates, "
            "categories "
            "and text, in other units or recoded too. It says how sure each match is, and tests whether the "
            "aligned tables can be merged. With "
            "--by it matches groups of rows, and given folders in the TU format, classes of graphs.",
            {{"Two exports with renamed, shuffled columns", "mmdkit match old.csv new.csv --out mapping"},
             {"Numbers on any scale, and one pair that is known",
              "mmdkit match metric.csv imperial.csv --rescale --pin age=Age"},
             {"The new export under the old names, units and codes",
              "mmdkit match old.csv new.csv --apply aligned.csv"},
             {"Groups of rows whose labels differ", "mmdkit match 2019.csv 2024.csv --by forest_type"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Matching");
    options.value("max-cost", "C", options_.max_cost,
                  "costlier pairs are not matches (default: 0.1 + 1/m + 1/n)");
    options.repeated("pin", "A=B", pins_, "match these two whatever they cost; may be repeated");
    options.repeated("forbid", "A=B", forbidden_, "never pair these two; may be repeated");
    options.repeated("pin-units", "A=FACTOR[,OFFSET]", units_,
                     "for a pinned column, B = FACTOR A + OFFSET; may be repeated");
    options.repeated("pin-level", "A=LEVEL=LEVEL", levels_,
                     "for a pinned column, a level and its name in B; may be repeated");
    options.choice("names", names_, name_uses, "whether equal names are evidence for a pair");
    options.value("apply", "FILE", applied_file_,
                  "write B's rows there under A's names, units, date format and codes");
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
    options_.uses_names = names_ == NameUse::use;
    options_.known.clear();
    std::ranges::transform(units_, std::back_inserter(options_.known), read_units);
    std::ranges::transform(levels_, std::back_inserter(options_.known), read_level);
    validate(options_);
    check_input_count(request_);
    if (invocation.context.comm.any(names_graph_folder(request_))) return load_classes(invocation);
    return request_.by.empty() ? load_columns(invocation) : load_groups(invocation);
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    if (const auto* tables = std::get_if<Sides<ColumnTable>>(&loaded_)) {
      MemoryPlan plan = match_memory(invocation.context, tables->a, tables->b, options_);
      if (!applied_file_.empty()) plan.work_bytes += plan.input_bytes;
      return plan;
    }
    if (const auto* graphs = std::get_if<Sides<GraphSet>>(&loaded_))
      return match_memory(graphs->a, graphs->b);
    return match_memory(invocation.context, std::get<Cohort>(loaded_), options_);
  }

  Document run(const Invocation& invocation) override {
    const Context& context = invocation.context;
    if (auto* tables = std::get_if<Sides<ColumnTable>>(&loaded_)) match_tables(invocation, *tables);
    if (const auto* cohort = std::get_if<Cohort>(&loaded_))
      result_ = match_row_groups(context, *cohort, options_);
    if (const auto* graphs = std::get_if<Sides<GraphSet>>(&loaded_))
      result_ = match_graph_classes(context, graphs->a, graphs->b, options_);
    Document document = match_document(request_.inputs, options_, result_, invocation.wants_tables);
    if (!applied_file_.empty())
      document.notes.add("Wrote B in A's terms to {}; `mmdkit drift` between A and that file is the check.",
                         applied_file_);
    return document;
  }

 private:
  void match_tables(const Invocation& invocation, Sides<ColumnTable>& tables) {
    const Context& context = invocation.context;
    // Matching rearranges the numbers, so --apply works on copies, which take over the inputs' cells.
    const auto copy_of = [&](ColumnTable& table) {
      std::vector<CellColumn> cells = std::exchange(table.cells, {});
      ColumnTable copy = applied_file_.empty() ? ColumnTable() : take_rows(table, indices({0, table.rows}));
      copy.cells = std::move(cells);
      return copy;
    };
    const ColumnTable a = copy_of(tables.a);
    const ColumnTable b = copy_of(tables.b);
    result_ = match_columns(context.holding(a.bytes() + b.bytes()), std::move(tables.a), std::move(tables.b),
                            options_);
    if (!applied_file_.empty() && !context.rehearsal)
      apply_matches(context, result_, a, b, applied_file_, invocation.force);
  }

  Value load_columns(const Invocation& invocation) {
    refuse(invocation.options, {"missing", "floor", "transform", "subset", "top-variance", "pca"}, "columns");
    if (!applied_file_.empty()) {
      if (options_.rescale)
        throw usage_error("--rescale only estimates the units; for --apply, give them with --pin-units");
      std::vector<std::string> read = request_.inputs;
      read.insert(read.end(), request_.sheets.begin(), request_.sheets.end());
      read.push_back(request_.features_file);
      check_applied_file(invocation.context, applied_file_, read,
                         invocation.force || invocation.options.given("resume"));
    }
    return loaded_
        .emplace<Sides<ColumnTable>>(
            load_tables(invocation.context, request_, {.cells = !applied_file_.empty()}))
        .inputs;
  }

  Value load_groups(const Invocation& invocation) {
    refuse(invocation.options, {"rescale", "apply", "pin-units", "pin-level"}, "groups of rows");
    CohortRequest request = request_;
    request.label = std::exchange(request.by, "");
    for (const std::string& group : std::exchange(request.groups, {}))
      request.where.push_back(request.label + "=" + group);
    return loaded_.emplace<Cohort>(load_cohort(invocation.context, request)).inputs;
  }

  Value load_classes(const Invocation& invocation) {
    refuse(invocation.options,
           {"type", "rescale", "apply", "pin-units", "pin-level", "bandwidth", "gamma", "by", "sheet",
            "where", "ignore", "categorical", "features", "missing", "floor", "transform", "subset",
            "top-variance", "pca"},
           "classes of graphs");
    return loaded_.emplace<Sides<GraphSet>>(load_graphs(invocation.context, request_)).inputs;
  }

  CohortRequest request_;
  MatchOptions options_;
  KernelKind kernel_ = KernelKind::gaussian;
  std::vector<std::string> pins_;
  std::vector<std::string> forbidden_;
  std::vector<std::string> units_;
  std::vector<std::string> levels_;
  NameUse names_ = NameUse::use;
  std::string applied_file_;
  std::variant<Sides<ColumnTable>, Cohort, Sides<GraphSet>> loaded_;
  MatchResult result_;
};

}  // namespace

std::unique_ptr<Command> make_match_command() { return std::make_unique<MatchCommand>(); }

}  // namespace mmdkit::matching
