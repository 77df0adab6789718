#include "patterns/common.hpp"

#include <filesystem>

namespace kiln::test {

void PatternTest::SetUp() {
  DeviceTest::SetUp();
  if (GetParam() == "check:0") dumping_.emplace("KILN_DUMP_DIR", kernels_.emplace().path());
}

void PatternTest::TearDown() {
  dumping_.reset();
  if (!kernels_) return;
  const BuildOptions options{.defines = {{"kiln_view_offset(...)", 0}}, .implicit_barriers = false};
  for (const auto& file : std::filesystem::directory_iterator(kernels_->path())) {
    try {
      if (file.path().extension() != ".okl") continue;
      EXPECT_EQ(compile(Source::from_file(file.path()), options, "cuda:sm_90").kernels.size(), 1U);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
      GTEST_SKIP() << "it passed on check, but was not compiled for CUDA: " << error.what();
    }
  }
}

}  // namespace kiln::test
