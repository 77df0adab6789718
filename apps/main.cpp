#include "cli/command.hpp"

int main(int argc, char** argv) {
  return kiln::cli::run(argc, argv, [](kiln::cli::Command& kiln) {
    (void)kiln;
  });
}
