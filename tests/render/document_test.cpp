#include "render/document.hpp"

#include <gmock/gmock.h>

#include "render/chart/plot.hpp"
#include "render/text_formats.hpp"

namespace mmdkit {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Gene {
  std::string name;
  double p_value = 0.0;
  std::optional<double> share;
  Index rows = 0;
  bool reject = false;
  std::string doubt;
};

/// The columns are declared in another order than that of their kinds.
DataTable genes_table() {
  TableOf<Gene> table("genes", std::vector<Gene>{{"STAT1", 0.00123456, 0.0416, 12'600, true, "two probes"},
                                                 {"MX", 0.5, {}, 7, false, ""},
                                                 {"last", 1.0, 0.5, 1, false, ""}});
  table.add("p_value", "p", Kind::p_value, &Gene::p_value);
  table.add("name", "gene", Kind::name, &Gene::name);
  table.add("reject", "differs", Kind::mark, &Gene::reject);
  table.add("share", "MMD²", Kind::share, &Gene::share);
  table.add("rows", "rows", Kind::count, &Gene::rows).not_in = NotIn::summary;
  table.add("twice", [](const Gene& gene) { return 2 * gene.rows; }).not_in = NotIn::tsv;
  table.add("", "", Kind::remark, &Gene::doubt);
  return table;
}

Document genes_document() {
  Document document;
  document.subject = "A against B";
  document.finding = {"They differ.", "By much."};
  document.numbers = {{"MMD²", "0.07", "unbiased"}, {"p-value", "0.001"}, {"Rows", "20", "", NotIn::summary}};
  document.notes = {"", "Take care."};
  document.listings.push_back({"The genes", genes_table(), 2, "A caption."});
  document.settings = {"Kernel: linear."};
  document.methods = {"We tested.", "", "Twice."};
  document.draw_figures = [] { return std::vector<Figure>(); };
  return document;
}

std::string page_of(Document document) {
  add_page(document);
  return document.html;
}

TEST(Summary, HasAllButThePagesPartsInAscii) {
  EXPECT_EQ(to_text(genes_document()),
            "A against B\n"
            "\n"
            "They differ.\n"
            "By much.\n"
            "  MMD^2    0.07   unbiased\n"
            "  p-value  0.001\n"
            "Take care.\n"
            "\n"
            "The genes:\n"
            "  gene   MMD^2        p\n"
            "  STAT1   4.2%  0.00123  differs\n"
            "      two probes\n"
            "  MX         -      0.5\n"
            "  and 1 more; the JSON result and --out give them all.\n"
            "A caption.\n"
            "\n"
            "Kernel: linear.\n");
}

TEST(Summary, LeavesOutWhatIsEmpty) {
  Document document;
  document.subject = "only for the page";
  document.opens_with_finding = true;
  document.finding = {"Nothing."};
  document.listings.push_back({"No rows", genes_table().select({}), 5, "A caption."});
  document.listings.push_back({"Only for the page", genes_table()});
  EXPECT_EQ(to_text(document), "Nothing.\n");
}

TEST(Summary, ComputesNoFigureAndOnlyTheCellsThatItShows) {
  Index cells = 0;
  DataTable table("long", 1'000'000);
  table.add("shown", "shown", Kind::count, [&](Index /*row*/) { return ++cells; });
  table.add("stored", [&](Index /*row*/) { return ++cells; });
  Document document;
  document.write_and_list(table);
  document.listings.push_back({"Long", table, 3});
  document.draw_figures = []() -> std::vector<Figure> { throw std::logic_error("drawn"); };
  EXPECT_THAT(to_text(document), HasSubstr("and 999,997 more"));
  EXPECT_EQ(cells, 3);
}

TEST(DataTable, IsStoredWithItsKeysInTheOrderOfDeclaration) {
  Document document;
  document.write_and_list(genes_table().select({1, 0}));
  std::string tsv;
  write_tsv(document.long_tables.front(), [&](std::string_view piece) { tsv += piece; });
  EXPECT_EQ(
      tsv,
      "p_value\tname\treject\tshare\trows\n0.5\tMX\tfalse\tNA\t7\n0.00123456\tSTAT1\ttrue\t0.0416\t12600\n");
  document.complete();
  const Value& second = document["genes"].as<Value::List>().at(1);
  EXPECT_EQ(second.as<Record>().entries().size(), 6);
  EXPECT_EQ(second["twice"].as<Index>(), 25'200);
}

TEST(Page, HasAllButTheSummarysSettings) {
  Document document = genes_document();
  document.listings.front().page_rows = 1;
  const std::string html = page_of(document);
  EXPECT_THAT(html, HasSubstr("<h1>They differ. By much.</h1><p>Take care.</p>"));
  EXPECT_THAT(html, HasSubstr("Rows</span><b>20</b>"));
  EXPECT_THAT(html, HasSubstr(R"(<th class="name">gene</th><th>rows</th><th>MMD²</th><th>p</th>)"));
  EXPECT_THAT(html, HasSubstr(R"(<td>12,600</td><td>4.2%</td><td>0.00123</td><td class="name">differs</td>)"
                              R"(<td class="remark">two probes</td></tr></tbody>)"));
  EXPECT_THAT(html, HasSubstr("A caption. These are 1 of 3; all are in genes.tsv."));
  EXPECT_THAT(html, HasSubstr("We tested. Twice."));
  EXPECT_THAT(html, Not(HasSubstr("Kernel: linear")));
}

TEST(Page, IsNotMadeForADocumentWithoutFigures) {
  Document document = genes_document();
  document.draw_figures = {};
  EXPECT_EQ(page_of(document), "");
}

TEST(Page, ShowsNamesAsTextEverywhere) {
  const std::string name = "<img src=x>";
  DataTable table(name, 2);
  for (const Kind kind : {Kind::name, Kind::remark})
    table.add(name, name, kind, [&](Index /*row*/) { return Value(name); });
  Document document;
  document.subject = name;
  document.finding = document.notes = document.methods = {name};
  document.references = {name};
  document.numbers = {{name, name, name}};
  document.listings.push_back({name, table, 0, name, 1});
  document.draw_figures = [&] {
    const html::Plot plot{.x = {name},
                          .series = {{name, html::Shape::dots, html::Ink::blue, {{.tooltip = name}}}}};
    return std::vector{Figure{"dots", name, {draw(plot)}, name}};
  };
  const std::vector names{name};
  document.fields = {{"warnings", names}, {"inputs", names}, {"run", Record{{"command_line", names}}}};
  add_page(document);
  EXPECT_THAT(document.html, HasSubstr("&#60;img src=x&#62;"));
  EXPECT_THAT(document.html + document.figures.at(0).svg, Not(HasSubstr("<img")));
  EXPECT_EQ(document.figures.at(0).coordinates.name, "figure_dots");
}

}  // namespace
}  // namespace mmdkit
