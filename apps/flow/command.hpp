#pragma once
#include "cli/command.hpp"

namespace kiln::flow {

void add_blasius(cli::Command& flow);
void add_own_mesh(cli::Command& flow);
void add_pipe(cli::Command& flow);
void add_taylor_green(cli::Command& flow);

inline void add_command(cli::Command& kiln) {
  cli::Command flow = kiln.subcommand("flow", "Solve the Navier-Stokes equations");
  add_own_mesh(flow);
  add_pipe(flow);
  add_taylor_green(flow);
  add_blasius(flow);
}

}  // namespace kiln::flow
