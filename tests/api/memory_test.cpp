// Data in memory against the same numbers in CSV files, through the door.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <future>
#include <mmdkit/run.hpp>

#include "base/random.hpp"
#include "io/in_memory.hpp"

namespace mmdkit {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = DataColumn::Numbers;
using Texts = DataColumn::Texts;
using Categories = DataColumn::Categories;
using Dates = DataColumn::Dates;
using Settings = std::vector<Setting>;

/// One matrix in every layout. Its values are eighths, which a float holds exactly, and a third are 0.
struct Layouts {
  static constexpr Index rows = 14;
  static constexpr Index columns = 11;

  explicit Layouts(std::uint64_t seed) {
    Stream random(seed, "layouts");
    for (Index k = 0; k < rows * columns; ++k)
      by_row.push_back(random.below(3) == 0 ? 0 : random.below(80) / 8.0 + seed);
    backwards.assign(by_row.rbegin(), by_row.rend());
    for (Index i = 0; i < rows; ++i) {
      // Out of order, and each value in two halves.
      for (Index j = 2 * columns - 1; j >= 0; --j) {
        if (at(i, j % columns) == 0) continue;
        csr_indices.push_back(j % columns);
        csr_values.push_back(at(i, j % columns) / 2);
      }
      csr_starts.push_back(csr_indices.size());
    }
    for (Index j = 0; j < columns; ++j) {
      names.push_back(fmt::format("f{}", j));
      for (Index i = 0; i < rows; ++i) {
        by_column.push_back(at(i, j));
        if (at(i, j) == 0) continue;
        csc_indices.push_back(i);
        csc_values.push_back(at(i, j));
      }
      csc_starts.push_back(csc_indices.size());
      table.columns.push_back({names[j], Numbers(by_column.end() - rows, by_column.end())});
    }
  }

  [[nodiscard]] double at(Index i, Index j) const { return by_row[i * columns + j]; }

  [[nodiscard]] std::vector<Data> all() const {
    using enum SparseMatrix::Layout;
    return {
        {.matrix = DenseMatrix{by_row.data(), rows, columns}, .features = names},
        {.matrix = DenseMatrix{by_column.data(), rows, columns, 1, rows}, .features = names},
        {.matrix = DenseMatrix{&backwards.back(), rows, columns, -columns, -1}, .features = names},
        {.matrix = SparseMatrix{csr, rows, columns, csr_starts.data(), csr_indices.data(), csr_values.data()},
         .features = names},
        {.matrix = SparseMatrix{csc, rows, columns, csc_starts.data(), csc_indices.data(), csc_values.data()},
         .features = names},
        table};
  }

  [[nodiscard]] std::string csv() const {
    std::string text = fmt::format("{}\n", fmt::join(names, ","));
    for (Index i = 0; i < rows; ++i)
      text += fmt::format("{}\n", fmt::join(std::span(by_row).subspan(i * columns, columns), ","));
    return text;
  }

  Texts names;
  Numbers by_row, backwards, csr_values;
  std::vector<float> by_column, csc_values;
  std::vector<std::int32_t> csr_starts{0}, csr_indices;
  std::vector<std::int64_t> csc_starts{0}, csc_indices;
  Data table;
};

Record without(const Record& record, std::initializer_list<std::string_view> keys) {
  Record rest;
  for (const auto& [key, value] : record.entries()) {
    if (std::ranges::count(keys, key) == 0) rest.set(key, value);
  }
  return rest;
}

/// All numbers of a report to the last bit, and its checksums, without what says where the inputs were.
std::string findings(const Report& report) {
  Report kept{.fields = without(report.fields, {"run", "options", "suggested_command"})};
  Value::List inputs;
  for (const Value& input : report["inputs"].as<Value::List>())
    inputs.emplace_back(without(input.as<Record>(), {"name", "format", "notes"}));
  kept.fields.set("inputs", inputs);
  for (const Table& table : report.tables) kept.fields.set("table " + table.name, table.records());
  for (const NamedArray& array : report.arrays) kept.fields.set("array " + array.name, array.values);
  return kept.json();
}

/// Works in an empty folder, so that files and data can go by the same short names.
class InMemory : public testing::Test {
 protected:
  InMemory() {
    fs::create_directory(folder_);
    fs::current_path(folder_);
  }
  ~InMemory() override {
    fs::current_path(home_);
    fs::remove_all(folder_);
  }

