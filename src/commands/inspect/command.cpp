#include <fmt/core.h>

#include "base/text.hpp"
#include "commands/command.hpp"
#include "commands/common/options.hpp"
#include "data/cohort/inspection/inspection.hpp"
#include "data/cohort/pool.hpp"
#include "data/sources/cell_format.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit {
namespace {

/// The options that change how files are read, where they are not at their defaults.
std::vector<std::string> read_arguments(const OptionSet& options) {
  ReadOptions plain;
  OptionSet defaults;
  declare_read_options(defaults, plain);
  std::vector<std::string> words;
  for (const Option& option : defaults.all()) {
    for (const std::string& text : options.at(option.name).texts()) {
      if (!text.empty() && option.texts() != std::vector{text})
        words.push_back(option_text(option.name) + (option.arity == Option::Arity::flag ? "" : "=" + text));
    }
  }
  return words;
}

std::vector<std::string> command_words(const Suggestion& run, const CohortRequest& request,
                                       const OptionSet& options) {
  std::vector<std::string> words{"mmdkit", run.command};
  words.insert(words.end(), request.inputs.begin(), request.inputs.begin() + run.inputs);
  if (run.command == "test" || run.command == "compare" || run.command == "drift") {
    for (const std::string& sheet : request.sheets) words.insert(words.end(), {option_text("sheet"), sheet});
    if (!request.ignore.empty())
      words.insert(words.end(), {option_text("ignore"), join(request.ignore, ",")});
  }
  words.insert(words.end(), run.arguments.begin(), run.arguments.end());
  std::ranges::move(read_arguments(options), std::back_inserter(words));
  return words;
}

std::string column_line(const ColumnSummary& column) {
  constexpr Index most_shown = 6;
  const Index count = column.level_count;
  std::vector<std::string> parts;
  for (Index i = 0; i < (count <= most_shown ? count : 3); ++i) {
    parts.push_back(
        fmt::format("{} {}", quoted_cell(column.levels[i].name), with_commas(column.levels[i].count)));
  }
  if (count > most_shown) parts.emplace_back("...");
  if (column.missing > 0) parts.push_back(with_commas(column.missing) + " missing");
  return fmt::format("{}{}: {}: {}", column.name,
                     column.is_feature ? " (a feature unless an option names it)" : "",
                     count_of(count, "level"), join(parts, ", "));
}

/// Lists what one input holds, as lines of a heading and a text.
Listing input_listing(const Inspection& input) {
  using Line = std::pair<std::string, std::string>;
  const Dataset& data = input.dataset;
  const auto names = [](const std::vector<std::string>& list) {
    return list.empty() ? "unnamed" : quoted_list(list, 3);
  };
  std::vector<std::string> format{data.format};
  format.insert(format.end(), data.notes.begin(), data.notes.end());
  std::vector<Line> lines{{"Format", join(format, "; ")}, {"Samples", names(data.samples)}};
  if (data.values->columns() > 0) lines.emplace_back("Features", names(data.features));
  if (input.smallest <= input.largest)
    lines.emplace_back("Values", fmt::format("from {:g} to {:g}", input.smallest, input.largest));
  lines.emplace_back("Missing", input.missing_cells == 0
                                    ? "none"
                                    : fmt::format("{}, in {} and {}", count_of(input.missing_cells, "cell"),
                                                  count_of(input.samples_with_missing, "sample"),
                                                  count_of(input.features_with_missing, "feature")));
  if (input.infinite_cells > 0) lines.emplace_back("Infinite", count_of(input.infinite_cells, "cell"));
  if (!input.other_matrices.empty())
    lines.emplace_back("Matrices",
                       fmt::format("also {}; read one as FILE:PATH", quoted_list(input.other_matrices, 30)));

  // A column with one level tells nothing about the samples, and GEO has dozens of them.
  const std::size_t metadata = lines.size();
  std::vector<std::string> constant;
  for (const ColumnSummary& column : input.columns) {
    if (column.levels.size() == 1 && column.missing == 0) {
      constant.push_back(column.name);
    } else {
      lines.emplace_back("", column_line(column));
    }
  }
  if (!constant.empty()) lines.emplace_back("", "the same for all samples: " + quoted_list(constant, 40));
  if (input.columns.empty()) lines.emplace_back("", "none");
  lines[metadata].first = "Metadata";

  TableOf<Line> table("", std::move(lines));
  table.add("", "", Kind::name, &Line::first);
  table.add("", "", Kind::name, &Line::second);
  return {
      fmt::format("{}: {} x {}, samples in {}", data.name, count_of(data.values->rows(), "sample"),
                  count_of(data.values->columns(), "feature"), data.samples_in_columns ? "columns" : "rows"),
      table, table.rows()};
}

Record column_record(const ColumnSummary& column) {
  constexpr Index most_listed = 1000;
  Value::List levels;
  for (const Level& level : first_of(column.levels, most_listed)) {
    levels.emplace_back(Record{{"name", level.name}, {"count", level.count}});
  }
  return {{"name", column.name},
          {"is_feature", column.is_feature},
          {"missing", column.missing},
          {"level_count", column.level_count},
          {"levels", levels}};
}

Record record_of(const Inspection& input) {
  const Dataset& data = input.dataset;
  Value::List columns;
  for (const ColumnSummary& column : input.columns) columns.emplace_back(column_record(column));
  Record record = input_record(data, data.values->rows(), data.values->columns());
  record.set_all({{"missing_cells", input.missing_cells},
                  {"infinite_cells", input.infinite_cells},
                  {"minimum", input.smallest},
                  {"maximum", input.largest},
                  {"metadata", columns},
                  {"other_matrices", input.other_matrices},
                  {"sample_names", data.samples},
                  {"feature_names", data.features}});
  return record;
}

class InspectCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        .usage = {"inspect FILE... [options]"},
        .description =
            "Shows what each file holds: its shape and orientation, the metadata columns with their levels, "
            "missing cells and the range of the values. Says what a test would choose, and ends with a "
            "command line that fits the files.",
        .examples = {{"Which column holds the groups?", "mmdkit inspect cohort.csv"},
                     {"Can two cohorts be compared as they are?", "mmdkit inspect a.gct b.h5ad"},
                     {"Does the sheet fit the matrix?", "mmdkit inspect counts.tsv --sheet samples.csv"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Metadata");
    declare_metadata_options(options, request_);
    declare_read_options(options, request_.read);
  }

  Value load(const Invocation& invocation) override {
    request_ = invocation.completed(request_);
    found_ = inspect_files(invocation.context, request_);
    Value::List records;
    for (const Inspection& input : found_.inputs) records.emplace_back(record_of(input));
    return records;
  }

  Document run(const Invocation& invocation) override {
    Document document;
    for (const Inspection& input : found_.inputs) document.listings.push_back(input_listing(input));
    const std::optional<Index> shared = shared_features(found_.inputs);
    if (shared) document.settings.add("The inputs share {} by name.", count_of(*shared, "feature"));

    const Suggestion& suggestion = found_.suggestion;
    std::vector<std::string> words = command_words(suggestion, request_, invocation.options);
    std::ranges::transform(words, words.begin(), shell_word);
    document.settings.add("{}:\n  {}", suggestion.purpose, join(words, " "));
    document.fields = {{"shared_features", shared}, {"suggested_command", join(words, " ")}};
    return document;
  }

 private:
  CohortRequest request_;
  Inspected found_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace mmdkit
