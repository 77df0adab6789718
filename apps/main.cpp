#include "cli/command.hpp"
#include "info/info.hpp"

int main(int argc, char** argv) {
  return kiln::cli::run(argc, argv, [](kiln::cli::Command& kiln) { kiln::cli::add_info(kiln); });
}
