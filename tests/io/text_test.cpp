// Seeded round trips and mutations of every text format. scripts/sanitize runs them under ASan and UBSan.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "io/load/load_cohort.hpp"
#include "io/reader.hpp"
#include "io/text/side_files.hpp"

namespace mmdkit {
namespace {

using Cells = std::vector<std::vector<std::string>>;

class ScratchText {
 public:
  ScratchText(std::string_view name, std::string_view content, bool gzipped = false)
      : path(fmt::format("{}mmdkit-{}-{}", testing::TempDir(), getpid(), name)) {
    gzFile file = gzopen(path.c_str(), gzipped ? "wb1" : "wbT");
    gzfwrite(content.data(), 1, content.size(), file);
    gzclose(file);
  }
  ScratchText(const ScratchText&) = delete;
  ScratchText& operator=(const ScratchText&) = delete;
  ~ScratchText() { std::remove(path.c_str()); }

  std::string path;
};

template <typename T>
T pick(Stream& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(std::ssize(choices))];
}

struct Style {
  char separator = '\t';
  char decimal_mark = '.';
  std::string line_end = "\n";
  bool quotes_all = false;

  [[nodiscard]] std::string cell(const std::string& text) const {
    if (!quotes_all && !text.empty() &&
        text.find_first_of(std::string("\"\n") + separator) == std::string::npos)
      return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
  }

  [[nodiscard]] std::string text(const Cells& rows) const {
    std::string all;
    for (std::vector<std::string> row : rows) {
      for (std::string& item : row) item = cell(item);
      all += join(row, {&separator, 1}) + line_end;
    }
    return all;
  }
};

Style random_style(Stream& random, std::initializer_list<char> separators) {
  const char separator = pick(random, separators);
  return {separator, separator == ',' ? '.' : pick(random, {'.', ','}), pick(random, {"\n", "\r\n", "\r"}),
          random.below(2) == 0};
}

/// Names, labels and values that every format can hold.
struct Truth {
  Truth(Stream& random, Index rows, Index columns) : values(rows, columns) {
    const auto odd = [&] {
      return pick<std::string>(random, {"", "", " b", ", c", "; d", "\"e\"", "\u00e9", "\u6f22"});
    };
    for (Index i = 0; i < rows; ++i) samples.push_back(fmt::format("s{}{}", i, odd()));
    for (Index i = 0; i < rows; ++i) labels.emplace_back(i % 2 == 0 ? "ill" : "well");
    for (Index j = 0; j < columns; ++j) features.push_back(fmt::format("g{}{}", j, odd()));
    for (double& value : values.values())
      value = random.normal() * std::pow(10.0, pick(random, {0, 0, 3, -9, 20}));
    values(rows - 1, 0) = not_a_number;
  }

  [[nodiscard]] std::string number(Index i, Index j, const Style& style) const {
    std::string text = std::isnan(values(i, j)) ? "NA" : fmt::format("{}", values(i, j));
    std::ranges::replace(text, '.', style.decimal_mark);
    return text;
  }

  [[nodiscard]] Cells by_sample(const Style& style) const {
    Cells rows{line({"sample", "class"}, features)};
    for (Index i = 0; i < values.rows(); ++i) {
      rows.push_back({samples[i], labels[i]});
      for (Index j = 0; j < values.columns(); ++j) rows.back().push_back(number(i, j, style));
    }
    return rows;
  }

  /// Adds a row for each feature, which starts with `names` copies of its name.
  [[nodiscard]] Cells by_feature(Cells rows, Index names, const Style& style) const {
    for (Index j = 0; j < values.columns(); ++j) {
      rows.emplace_back(names, features[j]);
      for (Index i = 0; i < values.rows(); ++i) rows.back().push_back(number(i, j, style));
    }
    return rows;
  }

  static std::vector<std::string> line(std::vector<std::string> start, const std::vector<std::string>& rest) {
    start.insert(start.end(), rest.begin(), rest.end());
    return start;
  }

