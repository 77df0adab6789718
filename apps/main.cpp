#include <csignal>

#include "bench/command.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "flow/command.hpp"
#include "info/commands.hpp"
#include "kernels/commands.hpp"
#include "kiln/support/temporaries.hpp"
#include "solve/command.hpp"
#include "transport/command.hpp"
#include "tune/command.hpp"
#include "wave/command.hpp"

namespace {

void add_subcommands(kiln::cli::Command& kiln) {
  kiln::solve::add_command(kiln);
  kiln::transport::add_command(kiln);
  kiln::wave::add_command(kiln);
  kiln::flow::add_command(kiln);
  kiln::bench::add_command(kiln);
  kiln::tune::add_command(kiln);
  kiln::kernels::add_translate(kiln);
  kiln::kernels::add_compile(kiln);
  kiln::kernels::add_cache(kiln);
  kiln::info::add_info(kiln);
  kiln::info::add_modes(kiln);
  kiln::info::add_env(kiln);
  kiln::cli::add_completion(kiln);
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file past `ulimit -f` then fails as on a full disk.
  try {
    kiln::clean_up_on_signals();
    return kiln::cli::run(argc, argv, add_subcommands);
  } catch (...) {
    return kiln::cli::work_failed;  // Even the report of an error could not be written.
  }
}
