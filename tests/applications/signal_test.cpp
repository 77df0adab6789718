// What SIGINT, SIGTERM and SIGHUP leave behind.
#include <csignal>
#include <filesystem>

#include "applications/application.hpp"
#include "common/scratch.hpp"
#include "kiln/support/temporaries.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

const std::string kiln_path = fs::read_symlink("/proc/self/exe").replace_filename("kiln");

TEST(Signals, ACompilerIsStoppedAndItsScratchRemoved) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const ScratchFolder folder, scratch;
    // Whoever is left holds the pipe to `cat`, and so is waited for.
    const std::string compiler = folder.write("c++", R"(#!/bin/sh
        mkdir "$TMPDIR/cc" && touch "$TMPDIR/cc/kernel.s"
        (sleep 20; touch "$0.survived") &
        kill -$NUMBER $PPID
        wait)");
    fs::permissions(compiler, fs::perms::owner_all);
    const Outcome outcome = run_program(
        "/usr/bin/env",
        {"--default-signal", "TMPDIR=" + scratch.path(), "KILN_CXX=" + compiler,
         "KILN_CACHE_DIR=" + folder.path(), "NUMBER=" + std::to_string(number), "sh", "-c",
         R"(("$0" wave --device serial --steps 1 3>&1; echo $?) | cat)", kiln_path});
    EXPECT_EQ(outcome.out, std::to_string(128 + number) + "\n") << outcome.err;
    EXPECT_TRUE(fs::is_empty(scratch.path()));
    EXPECT_FALSE(fs::exists(compiler + ".survived"));
  }
}

TEST(Signals, AnOutputThatIsBeingWrittenIsRemoved) {
  const ScratchFolder folder;
  const Outcome outcome = run_program("/bin/sh", {"-c", R"(cd "$1"
      "$0" wave --device cpu --grid 69,61,65 --steps 100 --output-every 1 -o p.vti &
      while kill -0 $!; do
        set -- .kiln-*
        if [ -e p_001.vti ] && [ -e "$1" ]; then kill $!; break; fi
      done
      wait $!)",
                                                  kiln_path, folder.path()});
  for (const auto& file : fs::directory_iterator(folder.path())) {
    EXPECT_EQ(file.path().extension(), ".vti");
  }
  EXPECT_TRUE(fs::exists(folder.path() + "/p_001.vti")) << outcome.err;
}

TEST(Signals, TheLibraryTakesNoHandlerUnaskedAndNoneOfTheHosts) {
  const ScratchFolder folder;
  const std::string file = folder.write("file", "");
  const auto host = [&] {
    std::signal(SIGTERM, SIG_DFL);
    std::signal(SIGINT, [](int) {});
    std::signal(SIGHUP, SIG_IGN);
    add_temporary(file);
    if (std::signal(SIGTERM, SIG_DFL) != SIG_DFL) return;
    clean_up_on_signals();
    std::raise(SIGINT);
    std::raise(SIGHUP);
    const SignalDelay delay;
    std::raise(SIGTERM);
    std::fputs(fs::exists(file) ? "delayed" : "", stderr);
  };
  EXPECT_EXIT(host(), testing::KilledBySignal(SIGTERM), "delayed");
  EXPECT_FALSE(fs::exists(file));
}

}  // namespace
}  // namespace kiln::test
