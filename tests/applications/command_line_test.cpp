// What every subcommand shares. Nothing here builds a kernel.
#include <filesystem>

#include "applications/application.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

TEST(CommandLine, NamesTheSubcommandsIfOneIsMissingOrMisspelt) {
  EXPECT_TRUE(says(run_kiln({}), "name a subcommand: solve, transport"));
  EXPECT_TRUE(says(run_kiln({"slove", "box:2x2"}), "'slove' is not one of the subcommands solve"));
  EXPECT_TRUE(says(run_kiln({"help", "solve"}), "'help' is not one of the subcommands"));
  EXPECT_TRUE(says(run_kiln({"flow"}), "name a subcommand: incompressible, pipe,"));
  EXPECT_TRUE(says(run_kiln({"solve"}), "MESH"));
}

TEST(CommandLine, WholeNumbersAreDecimal) {
  EXPECT_TRUE(says(run_kiln(line("wave --grid 16,16,16 --absorb 010")), "--absorb 10 leaves"));
  EXPECT_TRUE(says(run_kiln(line("wave --grid 16,16,16 --absorb +08")), "--absorb 8 leaves"));
  for (const char* text : {"0x4", "2.5", "4x", "+", ""}) {
    EXPECT_TRUE(says(run_kiln(line("solve box:2x2 --max-iterations", {text})), "whole number"));
  }
  EXPECT_TRUE(says(run_kiln(line("solve box:2x2 --max-iterations", {std::string(20, '9')})),
                   "too many digits"));
}

TEST(CommandLine, AnEmptyValueIsNotTheDefault) {
  for (const char* text : {"solve box:2x2 --rtol", "solve box:2x2 -o", "transport --materials",
                           "wave --dt", "flow blasius --restart", "bench", "bench bp1 --device"}) {
    EXPECT_TRUE(says(run_kiln(line(text, {""})), "is empty")) << text;
  }
}

TEST(CommandLine, SettingsMayHaveCommasBetweenThem) {
  EXPECT_TRUE(says(run_kiln(line("wave --tuning y=8,speed=9")), "'speed=9' is not NAME=VALUE"));
}

TEST(CommandLine, NoOutputReplacesAnotherFileOfTheRun) {
  const ScratchFolder folder;
  const std::string input = folder.write("input", "precious");
  const std::string absent = folder.path() + "/new";
  const std::string alias = folder.path() + "/./new";
  for (const auto& arguments :
       {line("wave --grid 50,50,50 --receiver 250,250,250 --traces", {absent, "-o", alias}),
        line("flow blasius --checkpoint", {absent, "-o", alias}),
        line("bench bp1 --mesh", {input, "--report", input}),
        line("translate --mode cpu", {input, "-o", input}),
        line("compile", {input, "-o", input})}) {
    EXPECT_TRUE(says(run_kiln(arguments), "would overwrite")) << arguments[0];
  }
  EXPECT_EQ(content_of(input), "precious");
}

TEST(CommandLine, NoOutputHasTheEndingOfAnotherFormat) {
  const ScratchFolder folder;
  for (const char* text :
       {"solve box:2x2 -o", "transport -o", "wave -o", "wave --receiver 250,250,250 --traces",
        "flow blasius -o", "flow blasius --plot", "bench bp1 --report"}) {
    EXPECT_TRUE(says(run_kiln(line(text, {folder.path() + "/result.VTK"})), "would be misnamed"))
        << text;
  }
}

TEST(CommandLine, AnOptionThatWouldChangeNothingIsRefused) {
  EXPECT_TRUE(says(run_kiln(line("solve box:2x2 --preconditioner jacobi --coarse-solver hypre")),
                   "--coarse-solver needs"));
}

TEST(CommandLine, EveryReportStartsWithItsVersion) {
  for (const char* text : {"info", "modes", "env", "cache info", "tune --list --device serial"}) {
    EXPECT_TRUE(run_kiln(line(text, {"--json"})).out.starts_with("{\n  \"version\": 1,")) << text;
  }
}

TEST(CommandLine, EnvShowsEachVariableOfTheReference) {
  const std::string page = content_of("docs/reference.md");
  const std::string shown = run_kiln({"env"}).out;
  const std::size_t section = page.find("## Environment");
  ASSERT_NE(section, std::string::npos);
  for (std::size_t at = section; (at = page.find("`KILN_", at)) != std::string::npos;) {
    ++at;
    const std::string name = page.substr(at, page.find_first_of("`=", at) - at);
    EXPECT_NE(shown.find(name + " "), std::string::npos) << name;
  }
}

TEST(CommandLine, AReportThatCannotBeWrittenIsAFailure) {
  const std::string kiln = std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln");
  EXPECT_TRUE(says(run_program("/bin/sh", {"-c", "\"$0\" modes >/dev/full", kiln}),
                   "cannot write to standard output", 1));
}

}  // namespace
}  // namespace kiln::test
