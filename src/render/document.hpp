#pragma once

#include <fmt/core.h>

#include "render/chart/svg.hpp"
#include "render/draft.hpp"
#include "render/numbers.hpp"

namespace mmdkit {

/// Sentences in the order in which they are read.
struct Sentences : std::vector<std::string> {
  using vector::vector;

  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> sentence, Arguments&&... arguments) {
    push_back(fmt::format(sentence, std::forward<Arguments>(arguments)...));
  }
};

/// One of the few numbers that stand under the finding.
struct KeyNumber {
  std::string label;
  std::string value;
  std::string detail;
  NotIn not_in = NotIn::none;
};

struct Figure {
  /// The figure's files are figure_NAME.svg and figure_NAME.tsv.
  std::string name;
  std::string title;
  /// Several charts flow side by side, as small multiples.
  std::vector<html::Chart> charts;
  /// The caption says how to read the figure.
  std::string caption;
  /// A wide figure takes a whole row of the page, and not half of one.
  bool wide = false;
};

/// A table that people are shown, cut to its first rows. One that is left with no rows is not shown.
struct Listing {
  std::string title;
  DataTable table;
  Index summary_rows = 0;
  /// The caption says how to read the table.
  std::string caption;
  Index page_rows = 40;
};

/// All that a command has to say: the draft's keys, tables and arrays for programs, and the rest for people.
/// Every string is plain text, and an empty one is passed over. The parts that are computed late may refer to
/// the command's members.
struct Document : Draft {
  /// The subject says what was analysed: "Tumor (52 samples) against Normal (50 samples), 12,600 features".
  std::string subject;
  /// A summary opens with the subject, unless it opens with the finding and leaves the subject to the page.
  bool opens_with_finding = false;
  /// The finding is the headline, of one or a few sentences.
  Sentences finding;
  std::vector<KeyNumber> numbers;
  /// The notes say what a reader must know so as not to misread the finding.
  Sentences notes;
  std::vector<Listing> listings;
  /// The summary ends with a line for each setting, where the page has the methods, as sentences for a paper.
  Sentences settings;
  Sentences methods;
  std::vector<std::string> references;
  /// The figures are drawn only if the page is wanted. A document without this function has no page.
  std::function<std::vector<Figure>()> draw_figures;

  /// Makes the table a TSV file.
  void write(const DataTable& table) { long_tables.push_back(table.stored_in(NotIn::tsv)); }
  /// Makes the table a list of records in the result.
  void list(const DataTable& table) { set_list(table.name(), table.stored_in(NotIn::json).records()); }
  void write_and_list(const DataTable& table) {
    write(table);
    list(table);
  }
};

/// The first items of a list, up to so many.
template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, Index at_most) {
  return std::span(items).first(std::min(at_most, std::ssize(items)));
}

/// Names an option in a document's sentence, as the command line spells it: "--penalty", "--penalty cv".
inline std::string option_text(std::string_view name, std::string_view value = "") {
  return fmt::format("--{}{}{}", name, value.empty() ? "" : " ", value);
}

/// Rewrites the options in a sentence for a caller other than the command line.
using Spelling = std::function<std::string(std::string_view)>;

/// The summary for a terminal. It draws no figure, and computes only the cells that it shows.
std::string to_text(const Document& document);

/// Sets the document's `html` to the whole of report.html, which needs no script and no network, and its
/// `figures` to their files. The warnings and the provenance come from the keys that every result has.
/// Its sentences pass through `spelling`, if that is set.
void add_page(Document& document, const Spelling& spelling = {});

}  // namespace mmdkit
