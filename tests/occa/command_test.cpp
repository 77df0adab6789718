#include "common/command.hpp"
#include "common/scratch.hpp"
#include "kiln/cache.hpp"
#include "modes.hpp"

namespace kiln::test {
namespace {

class Command : public testing::Test {
 protected:
  ScratchFolder folder;
  ScopedVariable cache{"KILN_CACHE_DIR", folder.path() + "/cache"};
  std::string header = folder.write("value.h", "#define VALUE (BASE + 1)");
  std::string file =
      folder.write("k.okl",
                   "#include <value.h>\n@kernel void set(int* o) {\n"
                   "  for (int i = 0; i < 4; ++i; @tile(2, @outer, @inner)) o[i] = VALUE;\n}");
};

TEST_F(Command, TranslatesWithEitherSpelling) {
  const Outcome ours =
      run_kiln({"translate", file, "--mode", "cuda", "-DBASE=4321", "-I", folder.path()});
  const Outcome theirs = run_kiln({"translate", "-m", "CUDA", "-k", "{defines: {BASE: 4321}}",
                                   "--include-path", folder.path(), file});
  EXPECT_EQ(ours.status, 0) << ours.err;
  EXPECT_TRUE(mentions(ours.out, {"__global__", "432"}));
  EXPECT_EQ(ours.out, theirs.out);
  const Outcome passes =
      run_kiln({"translate", file, "--dump-passes", "-D", "BASE", "-I", folder.path()});
  EXPECT_TRUE(mentions(passes.out, {"---- after", "@tile", "---- as serial"}));
}

TEST_F(Command, RefusesBadInputAndKeepsTheOldOutput) {
  const std::string output = folder.write("out.cpp", "old");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"translate", file, "-o", output}, "k.okl:1:10"},
      {{"translate", file, "-m", "abacus"}, "the modes are"},
      {{"translate", file, "-k", "{a"}, "JSON:1:3"},
      {{"compile", file + ".no", "-d", "serial"}, "k.okl.no"},
      {{"compile", file, "-d", "abacus"}, "abacus"},
      {{"compile", file, "other", "-d", "serial", "-DBASE", "-I", folder.path()}, "it has set"}};
  for (const auto& [arguments, word] : cases) {
    const Outcome outcome = run_kiln(arguments);
    EXPECT_EQ(outcome.status, 2) << word;
    EXPECT_TRUE(mentions(outcome.err, {word}));
  }
  EXPECT_EQ(content_of(output), "old");
}

TEST_F(Command, FillsTheCacheThatAnOccaProgramReads) {
  const std::vector<std::string> compile{
      "compile", file, "set", "-d", "{mode: 'Serial'}", "-DBASE=6", "-I", folder.path(), "--json"};
  EXPECT_FALSE(occa::json::parse(run_kiln(compile).out).get("cached", true));
  {
    const ScopedVariable no_compiler("PATH", folder.path());
    EXPECT_TRUE(occa::json::parse(run_kiln(compile).out).get("cached", false));
  }

  const std::string earlier = occa::env::OCCA_CACHE_DIR;
  occa::env::setOccaCacheDir(folder.path() + "/cache");
  const std::size_t compilations = compilation_count();
  const occa::memory o = occa::host().malloc<int>(4);
  occa::host().buildKernel(file, "set",
                           {{"defines/BASE", 6}, {"okl/include_paths", folder.path()}})(o);
  occa::env::setOccaCacheDir(earlier);
  EXPECT_EQ(download<int>(o), std::vector<int>(4, 7));
  EXPECT_EQ(compilation_count(), compilations);

  const auto binaries = [] {
    return occa::json::parse(run_kiln({"cache", "info", "--json"}).out).get("binaries", -1);
  };
  EXPECT_EQ(binaries(), 1);
  EXPECT_EQ(run_kiln({"cache", "clear", "--kernels", "-y"}).status, 0);
  EXPECT_EQ(binaries(), 0);
}

TEST_F(Command, ListsModesAndVariables) {
  EXPECT_TRUE(mentions(run_kiln({"modes"}).out, {"serial", "OpenMP", "CUDA"}));
  EXPECT_EQ(
      occa::json::parse(run_kiln({"env", "--json"}).out)["variables"]["KILN_CACHE_DIR"].string(),
      folder.path() + "/cache");
}

}  // namespace
}  // namespace kiln::test