  /// The report on files that are gone afterwards. `inputs` names those that are no options.
  static Report from_files(std::string_view command, const Settings& options,
                           const std::vector<Input>& inputs,
                           const std::vector<std::pair<std::string, std::string>>& files) {
    for (const auto& [name, text] : files) std::ofstream(name) << text;
    Report report = run(command, options, inputs);
    for (const auto& file : files) fs::remove(file.first);
    return report;
  }

  static std::string refusal(const Data& data, std::string_view command = "test",
                             const Settings& options = {}) {
    try {
      (void)run(command, options, {{"x", data}, {"x", data}});
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::bad_input) << error.what();
      return error.what();
    }
    return "accepted";
  }

  const Layouts x{0};
  const Layouts y{1};

 private:
  fs::path home_ = fs::current_path();
  fs::path folder_ = fs::temp_directory_path() / fmt::format("mmdkit-memory-test-{}", getpid());
};

TEST_F(InMemory, EveryLayoutGivesEveryCommandTheBitsOfAFile) {
  const std::vector<std::pair<std::string, Settings>> commands{
      {"test", {}},
      {"test", {{"transform", "log1p,zscore"}, {"top-variance", 5}, {"na", "1.5"}, {"missing", "mean"}}},
      {"sweep", {{"permutations", 19}}},
      {"compare", {}},
      {"explain", {{"permutations", 19}}},
      {"study", {{"size", 5}, {"repeats", 3}, {"permutations", 19}}},
      {"fit", {{"column", "f3"}, {"permutations", 0}}},
      {"kmm", {}},
      {"match", {{"permutations", 19}}},
      {"drift", {{"permutations", 19}}},
      {"inspect", {}}};
  const std::vector<Data> xs = x.all();
  const std::vector<Data> ys = y.all();
  for (const auto& [command, options] : commands) {
    const std::size_t count = command == "fit" ? 1 : 2;
    const auto first = [&](const std::vector<Input>& inputs) {
      return std::vector(inputs.begin(), inputs.begin() + count);
    };
    const std::string expected =
        findings(from_files(command, options, first({"x", "y"}), {{"x", x.csv()}, {"y", y.csv()}}));
    for (std::size_t k = 0; k < xs.size(); ++k) {
      EXPECT_EQ(findings(run(command, options, first({{"x", xs[k]}, {"y", ys[(k + 1) % ys.size()]}}))),
                expected)
          << command << ", layout " << k;
    }
  }
}

TEST_F(InMemory, EveryLayoutIsConverted) {
  const std::string expected = findings(from_files("test", {}, {"x", "y"}, {{"x", x.csv()}, {"y", y.csv()}}));
  for (const Data& data : x.all()) {
    fs::remove("x");
    EXPECT_EQ(run("convert", {}, {{"data", data}, "x"})["samples"].number(), Layouts::rows);
    EXPECT_EQ(findings(run("test", {}, {"x", {"y", y.table}})), expected);
  }
}

TEST_F(InMemory, EveryLayoutIsReadFromSeveralThreadsAtOnce) {
  for (const Data& data : x.all()) {
    const SourcePointer source = read_in_memory({}, "x", {.in_memory = {{"x", &data}}}).values;
    const auto count_wrong = [&](std::uint64_t seed) {
      Stream random(seed, "reads");
      Index wrong = 0;
      for (int trial = 0; trial < 300; ++trial) {
        const std::vector<Index> rows{random.below(Layouts::rows), random.below(Layouts::rows)};
        const Range columns{random.below(Layouts::columns), Layouts::columns};
        Matrix out(2, columns.size());
        source->read(rows, columns, out.view());
        for (Index k = 0; k < 2 * columns.size(); ++k)
          wrong += out(k % 2, k / 2) != x.at(rows[k % 2], columns.begin + k / 2);
      }
      return wrong;
    };
    std::future<Index> other = std::async(std::launch::async, count_wrong, 1);
    EXPECT_EQ(count_wrong(2) + other.get(), 0);
  }
}

