#include "commands/common/test_options.hpp"

#include "analyses/twosample/test_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "kernel/kernel.hpp"

namespace mmdkit {
namespace {

/// Has `then` called after the option is read.
void after_reading(Option& option, const std::function<void()>& then) {
  option.read = [read = option.read, then](std::span<const std::string> texts) {
    read(texts);
    then();
  };
}

}  // namespace

void allow_auto(Option& option, const std::function<bool()>& is_auto, const std::function<void(bool)>& set) {
  option.read = [read = option.read, set](std::span<const std::string> texts) {
    const bool is_word = lower_case(trim(texts.front())) == "auto";
    if (!is_word) read(texts);
    set(is_word);
  };
  option.current = [current = option.current, is_auto] { return is_auto() ? Value("auto") : current(); };
}

void TestingCommand::declare_test_options(OptionSet& options, PermutationOptions& test, bool has_verdict) {
  options.section("Design");
  request_.is_for_test = true;
  options.value(
      "strata", "COL,...", request_.strata,
      "sites or batches: compare the groups within each; several are crossed, and none chooses none");
  options.value("subject", "COL", request_.subject,
                "whose each row is, for replicates and paired designs; or none");
  options.value("replicates", "N", request_.replicates, "keep N random rows of each subject in each group");
  options.section("Test");
  // Ten draws may reach a statistic that is rejected, so that the floor of p decides nothing.
  after_reading(options.value("alpha", "LEVEL", test.alpha, "reject when p is at most this"), [&test] {
    constexpr Index most_unasked = 9'999'999;
    if (test.alpha > 0.0)
      test.permutations =
          std::max(test.permutations, std::min(permutations_needed(test.alpha, 10), most_unasked));
  });
  options.value("permutations", "N", test.permutations,
                "random relabelings behind the p-value, or more for a small --alpha; 0 skips the test");
  options.choice("precision", test.precision, precision_names.words,
                 "of distances and kernel values; single is faster");
  if (has_verdict)
    options.flag("fail-on-difference", fail_on_difference_,
                 "exit with status 6 if a difference is found, or 3 if none could be");
}

Value TestingCommand::load_cohort(const Invocation& invocation, const KernelOptions& kernel) {
  request_.compare_by(kernel);
  cohort_ = mmdkit::load_cohort(invocation.context, invocation.completed(request_));
  return cohort_.inputs;
}

void TestingCommand::set_status(Document& document, const PermutationOptions& test,
                                std::optional<bool> reject, std::optional<bool> equivalent) const {
  const bool is_untestable = test.permutations > 0 && !reject;
  document.fields.set("testable", test.permutations > 0 || reject ? Value(!is_untestable) : Value());
  document.status = fail_on_difference_ && is_untestable
                        ? Status::bad_input
                        : status(equivalent ? !*equivalent : reject.value_or(false));
}

void declare_null_options(OptionSet& options, TestOptions& test) {
  // The default of each of these two depends on the other options.
  options
      .choice("estimator", test.estimator, twosample::estimator_names.words,
              "of MMD^2; a --null brings its own")
      .current = [&test] { return Value(twosample::estimator_names[twosample::estimator_of(test)]); };
  options
      .choice("null", test.null, twosample::null_names.words,
              "where p comes from; only permutation has the exact level")
      .current = [&test] { return Value(twosample::null_names[twosample::null_of(test)]); };
}

void declare_margin(OptionSet& options, std::optional<double>& margin) {
  options.value("margin", "SHARE", margin,
                "also ask whether the groups account for less of the variation than this, such as 0.02");
}

void declare_drawing_on(OptionSet& options, ManyTestOptions& test) {
  Option& option = options.at("permutations");
  option.value_name = "N|auto";
  option.help = "the most relabelings of one test; auto takes what its verdict needs, and 0 skips the tests";
  allow_auto(
      option, [&test] { return !test.is_capped; }, [&test](bool is_auto) { test.is_capped = !is_auto; });
}

void declare_faster_options(OptionSet& options, PermutationOptions& test, bool has_landmarks) {
  options.section("Many rows, at the exact level");
  constexpr Index automatic = PermutationOptions::automatic_bins;
  allow_auto(
      options.value("bins", "S|auto", test.bins,
                    "permute S bins of rows, as auto does above 2,000 rows; 0 permutes single rows"),
      [&test] { return test.bins == automatic; },
      [&test](bool is_auto) { test.bins = is_auto ? Index{automatic} : test.bins; });
  if (!has_landmarks) return;
  options.value("landmarks", "R", test.landmarks,
                "approximate the kernel on R rows, in linear time; 0 is exact");
}

void declare_views(OptionSet& options, PermutationOptions& test) {
  using twosample::view_names;
  using twosample::Views;
  for (const char* name : {"kernel", "bandwidth", "gamma", "estimator", "null", "method", "landmarks"}) {
    if (options.has(name)) after_reading(options.at(name), [&test] { test.views = {ViewKind::kernel}; });
  }
  const auto read = [&test](std::span<const std::string> texts) {
    std::vector<std::string_view> words(view_names.words.begin(), view_names.words.end());
    words.emplace_back("all");
    // A stored run has its list as one text.
    std::vector<Index> chosen;
    for (const std::string& word : split(join({texts.begin(), texts.end()}, ","), ','))
      chosen.push_back(read_choice("views", word, words));
    test.views = Views::all();
    if (std::ranges::count(chosen, std::ssize(test.views)) > 0) return;
    std::erase_if(test.views,
                  [&](ViewKind view) { return std::ranges::count(chosen, static_cast<Index>(view)) == 0; });
  };
  const auto current = [&test] {
    std::vector<std::string> names;
    for (const ViewKind view : test.views) names.emplace_back(view_names[view]);
    return Value(names.empty() || names.size() == Views::all().size() ? "all" : join(names, ","));
  };
  options.section("Views");
  options.add(
      {.name = "views",
       .value_name = "A,B,...",
       .help =
           "how the test looks: all, or some of kernel, scales, spread, features, pairs. Naming a kernel, "
           "a bandwidth or another test makes the default kernel",
       .arity = Option::Arity::list,
       .read = read,
       .current = current});
}

void declare_grid_options(OptionSet& options, SweepOptions& sweep) {
  options.value("bandwidths", "A,B,...", sweep.bandwidths, "the bandwidths to try");
  options.value("grid", "N", sweep.grid, "or this many, spaced from the smallest distances to the largest");
}

void check_grid_options(const OptionSet& options) {
  if (options.given("bandwidths") && options.given("grid")) {
    throw usage_error("--bandwidths and --grid both choose the bandwidths; keep one");
  }
}

}  // namespace mmdkit
