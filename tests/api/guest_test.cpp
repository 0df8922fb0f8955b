// The library leaves the process to its caller.
#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <mmdkit/run.hpp>

namespace mmdkit {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Guest : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    ASSERT_EQ(run("generate", {{"samples", 1500}}, {"mean-shift", file})["m"].number(), 1500);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  const std::string folder = testing::TempDir() + "mmdkit-guest-" + std::to_string(getpid());
  const std::string file = folder + "/shift.h5";
  const std::vector<Setting> stoppable{
      {"by", "class"}, {"out", folder + "/out"}, {"resume", true}, {"threads", 1}, {"permutations", 4999}};
};

TEST_F(Guest, PrintsNothingAndCatchesNoSignal) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Report report = run("test", {{"by", "class"}, {"permutations", 9}, {"out", folder + "/out"}}, {file});
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(report["warnings"].as<Value::List>().size(), 1U);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGSEGV, SIGABRT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
}

TEST_F(Guest, IsCancelledAfterSomeProgressAndResumesToTheSameBits) {
  bool has_progress = false;
  const Resources impatient{
      .progress = [&](const ProgressUpdate& update) { has_progress = update.unit == "tiles"; },
      .cancelled = [&] { return has_progress; }};
  // Under a count that is never reached, each round is one tile, so the pass cannot end within its first.
  setenv("MMDKIT_STOP_AFTER_ROUNDS", "1000000", /*overwrite=*/1);
  EXPECT_THAT([&] { (void)run("test", stoppable, {file}, impatient); },
              ThrowsMessage<Error>(HasSubstr("stopped on request")));
  unsetenv("MMDKIT_STOP_AFTER_ROUNDS");
  const Report resumed = run("test", stoppable, {file});
  const Report whole = run("test", {{"by", "class"}, {"permutations", 4999}}, {file});
  EXPECT_TRUE(resumed["run"]["resumed"].as<bool>());
  EXPECT_EQ(resumed.summary, whole.summary);
  EXPECT_EQ(resumed.arrays.front().values, whole.arrays.front().values);
}

TEST_F(Guest, HandsItsCallerTheWarningsAndThePage) {
  std::vector<std::string> lines;
  const Report report =
      run("test", {{"by", "class"}, {"permutations", 9}}, {file},
          {.log = [&](std::string_view line) { lines.emplace_back(line); }}, {.html = true});
  EXPECT_THAT(lines, Contains(HasSubstr("give --permutations 19")));
  EXPECT_THAT(report.json(), HasSubstr("give --permutations 19"));
  EXPECT_THAT(report.html, HasSubstr("</html>"));
}

TEST_F(Guest, ForcesAnInstructionSetForOneCallOnly) {
  const auto simd = [&](const char* name) {
    return run("inspect", {{"simd", name}}, {file})["run"]["simd"].as<std::string>();
  };
  const std::string best = simd("auto");
  EXPECT_EQ(simd("portable"), "portable");
  EXPECT_EQ(simd("auto"), best);
}

}  // namespace
}  // namespace mmdkit
