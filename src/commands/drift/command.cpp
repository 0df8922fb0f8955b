#include "commands/command.hpp"
#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/drift/document.hpp"
#include "data/columns/dates.hpp"
#include "io/load/sides.hpp"

namespace mmdkit::drift {
namespace {

/// Sorts batches whose names are all numbers or dates. Others stay in the order of their first rows.
void put_in_order_of_time(std::span<ColumnTable> batches) {
  const auto number = [](const ColumnTable& batch) { return CellFormat().number(batch.name); };
  const auto day_first = [](const ColumnTable& batch) { return read_date(batch.name).day_first; };
  const auto month_first = [](const ColumnTable& batch) { return read_date(batch.name).month_first; };
  for (const auto time : {+number, +day_first, +month_first}) {
    if (!std::ranges::all_of(batches, [&](const ColumnTable& batch) { return time(batch).has_value(); }))
      continue;
    std::ranges::stable_sort(batches, {}, time);
    return;
  }
}

class DriftCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"drift A B [B...] [OPTION...]", "drift DATA --by COL [--groups A B | --against LEVEL] [OPTION...]"},
        "Finds which columns of a table have changed, and says how in plain terms. Columns pair by name, and "
        "may hold numbers, dates, categories, text and missing cells. It also tests whether they relate as "
        "before, and names those that were added, lost or changed type. Several batches against one "
        "reference give a time line.",
        {{"This month's export against the last", "mmdkit drift may.csv june.csv --out changes"},
         {"Two parts of one file", "mmdkit drift visits.csv --by year --groups 2023 2024"},
         {"Every month against January, and within each region",
          "mmdkit drift sales.csv --by month --against 2024-01 --each region"},
         {"Stop a pipeline if anything changed", "mmdkit drift train.csv live.csv --fail-on-difference"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Test");
    options.value("permutations", "N", options_.permutations,
                  "the most for one column (default: as many as settle its verdict); 0 skips the tests");
    options.value("alpha", "LEVEL", options_.alpha, "of all tests together");
    options.value("min-size", "SIZE", options_.min_size,
                  "a smaller change is negligible, unless it brings new extremes, levels or gaps");
    options.value("each", "COL", options_.each, "also compare within each level of this column");
    options.flag("fail-on-difference", fail_on_difference_,
                 "exit with status 6 on drift, or if a column was added, lost or changed type");
    options.section("Rows and columns");
    options.value("by", "COL", request_.by, "the column that divides one input");
    options.value("against", "LEVEL", against_,
                  "the reference, with which each other level of that column is compared");
    options.repeated("groups", "A B", request_.groups, "the levels of that column to use, A first").arity =
        Option::Arity::several;
    options.repeated("where", "COL=VALUE", request_.where, "keep only such rows; may be repeated");
    declare_metadata_options(options, request_);
    options.at("ignore").help = "columns to leave out";
    options.value("features", "FILE", request_.features_file, "keep only the columns that this file lists")
        .takes_data = true;
    declare_types(options, request_);
    options.value("subject", "COL", request_.subject,
                  "whose each row is, or none; one row of each is compared");
    declare_read_options(options, request_.read);
    options.at("id").help = "the column of ids, which then takes no part";
  }

  Value load(const Invocation& invocation) override {
    request_ = invocation.completed(request_);
    options_.seed = invocation.seed;
    validate(options_);
    if (const Index count = std::ssize(request_.inputs); request_.by.empty() ? count < 2 : count != 1) {
      throw usage_error("drift takes two inputs or more, or one input with --by COL, but has {}{}",
                        count_of(count, "input"), request_.by.empty() ? "" : " and --by");
    }
    if (request_.by.empty() && !against_.empty())
      throw usage_error("--against names a level of --by; of several inputs, the first is the reference");
    if (!against_.empty()) request_.controls = {against_};
    if (!against_.empty() || request_.by.empty() || request_.groups.size() > 2)
      request_.grouping = CohortRequest::Grouping::several;
    loaded_ = load_group_tables(invocation.context, request_, {.strays = true, .from_sheets = options_.each});
    std::vector<ColumnTable>& tables = loaded_.tables;
    if (!against_.empty()) std::rotate(tables.begin(), tables.end() - 1, tables.end());
    if (!against_.empty() && request_.groups.empty()) put_in_order_of_time(std::span(tables).subspan(1));
    return loaded_.inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return drift_memory(invocation.context, loaded_.tables.front(), batches(), options_);
  }

  Document run(const Invocation& invocation) override {
    results_ = find_drift(invocation.context, loaded_.tables.front(), batches(), options_);
    Document document = drift_document(results_, options_);
    if (fail_on_difference_ && std::ranges::any_of(results_, &DriftResult::changed))
      document.status = Status::difference_found;
    return document;
  }

 private:
  [[nodiscard]] std::span<const ColumnTable> batches() const { return std::span(loaded_.tables).subspan(1); }

  CohortRequest request_{.is_for_test = true};
  DriftOptions options_;
  bool fail_on_difference_ = false;
  std::string against_;
  GroupTables loaded_;
  std::vector<DriftResult> results_;
};

}  // namespace

std::unique_ptr<Command> make_drift_command() { return std::make_unique<DriftCommand>(); }

}  // namespace mmdkit::drift
