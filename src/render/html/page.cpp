// Renders a document as HTML.
#include "base/text.hpp"
#include "render/document.hpp"
#include "render/html/provenance.hpp"

namespace mmdkit::html {
namespace {

constexpr const char* head = R"(<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { max-width: 960px; margin: 0 auto; padding: 28px 20px 48px; color: #1b1f24; background: #fff;
       font: 15px/1.5 Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 25px; line-height: 1.25; margin: 4px 0 10px; text-wrap: balance; }
h2 { font-size: 17px; margin: 32px 0 8px; break-after: avoid; }
figure h2 { margin: 0 0 4px; }
p { margin: 6px 0; }
a { color: #00598c; }
.quiet, figcaption { color: #535b66; }
dt { font-weight: bold; }
figcaption, .small { font-size: 13px; }
.numbers { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 10px 28px;
           margin: 18px 0 26px; padding: 12px 0; border: solid #d5d9de; border-width: 1px 0; }
.numbers b { display: block; font-size: 22px; line-height: 1.3; }
.figures { display: grid;  gap: 30px 40px; }
figure { margin: 0; min-width: 0; break-inside: avoid; }
figure.wide { grid-column: 1 / -1; }
svg { max-width: 100%; height: auto; vertical-align: top; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13.5px; white-space: nowrap; }
th, td { padding: 3px 0 3px 26px; text-align: right; border-bottom: 1px solid #e6e9ec; }
th { border-color: #535b66; }
th:first-child, td:first-child { padding-left: 0; }
.name, .remark { text-align: left; }
.remark { white-space: normal; overflow-wrap: break-word; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 6px 18px; margin: 0; }
dd { margin: 0; min-width: 0; }
.entry { display: inline-block; margin-right: 10px; }
.warnings { margin: 0; padding: 6px 12px 6px 30px; border-left: 4px solid #e69f00; background: #fdf6e7; }
@media (min-width: 700px) { .figures { grid-template-columns: 1fr 1fr; } }
@media print { body { padding: 0; zoom: 0.72; } .figures { grid-template-columns: 1fr 1fr; } }
</style>
)";

// These widths bound the size of a page, however long the names in its sentences are.
constexpr double title_ems = 200.0;
constexpr double sentence_ems = 2000.0;

Markup key_numbers(const std::vector<KeyNumber>& numbers, const Spelling& spelt) {
  Markup all;
  for (const KeyNumber& number : numbers) {
    if (number.not_in == NotIn::page) continue;
    all += element("div", {{"class", "small"}},
                   element("span", {{"class", "quiet"}}, number.label) + element("b", number.value) +
                       element("span", {{"class", "quiet"}}, spelt(number.detail)));
  }
  return all.empty() ? all : element("div", {{"class", "numbers"}}, all);
}

Markup figures(const std::vector<Figure>& list, const Spelling& spelt) {
  Markup all;
  for (const Figure& figure : list) {
    Markup charts;
    for (const Chart& chart : figure.charts) charts += chart.svg();
    all += element("figure", {{"class", figure.wide ? "wide" : ""}},
                   element("h2", figure.title) + charts + element("figcaption", spelt(figure.caption)));
  }
  return element("div", {{"class", "figures"}}, all);
}

Markup table(const Listing& listing, const Spelling& spelt) {
  const Index rows = std::min(listing.page_rows, listing.table.rows());
  if (rows == 0) return {};
  Markup headings;
  std::vector<Markup> cells(rows);
  for (const TableColumn* column : listing.table.shown_in(NotIn::page)) {
    const bool is_remark = column->kind == Kind::remark;
    const TagAttribute style{"class", is_remark ? "remark" : column->is_text() ? "name" : ""};
    headings += element("th", {style}, short_name(column->heading()));
    for (Index row = 0; row < rows; ++row) {
      const std::string text = column->text(row);
      cells[row] += element("td", {style}, is_remark ? shortened(spelt(text), title_ems) : short_name(text));
    }
  }
  Markup body;
  for (const Markup& row : cells) body += element("tr", row);
  const Markup whole = element("table", element("thead", element("tr", headings)) + element("tbody", body));
  std::string caption = spelt(listing.caption);
  if (const Index all = listing.table.stored_rows(); all > rows)
    caption +=
        fmt::format(" These are {} of {}; all are in {}.tsv.", rows, with_commas(all), listing.table.name());
  return element("h2", shortened(listing.title, title_ems)) + element("div", {{"class", "scroll"}}, whole) +
         element("p", {{"class", "quiet small"}}, shortened(caption, sentence_ems));
}

std::string paragraph(std::vector<std::string> sentences) {
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string page_of(const Document& document, const std::vector<Figure>& drawn, const Spelling& spelt) {
  const Record& result = document.fields;
  const std::string title =
      fmt::format("mmdkit {}: {}", text_at(result, "command"), shortened(document.subject, title_ems));
  Markup body = element("p", {{"class", "quiet"}}, title) + element("h1", spelt(paragraph(document.finding)));
  for (const std::string& note : document.notes) {
    if (!note.empty()) body += element("p", shortened(spelt(note), sentence_ems));
  }
  body += warnings_notice(result) + key_numbers(document.numbers, spelt) + figures(drawn, spelt);
  for (const Listing& listing : document.listings) body += table(listing, spelt);
  body +=
      warnings_section(result, spelt) + provenance_section(result, spelt) + element("h2", "Methods") +
      element("p", {{"id", "methods"}}, spelt(paragraph(document.methods)) + ' ' + software_sentence(result));
  for (const std::string& work : document.references) body += element("p", {{"class", "quiet small"}}, work);
  const Markup whole = element("html", {{"lang", "en"}},
                               element("head", Markup::verbatim(head) + element("title", title)) +
                                   element("body", element("main", body)));
  return "<!DOCTYPE html>\n" + whole.source() + '\n';
}

}  // namespace
}  // namespace mmdkit::html

void mmdkit::add_page(Document& document, const Spelling& spelling) {
  if (!document.draw_figures) return;
  const std::vector<Figure> drawn = document.draw_figures();
  const Spelling unchanged = [](std::string_view text) { return std::string(text); };
  document.html = html::page_of(document, drawn, spelling ? spelling : unchanged);
  for (const Figure& figure : drawn) {
    if (figure.charts.empty()) continue;
    html::Chart chart =
        figure.charts.size() == 1 ? figure.charts.front() : side_by_side(figure.charts, figure.title);
    // A legend under a chart makes no panel of its own.
    if (figure.charts.size() == 2 && figure.charts.back().coordinates.header.empty())
      chart.coordinates = figure.charts.front().coordinates;
    chart.coordinates.name = "figure_" + figure.name;
    document.figures.push_back({chart.svg().source() + '\n', std::move(chart.coordinates)});
  }
}
