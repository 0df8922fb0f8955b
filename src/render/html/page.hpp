#pragma once

#include <string>
#include <vector>

#include "base/index.hpp"
#include "mmdkit/value.hpp"
#include "render/chart/svg.hpp"

namespace mmdkit::html {

/// One of the few numbers that stand under the finding.
struct KeyNumber {
  std::string label;
  std::string value;
  std::string detail;
};

struct Figure {
  /// For its files, figure_NAME.svg and figure_NAME.tsv.
  std::string name;
  std::string title;
  /// Several flow side by side, as small multiples.
  std::vector<Chart> charts;
  /// How to read it.
  std::string caption;
  /// Takes a whole row of the page, and not half of one.
  bool wide = false;
};

/// The head of a table. The whole of it is in a file beside the page.
struct Listing {
  static constexpr Index most_rows = 40;

  std::string title;
  /// The file that holds all rows, and how many those are.
  std::string file;
  Index total_rows = 0;
  /// The first columns are names, and are set to the left.
  Index name_columns = 1;
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;

  [[nodiscard]] bool full() const { return std::ssize(rows) >= most_rows; }
};

/// A command's own part of report.html. All strings are plain text.
struct Page {
  /// What was analysed: "Tumor against Normal".
  std::string subject;
  /// One sentence.
  std::string finding;
  /// What a reader must know so as not to misread the finding.
  std::vector<std::string> remarks;
  std::vector<KeyNumber> numbers;
  std::vector<Figure> figures;
  std::vector<Listing> listings;
  /// Sentences for a paper. One on the software is added to them.
  std::vector<std::string> methods;
  std::vector<std::string> references;
};

/// The whole file, which needs no script and no network. The warnings and the provenance come from `result`.
std::string to_html(const Page& page, const Record& result);

/// Gives the report that file, and each figure as a file of its own and as a table.
void add_page(Report& report, const Page& page);

}  // namespace mmdkit::html
