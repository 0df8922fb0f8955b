#include "render/html/page.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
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
.numbers { display: flex; flex-wrap: wrap; gap: 10px 44px; margin: 18px 0 26px; padding: 12px 0;
           border: solid #d5d9de; border-width: 1px 0; }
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
.name { text-align: left; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 6px 18px; margin: 0; }
dd { margin: 0; min-width: 0; }
.entry { display: inline-block; margin-right: 10px; }
.warnings { margin: 0; padding: 6px 12px 6px 30px; border-left: 4px solid #e69f00; background: #fdf6e7; }
@media (min-width: 700px) { .figures { grid-template-columns: 1fr 1fr; } }
@media print { body { padding: 0; zoom: 0.72; } .figures { grid-template-columns: 1fr 1fr; } }
</style>
)";

Markup key_numbers(const std::vector<KeyNumber>& numbers) {
  Markup all;
  for (const KeyNumber& number : numbers) {
    all += element("div", {{"class", "small"}},
                   element("span", {{"class", "quiet"}}, number.label) + element("b", number.value) +
                       element("span", {{"class", "quiet"}}, number.detail));
  }
  return element("div", {{"class", "numbers"}}, all);
}

Markup figures(const std::vector<Figure>& list) {
  Markup all;
  for (const Figure& figure : list) {
    Markup charts;
    for (const Chart& chart : figure.charts) charts += chart.svg();
    all += element("figure", {{"class", figure.wide ? "wide" : ""}},
                   element("h2", figure.title) + charts + element("figcaption", figure.caption));
  }
  return element("div", {{"class", "figures"}}, all);
}

Markup table(const Listing& listing) {
  const auto row = [&](const char* tag, const std::vector<std::string>& cells) {
    Markup line;
    for (Index i = 0; i < std::ssize(cells); ++i) {
      line += element(tag, {{"class", i < listing.name_columns ? "name" : ""}}, short_name(cells[i]));
    }
    return element("tr", line);
  };
  Markup body;
  for (const std::vector<std::string>& cells : listing.rows) body += row("td", cells);
  const Markup whole = element("table", element("thead", row("th", listing.header)) + element("tbody", body));
  Markup section = element("h2", listing.title) + element("div", {{"class", "scroll"}}, whole);
  if (listing.total_rows > std::ssize(listing.rows)) {
    section += element("p", {{"class", "quiet small"}},
                       fmt::format("These are {} of {}; all are in {}.", listing.rows.size(),
                                   with_commas(listing.total_rows), listing.file));
  }
  return section;
}

Markup methods(const Page& page, const Record& result) {
  std::vector<std::string> sentences = page.methods;
  sentences.push_back(software_sentence(result));
  std::erase(sentences, "");
  Markup section = element("h2", "Methods") + element("p", {{"id", "methods"}}, join(sentences, " "));
  for (const std::string& work : page.references) section += element("p", {{"class", "quiet small"}}, work);
  return section;
}

}  // namespace

std::string to_html(const Page& page, const Record& result) {
  const std::string title = fmt::format("mmdkit {}: {}", text_at(result, "command"), page.subject);
  Markup body = element("p", {{"class", "quiet"}}, title) + element("h1", page.finding);
  for (const std::string& remark : page.remarks) body += element("p", remark);
  body += warnings_notice(result) + key_numbers(page.numbers) + figures(page.figures);
  for (const Listing& listing : page.listings) {
    if (!listing.rows.empty()) body += table(listing);
  }
  body += warnings_section(result) + provenance_section(result) + methods(page, result);
  const Markup document = element("html", {{"lang", "en"}},
                                  element("head", Markup::verbatim(head) + element("title", title)) +
                                      element("body", element("main", body)));
  return "<!DOCTYPE html>\n" + document.source() + '\n';
}

void add_page(Report& report, const Page& page) {
  report.html = to_html(page, report.fields);
  for (const Figure& figure : page.figures) {
    if (figure.charts.empty()) continue;
    Chart chart =
        figure.charts.size() == 1 ? figure.charts.front() : side_by_side(figure.charts, figure.title);
    chart.coordinates.name = "figure_" + figure.name;
    report.figures.push_back({chart.svg().source() + '\n', std::move(chart.coordinates)});
  }
}

}  // namespace mmdkit::html
