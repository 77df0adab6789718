// How an output of several ranks replaces an earlier one.
#include <filesystem>

#include "applications/application.hpp"
#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

TEST(Pieces, AnOutputIsReplacedWholeOrNotAtAll) {
  KILN_SKIP_WITHOUT_MPI();
  const ScratchFolder folder;
  const auto solve = [&](int ranks, const std::string& value) {
    return run_kiln_on_ranks(ranks,
                             line("solve box:4x4 --preconditioner jacobi --dirichlet xmin=" + value,
                                  {"-o", folder.path() + "/u&v.vtu"}));
  };
  const auto files = [&] {
    std::map<std::string, std::string> found;
    for (const auto& file : fs::directory_iterator(folder.path())) {
      if (file.is_regular_file()) found[file.path().filename()] = content_of(file.path());
    }
    return found;
  };
  ASSERT_EQ(solve(2, "1").status, 0);
  const auto of_two = files();
  EXPECT_EQ(of_two.size(), 3U);

  fs::create_directory(folder.path() + "/u&v_2.vtu");
  EXPECT_TRUE(says(solve(3, "2"), "u&v_2.vtu"));
  EXPECT_TRUE(files() == of_two);

  fs::remove(folder.path() + "/u&v_2.vtu");
  ASSERT_EQ(solve(3, "2").status, 0);
  EXPECT_EQ(files().size(), 4U);
  EXPECT_NE(files()["u&v_0.vtu"], of_two.at("u&v_0.vtu"));

  // A run that was killed while its pieces took their usual names leaves such an index.
  std::string index = files()["u&v.pvtu"];
  folder.write("u&v.pvtu", index.insert(index.find("_1.vtu") + 2, ".123"));
  fs::rename(folder.path() + "/u&v_1.vtu", folder.path() + "/u&v_1.123.vtu");
  ASSERT_EQ(solve(2, "1").status, 0);
  EXPECT_TRUE(files() == of_two);
}

}  // namespace
}  // namespace kiln::test
