#include "commands/door.hpp"

#include <gmock/gmock.h>

#include "commands/running/fingerprint.hpp"

namespace mmdkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Record resolved(std::string_view command, const std::vector<Setting>& settings) {
  DeclaredCommand declared(command);
  declared.options.apply(settings);
  return declared.options.resolved();
}

TEST(Options, TakeValuesAsTheyTakeText) {
  const Record typed =
      resolved("sweep", {{"bandwidths", "0.1, 2"}, {"permutations", "1e3"}, {"top-variance", "5"}});
  const Record values = resolved("sweep", {{"bandwidths", Value::List{0.1, 2}},
                                           {"permutations", 1000.0},
                                           {"top_variance", 5},
                                           {"alpha", Value()}});
  EXPECT_EQ(Report{.fields = values}.json(), Report{.fields = typed}.json());
  EXPECT_EQ(values["bandwidths"].as<Value::List>().front().number(), 0.1);
  EXPECT_EQ(values["alpha"].number(), 0.05);
}

TEST(Options, CutTextAtCommasButNotTheItemsOfAList) {
  EXPECT_EQ(resolved("test", {{"ignore", "a,b"}})["ignore"].as<Value::List>().size(), 2U);
  EXPECT_EQ(resolved("test", {{"ignore", Value::List{"a,b"}}})["ignore"].as<Value::List>().size(), 1U);
}

TEST(Options, RefuseWhatTheyCannotTake) {
  const Data data;
  const auto refusal = [](const Setting& setting) { return [setting] { resolved("test", {setting}); }; };
  EXPECT_THAT(refusal({"perm", 9}), ThrowsMessage<Error>(HasSubstr("did you mean --permutations?")));
  EXPECT_THAT(refusal({"permutations", 9.5}), ThrowsMessage<Error>(HasSubstr("whole number")));
  EXPECT_THAT(refusal({"seed", Value::List{1, 2}}), ThrowsMessage<Error>(HasSubstr("more than once")));
  EXPECT_THAT(refusal({"seed", Record()}), ThrowsMessage<Error>(HasSubstr("nested")));
  EXPECT_THAT(refusal({"by", data}), ThrowsMessage<Error>(HasSubstr("not data in memory")));
}

TEST(Resuming, CountsAnOptionThatTheStoredRunLacksAsItsDefault) {
  const auto check = [](const Record& now) {
    const Record defaults{{"seed", 0}, {"new_list", Value::List{"a"}}, {"new_name", Value()}};
    Record all = defaults;
    all.set_all(now);
    return [=] {
      require_same_options(options_fingerprint("test", {{"seed", 3}}), options_fingerprint("test", all),
                           options_fingerprint("test", defaults));
    };
  };
  EXPECT_NO_THROW(check({{"seed", 3}})());
  EXPECT_THAT(check({}), ThrowsMessage<Error>(HasSubstr("--seed was 3, and is now 0")));
  EXPECT_THAT(check({{"seed", 3}, {"new_list", Value::List{"b"}}}),
              ThrowsMessage<Error>(HasSubstr("--new-list was a, and is now b")));
  EXPECT_THAT(check({{"seed", 3}, {"new_name", "x"}}),
              ThrowsMessage<Error>(HasSubstr("--new-name was not set")));
}

TEST(Resuming, PassesOverNewFactsAndNotesButNotAFurtherInput) {
  const Record old{{"name", "x.csv"}, {"checksum", "ab"}, {"notes", Value::List{"commas"}}};
  const auto check = [&](const Value::List& now) {
    return [=] { require_same_inputs(inputs_fingerprint(Value::List{old}), inputs_fingerprint(now)); };
  };
  const Record reworded{{"name", "x.csv"}, {"checksum", "ab"}, {"notes", Value::List{"a table"}}, {"new", 1}};
  EXPECT_NO_THROW(check({reworded})());
  EXPECT_THAT(check({Record{{"name", "x.csv"}, {"checksum", "cd"}}}),
              ThrowsMessage<Error>(HasSubstr("x.csv changed: its checksum")));
  EXPECT_THAT(check({old, old}), ThrowsMessage<Error>(HasSubstr("its name was not set")));
}

}  // namespace
}  // namespace mmdkit