/// R's NA, whose bits are not those of the NaN that a file's empty cell becomes.
const double r_missing = std::bit_cast<double>(0x7ff80000000007a2);

const char* const patients_csv =
    "name,arm,age,site,visit,dose\n"
    "p1,drug,31,1,2021-03-04,0.5\n"
    "p2,none,45,1,2021-03-04,1.5\n"
    "p3,drug,,2,2021-03-05T06:00:00,2\n"
    "p4,none,52,2,2021-03-04,4\n"
    "p5,drug,38,2,2021-03-04,3.5\n"
    "p6,none,61,1,2021-03-04,1\n"
    "p7,,47,1,,6\n"
    "p8,drug,29,1,2021-03-04,2.5\n"
    "p9,none,58,2,2021-03-04,7\n";

/// 2021-03-04 is 51 years of 365 days, 13 leap days and 62 days after the start of 1970.
constexpr double march_4 = 51 * 365 + 13 + 62;

Data patients() {
  return {.columns = {{"name", Texts{"p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9"}},
                      {"arm", Categories{{"unused", "none", "drug"}, {2, 1, 2, 1, 2, 1, -1, 2, 1}}},
                      {"age", Numbers{31, 45, r_missing, 52, 38, 61, 47, 29, 58}},
                      {"site", Numbers{1, 1, 2, 2, 2, 1, 1, 1, 2}},
                      {"visit", Dates{{march_4, march_4, march_4 + 1.25, march_4, march_4, march_4, r_missing,
                                       march_4, march_4}}},
                      {"dose", Numbers{0.5, 1.5, 2, 4, 3.5, 1, 6, 2.5, 7}}}};
}

TEST_F(InMemory, OptionsGiveTypedColumnsTheirRoles) {
  const Data table = patients();
  const std::vector<std::pair<std::string, Settings>> commands{
      {"test", {{"by", "Arm"}, {"strata", "SITE"}, {"where", "visit=2021-03-04"}}},
      {"test",
       {{"by", "site"}, {"groups", Texts{"2", "1"}}, {"subject", "name"}, {"ignore", "age,visit,arm"}}},
      {"test", {{"by", "site"}, {"categorical", "all"}, {"missing", "mean"}}},
      {"test", {{"by", "arm"}, {"categorical", "site"}, {"missing", "drop-samples"}}},
      {"kmm", {{"by", "site"}, {"groups", Texts{"2", "1"}}, {"label", "dose"}, {"missing", "mean"}}},
      {"inspect", {{"ignore", "site"}}}};
  for (auto [command, options] : commands) {
    options.emplace_back("id", "name");
    EXPECT_EQ(findings(run(command, options, {{"x", table}})),
              findings(from_files(command, options, {"x"}, {{"x", patients_csv}})))
        << command;
  }
}

TEST_F(InMemory, AMatrixHasItsMetadataBesideItOrAmongItsFeatures) {
  const Data table = patients();
  const Numbers values{1, 0.5, 1, 1.5, 2, 2, 2, 4, 2, 3.5, 1, 1, 1, 6, 1, 2.5, 2, 7};
  const Data matrix{DenseMatrix{values.data(), 9, 2},
                    {table.columns[1]},
                    std::get<Texts>(table.columns[0].values),
                    {"site", "dose"}};
  const Settings design{{"by", "arm"}, {"where", "site=1"}};
  Settings of_file = design;
  of_file.emplace_back("ignore", "age,visit");
  const Report expected = from_files("test", of_file, {"x"}, {{"x", patients_csv}});
  EXPECT_EQ(findings(run("test", design, {{"x", matrix}})), findings(expected));
}

