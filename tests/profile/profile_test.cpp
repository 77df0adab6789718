#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "common/command.hpp"
#include "common/devices.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

class Profile : public DeviceTest {
 protected:
  static Outcome run(const std::string& setting) {
    const ScopedVariable variable("KILN_PROFILE", setting);
    Outcome outcome = run_program("profiled_program", {GetParam()});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "153000\n");
    return outcome;
  }
};
KILN_ON_EVERY_BACKEND(Profile);

/// The milliseconds and the calls in the row of `kernel`.
std::pair<double, int> row_of(const std::string& table, const std::string& kernel) {
  std::istringstream row(table.substr(table.rfind('\n', table.find(" " + kernel + " (two"))));
  std::pair<double, int> result;
  std::string share;
  row >> result.first >> share >> result.second;
  return result;
}

TEST_P(Profile, CountsEachKernelsCalls) {
  EXPECT_EQ(run("0").err, "");
  const std::string table = run("1").err;
  EXPECT_EQ(row_of(table, "light").second, 3000) << table;
  EXPECT_EQ(row_of(table, "heavy").second, 3) << table;
  EXPECT_GT(row_of(table, "heavy").first, 0);
}

TEST_P(Profile, WritesATraceThatAgreesWithTheTable) {
  const ScratchFolder folder;
  const std::string table = run(folder.path() + "/trace.json").err;
  const auto trace = nlohmann::json::parse(content_of(folder.path() + "/trace.json"));
  std::map<std::string, std::pair<double, int>> totals;
  double previous_start = 0;
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    EXPECT_EQ(event["cat"], "two \"kernels\".okl");
    EXPECT_GE(event["ts"], previous_start);
    previous_start = event["ts"];
    totals[event["name"]].first += event["dur"].get<double>() / 1000;
    ++totals[event["name"]].second;
  }
  for (const char* kernel : {"light", "heavy"}) {
    EXPECT_NEAR(totals[kernel].first, row_of(table, kernel).first, 0.003);
    EXPECT_EQ(totals[kernel].second, row_of(table, kernel).second);
  }
}

TEST(ProfilePath, IsCheckedAtTheFirstLaunch) {
  const ScopedVariable variable("KILN_PROFILE", "/no such folder/trace.json");
  const Outcome outcome = run_program("profiled_program", {"serial"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_NE(outcome.err.find("KILN_PROFILE"), std::string::npos) << outcome.err;
  EXPECT_NE(outcome.err.find("/no such folder/trace.json"), std::string::npos);
}

}  // namespace
}  // namespace kiln::test
