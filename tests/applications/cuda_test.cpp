// The applications' kernels, as a GPU gets them at the benchmarks' sizes, compiled with no GPU.
#include <filesystem>

#include "applications/application.hpp"
#include "common/devices.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

TEST(Applications, CompileForCudaWithoutSpills) {
  const auto compile_for_cuda = [](const Source& source) {
    return compile(source, {}, "cuda:sm_90");
  };
  try {
    static_cast<void>(compile_for_cuda(Source::from_file("apps/transport/tallies.okl")));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
  const ScratchFolder folder;
  for (const char* run : {"transport --zones 8,8,8 --groups 48 --quad 80 --niter 1",
                          "wave --grid 128,64,96 --steps 1"}) {
    const ScopedVariable dump("KILN_DUMP_DIR", folder.path());
    const Outcome outcome = run_kiln(line(run, {"--device", "cpu", "--tuning", "gpu"}));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
  int kernels = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().extension() != ".okl") continue;
    for (const auto& [name, used] : compile_for_cuda(Source::from_file(file.path())).kernels) {
      EXPECT_EQ(used.stack_bytes, 0U) << name;
      ++kernels;
    }
  }
  EXPECT_EQ(kernels, 14);
}

}  // namespace
}  // namespace kiln::test
