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

TEST(Blasius, ARestartReportsWhatTheUnbrokenRunDoes) {
  const auto figures = [](Words flags, const Words& more) {
    flags.insert(flags.end(), more.begin(), more.end());
    Json report = Json::parse(run_kiln(blasius(flags, "4x2")).out);
    report.erase("seconds");
    return report.flatten();
  };
  const auto expect_same = [](const Json& found, const Json& expected, double tolerance) {
    for (const auto& [name, value] : expected.items()) {
      if (!value.is_number_float()) {
        EXPECT_EQ(found.at(name), value) << name;
      } else if (name != "/relative_residual") {
        EXPECT_NEAR(found.at(name).get<double>() / value.get<double>(), 1, tolerance) << name;
      }
    }
  };
  for (const std::string scheme : {"steady", "euler", "bdf2"}) {
    SCOPED_TRACE(scheme);
    const ScratchFolder folder;
    const std::string file = folder.path() + "/run";
    Words flags{"--scheme", scheme};
    if (scheme != "steady") flags.insert(flags.end(), {"--end-time", "0.2"});
    const Json whole = figures(flags, {});
    EXPECT_EQ(figures(flags, {"--max-steps", "2", "--checkpoint", file})["/converged"], false);
    expect_same(figures(flags, {"--restart", file}), whole, 1e-9);
    expect_same(figures(flags, {"--restart", file}), whole, 1e-9);  // No step is left.
    if (scheme == "euler") continue;
    for (const char* version : {"1", "2"}) {
      // That of bdf2 in version 1 is at its end, and the others stopped after two steps.
      folder.write("run",
                   content_of("tests/flow/data/" + scheme + "-version-" + version + ".checkpoint"));
      Json resumed = figures(flags, {"--restart", file});
      resumed["/linear_iterations"] = whole["/linear_iterations"];
      expect_same(resumed, whole, 1e-6);
    }
  }
}

TEST(Blasius, ACheckpointOfAnotherRunIsKept) {
  const ScratchFolder folder;
  const std::string file = folder.path() + "/run";
  std::vector<std::string> states;
  for (const char* steps : {"3", "2", "1"}) {
    const Outcome outcome = run_kiln(blasius({"--max-steps", steps, "--checkpoint", file}, "4x2"));
    EXPECT_EQ(outcome.err.find("another run") == std::string::npos, states.empty()) << outcome.err;
    states.push_back(content_of(file));
  }
  EXPECT_TRUE(content_of(file + ".1") == states[0] && content_of(file + ".2") == states[1]);
  EXPECT_EQ(run_kiln(blasius({"--restart", file}, "4x2")).status, 0);
  EXPECT_FALSE(std::filesystem::exists(file + ".3"));
}

TEST(Blasius, RunsThatShareACheckpointsNameBothKeepTheirState) {
  const ScratchFolder folder;
  const Outcome outcome = run_program(
      "/bin/sh",
      {"-c", R"(cd "$1"
      for mach in 0.2 0.3; do
        "$0" flow blasius --mesh 4x2 --scheme bdf2 --mach $mach --checkpoint run &
      done >/dev/null
      wait
      for mach in 0.2 0.3; do
        for file in run*; do
          "$0" flow blasius --mesh 4x2 --scheme bdf2 --mach $mach --restart $file --max-steps 1
        done | grep -c 'solver.*time 3$'
      done)",
       std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln"), folder.path()});
  EXPECT_EQ(outcome.out, "1\n1\n") << outcome.err;
}

TEST(Blasius, ARunEndsAtItsEndTime) {
  const ScratchFolder folder;
  const std::string file = folder.path() + "/run";
  const auto run = [&](const char* time, const char* option) {
    return run_kiln(
        blasius({"--scheme", "euler", "--dt", "1e9", "--end-time", time, option, file}, "4x2"));
  };
  EXPECT_EQ(report_of(run("0.1", "--checkpoint"))["time"], 0.1);
  EXPECT_NE(run("0.05", "--restart").err.find("past --end-time"), std::string::npos);
}

TEST(Blasius, RefusesBadInput) {
  const ScratchFolder folder;
  const std::string good = folder.path() + "/good";
  ASSERT_EQ(run_kiln(blasius({"--max-steps", "1", "--checkpoint", good})).status, 1);
  const std::string bytes = content_of(good), notes = folder.write("notes", "mine");
  std::string later = bytes;
  later[later.find('3')] = '4';
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--mach", "nan"}, "--mach"},
      {{"--end-time", "1"}, "needs --scheme"},
      {{"--order", "4"}, "--order"},
      {{"--restart", folder.path() + "/none"}, "cannot read"},
      {{"--restart", notes}, "not a checkpoint"},
      {{"--checkpoint", folder.path() + "/no/file"}, "/no/file"},
      {{"--checkpoint", notes}, "not a checkpoint"},
      {{"--restart", folder.write("cut", bytes.substr(0, bytes.size() / 2))}, "damaged"},
      {{"--restart", folder.write("later", later)}, "version 4"},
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