TEST_F(InMemory, SheetsPointsAndListsOfFeaturesStandForTheirFiles) {
  Data named = x.all().front();
  Data sheet{.columns = {{"group", Numbers()}, {"twin", Texts()}}};
  std::string sheet_csv = "id,group\n";
  std::string named_csv = fmt::format("id,{}\n", fmt::join(x.names, ","));
  for (Index i = 0; i < Layouts::rows; ++i) {
    named.samples.push_back(fmt::format("s{}", i));
    named_csv += fmt::format(
        "s{},{}\n", i, fmt::join(std::span(x.by_row).subspan(i * Layouts::columns, Layouts::columns), ","));
    // The sheet is in another order and lacks a sample, and a column of it holds all the ids.
    sheet.samples.push_back(fmt::format("s{}", Layouts::rows - i));
    std::get<Numbers>(sheet.columns[0].values).push_back(i < 6 ? 1 : 2);
    std::get<Texts>(sheet.columns[1].values).push_back(named.samples.back());
    sheet_csv += fmt::format("{},{}\n", sheet.samples.back(), i < 6 ? 1 : 2);
  }
  const Data list{.features = {"f9", "f2", "f4"}};
  const Data points = y.all()[4];
  const Report report =
      run("explain", {{"by", "group"}, {"sheet", sheet}, {"features", list}, {"at", points}}, {{"x", named}});
  const Report expected = from_files(
      "explain", {{"by", "group"}, {"sheet", "sheet"}, {"features", "features"}, {"at", "at"}}, {"x"},
      {{"x", named_csv}, {"sheet", sheet_csv}, {"features", "f9\nf2\nf4\n"}, {"at", y.csv()}});
  EXPECT_EQ(findings(report), findings(expected));
  EXPECT_EQ(report["inputs"].as<Value::List>()[0]["samples_used"].number(), Layouts::rows - 1);
}

TEST_F(InMemory, MatchTypesATableAsItsFile) {
  const Data table = patients();
  for (const Settings& options :
       {Settings{}, Settings{{"id", "name"}, {"where", "site=1"}, {"na", "2.5"}},
        Settings{{"categorical", "site"}, {"type", Texts{"arm=text", "visit=date", "age=number"}}}}) {
    EXPECT_EQ(findings(run("match", options, {{"a", table}, {"b", table}})),
              findings(from_files("match", options, {"a", "b"}, {{"a", patients_csv}, {"b", patients_csv}})));
  }
}

TEST_F(InMemory, DriftTakesATableAsItsFile) {
  const Data table = patients();
  EXPECT_EQ(findings(run("drift", {}, {{"a", table}, {"b", table}})),
            findings(from_files("drift", {}, {"a", "b"}, {{"a", patients_csv}, {"b", patients_csv}})));
  const Settings by_site{{"by", "site"}};
  EXPECT_EQ(findings(run("drift", by_site, {{"a", table}})),
            findings(from_files("drift", by_site, {"a"}, {{"a", patients_csv}})));
}

TEST_F(InMemory, MatchReadsOnlyDatesAndAmountsInTextAndLooksForNoFolder) {
  const Data table{.columns = {{"digits", Texts{"1", "2", "3"}},
                               {"serial", Numbers{20210304, 20210305, 20210306}},
                               {"spelled", Texts{"2021-03-04", "2021-03-04", "2021-03-05"}},
                               {"kind", Categories{{"a", "b", "c"}, {0, 1, 2}}}}};
  fs::create_directory("a");
  const Report report = run("match", {}, {{"a", table}, {"b", table}});
  Texts types;
  for (const Value& match : report["matches"].as<Value::List>())
    types.push_back(match["type"].as<std::string>());
  EXPECT_THAT(types, ElementsAre("text", "number", "date", "category"));
}

TEST_F(InMemory, RowsAreSamplesWhateverTheNamesSuggestUnlessTheCallerTurnsThem) {
  const Data sheet{.columns = {{"group", Numbers(Layouts::columns, 1.0)}}, .samples = x.names};
  for (const Data& data : x.all()) {
    EXPECT_THAT(refusal(data, "inspect", {{"sheet", sheet}}), HasSubstr("give one label for each sample"));
    const Report turned = run("convert", {{"samples-in", "columns"}, {"sheet", sheet}, {"force", true}},
                              {{"x", data}, "turned.h5"});
    EXPECT_EQ(turned["samples"].number(), Layouts::columns);
    EXPECT_EQ(turned["features"].number(), Layouts::rows);
  }
}

