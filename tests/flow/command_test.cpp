// `kiln flow blasius` and `kiln bench flow`, as users run them.
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

Words blasius(const Words& flags, const std::string& mesh = "12x8") {
  Words words{"flow", "blasius", "--json", "--reynolds", "2e4", "--mesh", mesh};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

Json report_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

void expect_same_wall(const Json& a, const Json& b, double tolerance) {
  ASSERT_EQ(a["wall"].size(), b["wall"].size());
  for (std::size_t i = 0; i < a["wall"].size(); ++i) {
    const double ratio =
        a["wall"][i]["skin_friction"].get<double>() / b["wall"][i]["skin_friction"].get<double>();
    EXPECT_NEAR(ratio, 1, tolerance);
  }
}

TEST(Blasius, SkinFrictionAndDragFollowTheory) {
  const ScratchFolder folder;
  const std::string vtu = folder.path() + "/flow.vtu", svg = folder.path() + "/profile.svg";
  const Json report = report_of(run_kiln(blasius({"-o", vtu, "--plot", svg}, "24x20")));
  int checked = 0;
  for (const Json& point : report["wall"]) {
    const double reynolds = point["reynolds_x"];
    if (reynolds < 0.25 * 2e4 || reynolds > 0.75 * 2e4) continue;
    EXPECT_NEAR(point["skin_friction"].get<double>() * std::sqrt(reynolds) / 0.664, 1, 0.05);
    ++checked;
  }
  EXPECT_GE(checked, 5);
  EXPECT_NEAR(report["drag_coefficient"].get<double>() * std::sqrt(2e4) / 1.328, 1, 0.08);
  EXPECT_NE(content_of(vtu).find("Name=\"velocity\""), std::string::npos);
  EXPECT_NE(content_of(svg).find(">Blasius<"), std::string::npos);
}

TEST(Blasius, AKilledRunRestartsToTheSameAnswer) {
  const ScratchFolder folder;
  const std::string checkpoint = folder.path() + "/run.checkpoint";
  const Words flags{"--scheme", "bdf2", "--dt", "0.01", "--end-time", "0.2"};
  const Json whole = report_of(run_kiln(blasius(flags)));

  Words words = blasius(flags);
  words.insert(words.begin(),
               std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln"));
  words.insert(words.end(), {"--checkpoint", checkpoint});
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  ASSERT_EQ(posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ), 0);
  pid_t ended = 0;
  while (ended == 0 && !std::filesystem::exists(checkpoint)) {
    usleep(1000);
    ended = waitpid(child, nullptr, WNOHANG);
  }
  if (ended == 0) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }

  Words resumed = flags;
  resumed.insert(resumed.end(), {"--restart", checkpoint});
  const Json report = report_of(run_kiln(blasius(resumed)));
  EXPECT_EQ(report["steps"], whole["steps"]);
  expect_same_wall(report, whole, 1e-9);
}

TEST(Blasius, ACheckpointResumesOnAnyNumberOfRanks) {
  const ScratchFolder folder;
  const std::string checkpoint = folder.path() + "/run.checkpoint";
  const Json whole = report_of(run_kiln(blasius({})));
  const Outcome stopped = run_kiln(blasius({"--max-steps", "3", "--checkpoint", checkpoint}));
  EXPECT_EQ(stopped.status, 1);
  EXPECT_NE(stopped.err.find("--restart"), std::string::npos) << stopped.err;
  const std::string copy = folder.write("copy", content_of(checkpoint));
  const Json resumed = report_of(run_kiln(blasius({"--restart", checkpoint})));
  EXPECT_EQ(resumed["steps"], whole["steps"]);
  expect_same_wall(resumed, whole, 1e-9);

  KILN_SKIP_WITHOUT_MPI();
  const Json shared = report_of(run_kiln_on_ranks(3, blasius({"--restart", copy})));
  EXPECT_EQ(shared["ranks"], 3);
  expect_same_wall(shared, whole, 1e-5);
}

TEST(Blasius, RefusesBadInput) {
  const ScratchFolder folder;
  const std::string good = folder.path() + "/good";
  ASSERT_EQ(run_kiln(blasius({"--max-steps", "1", "--checkpoint", good})).status, 1);
  const std::string bytes = content_of(good), notes = folder.write("notes", "mine");
  std::string later = bytes;
  later[later.find('1')] = '2';
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--mach", "nan"}, "--mach"},
      {{"--end-time", "1"}, "needs --scheme"},
      {{"--order", "4"}, "--order"},
      {{"--restart", folder.path() + "/none"}, "cannot read"},
      {{"--restart", notes}, "not a checkpoint"},
      {{"--checkpoint", folder.path() + "/no/file"}, "/no/file"},
      {{"--checkpoint", notes}, "not a checkpoint"},
      {{"--restart", folder.write("cut", bytes.substr(0, bytes.size() / 2))}, "damaged"},
      {{"--restart", folder.write("later", later)}, "version 2"},
      {{"--restart", good, "--mach", "0.2"}, "--mach 0.1"},
      {{"--restart", good, "--plot", good}, "overwrite"}};
  for (const auto& [flags, word] : cases) {
    // With no such device, only what is checked before the set-up can be the complaint.
    const ScopedVariable device("KILN_DEVICE", "absent");
    const Outcome outcome = run_kiln(blasius(flags));
    EXPECT_EQ(outcome.status, 2) << word;
    EXPECT_NE(outcome.err.find(word), std::string::npos) << outcome.err;
  }
  EXPECT_EQ(content_of(notes), "mine");
  EXPECT_NE(run_kiln(blasius({}, "90000x9000")).err.find("memory"), std::string::npos);
}

TEST(FlowBenchmark, ChecksAndTimesEachStep) {
  const Outcome outcome = run_kiln({"bench", "flow", "--mesh", "box:3x3x2", "--trials", "1"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* step : {"interpolation", "gradient", "point-function", "jacobian"}) {
    EXPECT_NE(outcome.out.find(std::string("flow/") + step), std::string::npos) << outcome.out;
  }
}

}  // namespace
}  // namespace kiln::test
