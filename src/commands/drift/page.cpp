#include <cmath>
#include <utility>

#include "analyses/match/pairing/pairing.hpp"
#include "commands/drift/output.hpp"
#include "commands/match/output.hpp"

namespace mmdkit::html {
namespace {

constexpr Index columns_drawn = 24;

std::span<const ColumnDrift> leading_columns(const DriftResult& result) {
  return std::span(result.columns).first(std::min(columns_drawn, std::ssize(result.columns)));
}

std::string leading_remark(const DriftResult& result) {
  if (std::ssize(result.columns) <= columns_drawn) return "";
  return fmt::format(" These are the first {} of {}.", columns_drawn,
                     count_of(std::ssize(result.columns), "column"));
}

Figure sizes_figure(const DriftResult& result) {
  Plot plot{.x = {"Size of the change (MMD²)", AxisKind::linear, {0.0}},
            .y = {"", AxisKind::names},
            .series = {{"drifted", Shape::dots, Ink::red}, {"no drift detected", Shape::dots, Ink::grey}}};
  for (const ColumnDrift& column : leading_columns(result)) {
    plot.series[column.drifted ? 0 : 1].points.push_back(
        {.x = column.size(), .y = static_cast<double>(plot.y.names.size()), .hollow = !column.drifted});
    plot.y.names.push_back(column.name);
  }
  std::erase_if(plot.series, [](const Series& series) { return series.points.empty(); });
  return {"sizes",
          "How much each column changed",
          {draw(plot)},
          "The MMD² of the values or, if it is larger, that of being missing. It runs from 0 to 2. With many "
          "rows, "
          "even a very small change is detected." +
              leading_remark(result)};
}

/// As `match` draws one, with the levels that changed most in place of the commonest.
Attribute as_attribute(const ColumnDrift& column, const ColumnSide& side, double LevelChange::*share) {
  Attribute attribute{.type = column.type};
  if (column.type <= AttributeType::date) attribute.percentiles = side.percentiles;
  for (const LevelChange& level : column.levels)
    attribute.common_levels.push_back({level.level, level.*share});
  return attribute;
}

/// The curves and bars cannot show missing cells.
std::string outcome_of(const ColumnDrift& column) {
  if (!column.drifted) return column.status == DriftStatus::moved_on ? "moved on" : "no drift detected";
  const std::vector<PlainChange> changes = plain_changes(column);
  return !changes.empty() && changes.front().what == "missing" ? changes.front().text() : "drifted";
}

std::optional<Figure> distributions_figure(const DriftResult& result) {
  std::vector charts{overlay_legend()};
  for (const ColumnDrift& column : leading_columns(result)) {
    if (column.a.count == 0 || column.b.count == 0 ||
        (column.type > AttributeType::date && column.levels.empty()))
      continue;
    Plot plot = overlay(as_attribute(column, column.a, &LevelChange::a),
                        as_attribute(column, column.b, &LevelChange::b));
    plot.heading = {column.name, outcome_of(column)};
    charts.push_back(draw(plot));
  }
  if (charts.size() == 1) return {};
  return Figure{
      "columns", "Each column before and after", charts,
      "Curves give the percentage of values up to each number or date. Bars give the percentage of cells "
      "with the categories, or the words of a text, that changed most. Missing cells are left out." +
          leading_remark(result),
      true};
}

Listing changes_listing(const DriftResult& result) {
  Listing listing{"What changed", "columns.tsv", 0, 2, {"Column", "What", "A", "B"}};
  for (const ColumnDrift& column : std::span(result.columns).first(result.drifted())) {
    std::string name = column.name;
    for (const PlainChange& change : plain_changes(column)) {
      ++listing.total_rows;
      if (!listing.full()) listing.rows.push_back({std::exchange(name, ""), change.what, change.a, change.b});
    }
  }
  return listing;
}

Listing columns_listing(const DriftResult& result) {
  Listing listing{"The columns, the largest change first",
                  "columns.tsv",
                  std::ssize(result.columns),
                  2,
                  {"Column", "Type", "MMD²", "Missing in A", "Missing in B", "Adjusted p", ""}};
  for (const ColumnDrift& column : result.columns) {
    if (listing.full()) break;
    listing.rows.push_back({column.name, std::string(attribute_type_names[column.type]),
                            number_text(column.mmd2), share_text(column.a.missing),
                            share_text(column.b.missing), number_text(column.p_adjusted),
                            column.drifted                           ? "drifted"
                            : column.status == DriftStatus::moved_on ? "moved on"
                                                                     : ""});
  }
  return listing;
}

std::vector<std::string> drift_methods(const DriftResult& result) {
  std::vector<std::string> sentences{fmt::format(
      "We compared {} of two tables ({} and {} rows) by the unbiased squared maximum mean discrepancy (MMD²; "
      "Gretton "
      "et al., 2012): numbers and dates by a Gaussian kernel with the median distance as its bandwidth, "
      "categories by "
      "the equality kernel, and text by a character n-gram kernel.",
      count_of(std::ssize(result.columns), "column"), with_commas(result.m), with_commas(result.n))};
  if (std::isnan(result.p_value)) return sentences;
  sentences.push_back(
      fmt::format("Each column’s values were tested by up to {} of at most 128 equal, random bins of rows. "
                  "Its share of missing "
                  "cells, and rare categories that one table lacked, were tested by Fisher’s exact test. We "
                  "applied Bonferroni’s "
                  "correction within each column, and Benjamini and Hochberg’s over the columns.",
                  count_of(result.permutations, "permutation")));
  if (result.joint) {
    sentences.push_back(
        fmt::format("{} of the level went to a test of {} together on {} and {} rows, numbers as ranks and "
                    "categories as 0/1 columns.",
                    percent_text(joint_share_of_level), count_of(result.joint->columns, "column"),
                    with_commas(result.joint->m), with_commas(result.joint->n)));
  }
  return sentences;
}

}  // namespace

Page drift_page(const DriftResult& result, double alpha) {
  Page page{fmt::format("{} (A) against {} (B)", short_name(result.names[0]), short_name(result.names[1])),
            drift_finding(result, alpha)};
  for (const std::string& note : drift_notes(result)) page.remarks.push_back(shortened(note, 400.0));
  page.numbers = {
      {"Drifted", with_commas(result.drifted()), "of " + count_of(std::ssize(result.columns), "column")},
      {"p-value", number_text(result.p_value), "over all tests"},
      {"Rows in A", with_commas(result.m), ""},
      {"Rows in B", with_commas(result.n), ""}};
  if (result.joint)
    page.numbers.push_back({"Joint test", "p = " + number_text(result.joint_p_adjusted), "adjusted"});
  if (!result.columns.empty()) page.figures = {sizes_figure(result)};
  if (const std::optional<Figure> distributions = distributions_figure(result))
    page.figures.push_back(*distributions);
  page.listings = {changes_listing(result), columns_listing(result)};
  page.methods = drift_methods(result);
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html
