#include "data/columns/cell_column.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace mmdkit {
namespace {

using testing::ElementsAre;

CellColumn numbers_of(Range rows, const std::function<double(Index)>& value) {
  const auto numbers = std::make_shared<std::vector<double>>();
  for (const Index row : indices(rows)) numbers->push_back(value(row));
  return {"x", numbers};
}

TEST(CellColumn, TakingRowsKeepsTheTypeAndMarksTheMissing) {
  const CellColumn texts("site", std::vector<std::string>{"north", "", "south"});
  EXPECT_THAT(texts.take({2, -1, 0, 2}).take({3, 1, 2}).spellings(), ElementsAre("south", "", "north"));
  EXPECT_EQ(texts.take({}).size(), 0);

  const CellColumn thirds = numbers_of({0, 3}, [](Index row) { return row / 3.0; }).take({1, -1});
  EXPECT_EQ(thirds.type, CellType::numbers);
  EXPECT_EQ(thirds.number(0), 1 / 3.0);
  EXPECT_TRUE(std::isnan(thirds.number(1)));
}

TEST(CellColumn, ALongColumnIsCodedOnlyIfItsCellsRecur) {
  constexpr Index rows = few_rows + 1000;
  for (const Index period : {Index{7}, rows}) {
    const auto value = [&](Index row) { return static_cast<double>(row % period); };
    const CellColumn numbers =
        CellColumn::from_parts(rows, [&](Range part) { return numbers_of(part, value); });
    const CellColumn texts = CellColumn::from_parts(
        rows, [&](Range part) { return CellColumn("x", numbers_of(part, value).spellings()); });
    EXPECT_EQ(numbers.entries(), period);
    EXPECT_EQ(texts.entries(), period);
    ASSERT_EQ(numbers.size(), rows);
    for (Index row = 0; row < rows; row += 101) {
      EXPECT_EQ(numbers.number(row), value(row));
      EXPECT_EQ(texts[row], std::to_string(row % period));
    }
  }
}

TEST(CellColumn, PartsOfDifferentTypesAreReadWhole) {
  constexpr Index rows = few_rows + 1;
  const CellColumn column = CellColumn::from_parts(rows, [](Range part) {
    if (part.end < rows) return numbers_of(part, [](Index) { return 1.0; });
    std::vector<std::string> cells(part.size(), "1");
    cells.back() = "9007199254740993";
    return CellColumn("x", cells);
  });
  EXPECT_EQ(column.spelling(0), "1");
  EXPECT_EQ(column.spelling(rows - 1), "9007199254740993");
}

}  // namespace
}  // namespace mmdkit