TEST_F(InMemory, DatesAreSpelledInIso8601) {
  const Dates dates{{0, -0.5, march_4 + 0.25 / 86400, -719'528, 2'932'896, NAN}};
  EXPECT_THAT(cells_of({"day", dates}).spellings(),
              ElementsAre("1970-01-01", "1969-12-31T12:00:00", "2021-03-04T00:00:00.250", "0000-01-01",
                          "9999-12-31", ""));
}

TEST_F(InMemory, MalformedDataAreInputErrors) {
  using Indices = std::vector<std::int32_t>;
  const Numbers values{1, 2, 3, 4};
  const Indices sound{0, 1, 2};
  const Indices falling{0, 1'000'000, 2};
  const Indices late{1, 1, 2};
  const Indices beyond{0, 2};
  const Indices negative{0, -1};
  const DenseMatrix square{values.data(), 2, 2};
  std::vector<std::pair<Data, std::string>> cases{
      {{}, "x is 0 x 0"},
      {{DenseMatrix{values.data(), -2, 2}}, "x is -2 x 2"},
      {{DenseMatrix{values.data(), Index{1} << 62, Index{1} << 62}}, "the limits are"},
      {{DenseMatrix{{}, 2, 2}}, "x.values is a null pointer"},
      {{.matrix = square, .samples = {"a"}}, "x.samples has 1 name for 2 rows"},
      {{.matrix = square, .features = {"a", "b", "c"}}, "x.features has 3 names for 2 columns"},
      {{square, {{"a", Texts{"u"}}}}, "column \"a\" has 1 value for 2 rows"},
      {{.columns = {{"a", values}, {"b", Numbers{1}}}}, "column \"b\" has 1 value for 4 rows"},
      {{square, {{"a", Categories{{"u"}, {0, 1}}}}}, "has the code 1, but 1 level"},
      {{square, {{"a", Categories{{"u"}, {0, -2}}}}}, "has the code -2"},
      {{square, {{"a", Texts{"u", "caf\xe9"}}}}, "0xE9 is not valid UTF-8"},
      {{.matrix = square, .samples = {"\xe8", "\xe9"}}, "0xE8 is not valid UTF-8"},
      {{square, {{"a", Dates{{0, 1.6e9}}}}}, "give days since 1970"},
      {{.columns = {{"a", Numbers{1, INFINITY}}}}, "finite"}};
  for (const auto layout : {SparseMatrix::Layout::csr, SparseMatrix::Layout::csc}) {
    const auto sparse = [&](IndexPointer starts, IndexPointer indices, ValuePointer entries) {
      return Data{SparseMatrix{layout, 2, 2, starts, indices, entries}};
    };
    cases.insert(cases.end(),
                 {{sparse({}, sound.data(), values.data()), "x.starts is a null pointer"},
                  {sparse(sound.data(), {}, values.data()), "x.indices is a null pointer"},
                  {sparse(sound.data(), sound.data(), {}), "x.values is a null pointer"},
                  {sparse(falling.data(), sound.data(), values.data()), "does not ascend from 0"},
                  {sparse(late.data(), sound.data(), values.data()), "does not ascend from 0"},
                  {sparse(sound.data(), beyond.data(), values.data()), "the index 2, outside 0 to 1"},
                  {sparse(sound.data(), negative.data(), values.data()), "the index -1"}});
  }
  for (const auto& [data, message] : cases) {
    for (const char* command : {"test", "match"}) EXPECT_THAT(refusal(data, command), HasSubstr(message));
  }
  EXPECT_THAT(refusal({square}, "test", {{"sheet", Data{square}}}),
              HasSubstr("give it columns, and no matrix"));
  EXPECT_THAT(refusal({square}, "test", {{"features", Data()}}), HasSubstr("lists no names"));
}

}  // namespace
}  // namespace mmdkit
