#include "commands/command.hpp"
#include "base/error.hpp"
#include "commands/common/options.hpp"
#include "commands/drift/document.hpp"
#include "io/load/sides.hpp"

namespace mmdkit::drift {
namespace {

class DriftCommand final : public Command {
 public:
  [[nodiscard]] CommandHelp help() const override {
    return {
        {"drift A B [OPTION...]", "drift DATA --by COL [--groups A B] [OPTION...]"},
        "Finds which columns of a table have changed, and says how in plain terms. Columns pair by name, and "
        "may hold numbers, dates, categories, text and missing cells. It also tests whether they relate as "
        "before, and names those that were added, lost or changed type.",
        {{"This month's export against the last", "mmdkit drift may.csv june.csv --out changes"},
         {"Two parts of one file", "mmdkit drift visits.csv --by year --groups 2023 2024"},
         {"Stop a pipeline if anything changed", "mmdkit drift train.csv live.csv --fail-on-difference"}}};
  }

  void declare(OptionSet& options) override {
    options.section("Test");
    options.value("permutations", "N", options_.permutations,
                  "the most for one column (default: as many as settle its verdict); 0 skips the tests");
    options.value("alpha", "LEVEL", options_.alpha, "of all tests together");
    options.flag("fail-on-difference", fail_on_difference_,
                 "exit with status 6 on drift, or if a column was added, lost or changed type");
    options.section("Rows and columns");
    options.value("by", "COL", request_.by, "the column that divides one input in two");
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
    if (const Index count = std::ssize(request_.inputs); count != (request_.by.empty() ? 2 : 1)) {
      throw usage_error("drift takes two inputs, or one input with --by COL, but has {}{}",
                        count_of(count, "input"), request_.by.empty() ? "" : " and --by");
    }
    tables_ = load_tables(invocation.context, request_);
    return tables_.inputs;
  }

  [[nodiscard]] MemoryPlan plan(const Invocation& invocation) const override {
    return drift_memory(invocation.context, tables_.a, tables_.b, options_);
  }

  Document run(const Invocation& invocation) override {
    result_ = find_drift(invocation.context, tables_.a, tables_.b, options_);
    Document document = drift_document(result_, options_.alpha);
    if (fail_on_difference_ && result_.changed()) document.status = Status::difference_found;
    return document;
  }

 private:
  CohortRequest request_{.is_for_test = true};
  DriftOptions options_;
  bool fail_on_difference_ = false;
  Sides<ColumnTable> tables_;
  DriftResult result_;
};

}  // namespace

std::unique_ptr<Command> make_drift_command() { return std::make_unique<DriftCommand>(); }

}  // namespace mmdkit::drift
