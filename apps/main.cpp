#include "bench/command.hpp"
#include "cli/command.hpp"
#include "flow/command.hpp"
#include "info/info.hpp"
#include "kernels/commands.hpp"
#include "solve/solve.hpp"
#include "transport/command.hpp"
#include "tune/command.hpp"
#include "wave/command.hpp"

namespace {

void add_subcommands(kiln::cli::Command& kiln) {
  kiln::cli::add_solve(kiln);
  kiln::transport::add_command(kiln);
  kiln::wave::add_command(kiln);
  kiln::flow::add_command(kiln);
  kiln::bench::add_command(kiln);
  kiln::tune::add_command(kiln);
  kiln::cli::add_info(kiln);
  kiln::cli::add_build_commands(kiln);
  kiln::cli::add_setting_commands(kiln);
  kiln::cli::add_completion(kiln);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return kiln::cli::run(argc, argv, add_subcommands);
  } catch (...) {
    return kiln::cli::work_failed;  // Even the report of an error could not be written.
  }
}