  std::vector<std::string> samples;
  std::vector<std::string> labels;
  std::vector<std::string> features;
  Matrix values;
};

enum class Format { by_sample, by_feature, gct, geo };

std::string written(const Truth& truth, Format format, Stream& random) {
  if (format == Format::by_sample || format == Format::by_feature) {
    const Style style = random_style(random, {',', ';', '\t', '|', ' '});
    const Cells head{Truth::line({"gene"}, truth.samples), Truth::line({"class"}, truth.labels)};
    return pick<std::string>(random,
                             {"", "\xef\xbb\xbf", "# made by a test" + style.line_end, style.line_end}) +
           style.text(format == Format::by_sample ? truth.by_sample(style)
                                                  : truth.by_feature(head, 1, style));
  }
  const Style style = random_style(random, {'\t'});
  if (format == Format::gct) {
    const Cells head{{"#1.3"},
                     {std::to_string(truth.values.columns()), std::to_string(truth.values.rows()), "1", "1"},
                     Truth::line({"id", "symbol"}, truth.samples),
                     Truth::line({"class", "na"}, truth.labels)};
    return style.text(truth.by_feature(head, 2, style));
  }
  std::vector<std::string> characteristics{"!Sample_characteristics_ch1"};
  for (const std::string& label : truth.labels) characteristics.push_back("class: " + label);
  const Cells head{{"!Series_title", "A test"},
                   characteristics,
                   {"!series_matrix_table_begin"},
                   Truth::line({"ID_REF"}, truth.samples)};
  return style.text(truth.by_feature(head, 1, style)) + "!series_matrix_table_end" + style.line_end;
}

void expect_read_back(const Truth& truth, const std::string& text, bool gzipped, int threads) {
  const ScratchText file("round-trip", text, gzipped);
  const Dataset dataset = read_dataset({.threads = threads}, {file.path}, {});
  ASSERT_EQ(dataset.samples, truth.samples);
  ASSERT_EQ(dataset.features, truth.features);
  ASSERT_EQ(dataset.metadata.size(), 1U);
  EXPECT_EQ(dataset.metadata[0].spellings(), truth.labels);
  const Matrix values = fetch_rows({}, *dataset.values, indices({0, dataset.values->rows()}));
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  EXPECT_TRUE(std::ranges::equal(values.values(), truth.values.values(), same));
}

std::string mutated(std::string text, Stream& random) {
  for (Index edits = 1 + random.below(3); edits > 0 && !text.empty(); --edits) {
    const Index at = random.below(std::ssize(text));
    const Index length = 1 + random.below(40);
    const Index kind = random.below(8);
    if (kind == 0) text.resize(at);
    if (kind == 1) text.erase(at, length);
    if (kind == 2) text.insert(at, text.substr(random.below(std::ssize(text)), length));
    if (kind == 3) text[at] = static_cast<char>(random.bits());
    if (kind > 3) {
      text.insert(at, pick(random, {"\"", "\"\"", "\\", "\n", "\r", "\n#", "\t", ",", ";", " ", "-",
                                    "9999999999", "e999"}));
    }
  }
  return text;
}

/// Returns whether `read` accepted its input. A refusal must be an orderly one that names the file.
bool accepts(const ScratchText& file, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    EXPECT_TRUE(error.status() == Status::bad_input || error.status() == Status::bad_usage) << error.what();
    const std::string_view message = error.what();
    EXPECT_TRUE(message.starts_with(file.path) || message.starts_with("column \"class\"")) << message;
    return false;
  }
}

class TextFormats : public testing::TestWithParam<Format> {};
INSTANTIATE_TEST_SUITE_P(All, TextFormats,
                         testing::Values(Format::by_sample, Format::by_feature, Format::gct, Format::geo));

