#include <gmock/gmock.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "render/chart/clustering.hpp"
#include "render/chart/plot.hpp"
#include "render/text_formats.hpp"

namespace mmdkit::html {
namespace {

std::string to_tsv(const Table& table) {
  std::string text;
  write_tsv(as_data_table(table), [&](std::string_view piece) { text += piece; });
  return text;
}

using testing::ElementsAre;
using testing::Not;

std::vector<std::string> tick_texts(const Axis& axis, Extent data, Index count) {
  std::vector<std::string> texts;
  for (const Tick& tick : Scale(axis, data).ticks(count)) texts.push_back(tick.text);
  return texts;
}

TEST(Json, GivesBackTheBitsOfEveryFiniteNumber) {
  Stream random(1, "numbers");
  for (int i = 0; i < 1000; ++i) {
    const auto number = std::bit_cast<double>(random.bits());
    const Value read = from_json(to_json(number));
    if (std::isfinite(number)) {
      EXPECT_EQ(read.as<double>(), number);
    } else {
      EXPECT_TRUE(read.is_null());
    }
  }
}

TEST(Json, KeepsTheOrderOfKeysAndTheirTypes) {
  EXPECT_EQ(to_json(Record{{"z", 1}, {"a", 1.0}, {"m", Value()}}),
            "{\n  \"z\": 1,\n  \"a\": 1.0,\n  \"m\": null\n}");
  EXPECT_TRUE(from_json("{\"cut\": ").is_null());
}

TEST(Tsv, KeepsTextFromBecomingAFormulaOrTwoCells) {
  Table table{"t", {"name", "=value"}};
  EXPECT_EQ(to_tsv(table), "name\t'=value\n");
  table.add_row({"@A1", -0.1});
  table.add_row({"-1", not_a_number});
  table.add_row({"a\t\"b\"", true});
  EXPECT_EQ(to_tsv(table), "name\t'=value\n'@A1\t-0.1\n-1\tNA\n\"a\t\"\"b\"\"\"\ttrue\n");
  EXPECT_EQ(table.records().as<Value::List>()[1]["name"].as<std::string>(), "-1");
}

TEST(Draft, IsWrittenInPiecesAsItsCompletedReportWouldBe) {
  Draft draft(Report{.fields = {{"before", 1}, {"squares", Value()}, {"after", "\"x\""}}});
  DataTable& squares = draft.long_tables.emplace_back("squares", 20'000);
  squares.add("root", [](Index i) { return i; });
  squares.add("square", [](Index i) { return i * i; });
  draft.set_list("squares", draft.long_tables.front().records());
  std::string json;
  write_json(draft, [&](std::string_view piece) {
    EXPECT_LT(piece.size(), 2 * text_piece_bytes);
    json += piece;
  });
  EXPECT_GT(json.size(), 4 * text_piece_bytes);
  EXPECT_EQ(from_json(json)["squares"].as<Value::List>().back()["square"].as<Index>(), 19'999 * 19'999);

  draft.complete();
  EXPECT_EQ(draft.json() + '\n', json);
  ASSERT_EQ(draft.tables.size(), 1);
  EXPECT_EQ(draft.tables.front().columns[1][3].as<Index>(), 9);
}

TEST(ShellWord, QuotesAllThatAShellWouldExpand) {
  EXPECT_EQ(shell_word("--where=Dose=5%"), "--where=Dose=5%");
  EXPECT_EQ(shell_word(""), "''");
  EXPECT_EQ(shell_word("=ls"), "'=ls'");
  EXPECT_EQ(shell_word("it's $(x)"), R"('it'\''s $(x)')");
}

TEST(Shortened, CutsTheMiddleBetweenCharacters) {
  EXPECT_EQ(shortened("細胞細胞細胞細胞細胞甲", 6.0), "細胞細…胞甲");
  EXPECT_EQ(shortened("short", 6.0), "short");
}

TEST(Scale, PutsTicksAtRoundValues) {
  EXPECT_THAT(tick_texts({}, {0.13, 0.58}, 5), ElementsAre("0.2", "0.3", "0.4", "0.5"));
  EXPECT_THAT(tick_texts({"", AxisKind::counts}, {0.0, 2.0}, 10), ElementsAre("0", "1", "2"));
  EXPECT_THAT(tick_texts({"", AxisKind::log}, {0.01, 10.0}, 4), ElementsAre("0.01", "0.1", "1", "10"));
  EXPECT_THAT(tick_texts({"", AxisKind::dates}, {59.0, 60.0}, 5), ElementsAre("1970-03-01", "1970-03-02"));
}

TEST(Plot, DrawsDegenerateValuesWithFiniteCoordinates) {
  for (const double value : {0.0, 1e-320, -1e308, HUGE_VAL, not_a_number}) {
    for (const AxisKind kind : {AxisKind::linear, AxisKind::log}) {
      const Plot plot{.x = {"x", kind},
                      .series = {{"", Shape::joined_dots, Ink::blue, {{value, value}, {value, 1.0}}}}};
      EXPECT_THAT(draw(plot).svg().source(), Not(testing::ContainsRegex("nan|inf"))) << value;
    }
  }
}

TEST(Histogram, CountsValuesBeyondItsRangeInTheEndBins) {
  const std::vector<Point> bins =
      histogram(std::array{-5.0, 0.5, 1.0, 1.5, 9.0, not_a_number}, {0.0, 2.0}, 2);
  EXPECT_THAT(bins, ElementsAre(testing::Field(&Point::y, 2.0), testing::Field(&Point::y, 3.0),
                                testing::Field(&Point::x, 2.0)));
}

TEST(Clustering, JoinsByTheMeanDistance) {
  const std::array places{0.0, 10.0, 1.0, 13.0};
  Matrix distances(4, 4);
  for (Index k = 0; k < 16; ++k) distances.values()[k] = std::abs(places[k / 4] - places[k % 4]);
  const Dendrogram tree = cluster(distances.view());
  EXPECT_THAT(tree.order, ElementsAre(0, 2, 1, 3));
  EXPECT_DOUBLE_EQ(tree.merges.back().height, (10 + 13 + 9 + 12) / 4.0);
}

}  // namespace
}  // namespace mmdkit::html
