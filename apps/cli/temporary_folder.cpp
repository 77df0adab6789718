#include "cli/temporary_folder.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "kiln/error.hpp"
#include "kiln/support/temporaries.hpp"

namespace kiln::cli {

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "kiln-bench-XXXXXX") {
  const SignalDelay delay;
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error(ErrorKind::io, fmt::format("cannot create the folder '{}'", path_));
  }
  add_temporary(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  drop_temporary(path_);
}

}  // namespace kiln::cli