TEST_P(TextFormats, ReadBackExactlyWhatWasWritten) {
  for (std::uint64_t seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Stream random(seed, "round trip");
    const Index rows = 3 + random.below(8);
    const Truth truth(random, rows, 3 + random.below(8));
    const std::string text = written(truth, GetParam(), random);
    SCOPED_TRACE(text);
    expect_read_back(truth, text, seed % 2 == 0, 1);
  }
}

TEST_P(TextFormats, AreReadOrRefusedAfterDamage) {
  Index accepted = 0;
  constexpr Index trials = 400;
  for (Index seed = 0; seed < trials && !HasFailure(); ++seed) {
    Stream random(seed, "mutation");
    const Index rows = 2 + random.below(4);
    const Truth truth(random, rows, 1 + random.below(4));
    const std::string text = mutated(written(truth, GetParam(), random), random);
    SCOPED_TRACE(text);
    const ScratchText file("mutant", text);
    const CohortRequest request{
        .inputs = {file.path}, .by = "class", .preparation = {.missing = Missing::mean}};
    accepted += accepts(file,
                        [&] {
                          const Cohort cohort = load_cohort({}, request);
                          const Matrix values = fetch_rows({}, *cohort.values, indices({0, cohort.rows()}));
                          EXPECT_TRUE(std::ranges::all_of(values.values(),
                                                          [](double value) { return std::isfinite(value); }));
                          EXPECT_EQ(std::ssize(cohort.groups.codes), values.rows());
                          EXPECT_EQ(std::ssize(cohort.features), values.columns());
                        })
                    ? 1
                    : 0;
    accepts(file, [&] { read_dataset({}, {file.path}, {.keeps_cells = true}); });
    accepts(file, [&] { read_sheet({}, file.path, {}); });
    accepts(file, [&] { read_name_list(file.path, {}); });
  }
  // Otherwise the mutations would be too harsh or too mild to test anything.
  EXPECT_GT(accepted, trials / 50);
  EXPECT_LT(accepted, trials * 9 / 10);
}

TEST(Delimited, KeepsLinesWholeAcrossBuffersAndThreads) {
  Stream random(1, "long");
  Truth truth(random, 12'000, 12);
  for (Index i = 100; i < 12'000; i += 3) truth.samples[i] += "\nmore";
  const Style style{.separator = ',', .line_end = "\r\n"};
  expect_read_back(truth, style.text(truth.by_sample(style)), false, 3);
}

TEST(Delimited, NoticesGzipDataThatIsCutShort) {
  Stream random(1, "gzip");
  const ScratchText file("cut.gz", Style().text(Truth(random, 20, 5).by_sample({})), true);
  for (Index size = 1000; size > 2; size -= 37) {
    ASSERT_EQ(truncate(file.path.c_str(), size), 0);
    EXPECT_FALSE(accepts(file, [&] { read_dataset({}, {file.path}, {}); })) << size;
  }
}

TEST(Cls, ReadsBackAndSurvivesDamage) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Stream random(seed, "cls");
    const std::vector<std::string> classes{"ALL", "AML", "normal"};
    const Index first_number = random.below(3) - 1;
    std::vector<std::string> expected;
    std::string text = "9 3 1\n# ALL AML normal\n";
    for (Index i = 0; i < 9; ++i) {
      const Index code = i < 3 ? i : random.below(3);
      expected.push_back(classes[code]);
      text += (first_number < 0 ? classes[code] : std::to_string(first_number + code)) +
              pick(random, {" ", "\t", "\r\n"});
    }
    EXPECT_EQ(read_sheet({}, ScratchText("whole.cls", text).path, {}).columns[0].spellings(), expected);
    const ScratchText mutant("mutant.cls", mutated(text, random));
    accepts(mutant, [&] { EXPECT_GT(read_sheet({}, mutant.path, {}).rows(), 0); });
  }
}

}  // namespace
}  // namespace mmdkit
