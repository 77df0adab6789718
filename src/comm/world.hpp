#pragma once
// The life of MPI in this process, and the traffic that concerns all ranks of a job.
#include <memory>
#include <string_view>

#include "comm/transport.hpp"

namespace kiln::comm {

/// Loads the plug-in. If nobody has initialised MPI, does so, and finalises it at exit.
const MpiPlugin& start_mpi();

/// Null unless a launcher has started several processes.
[[nodiscard]] std::shared_ptr<Transport> world_transport();

/// Answers what other ranks have asked. It does nothing before the world is made, or on another
/// thread than the one that made it.
void read_world_mail();

/// `Comm::abort`. Rank 0 of the world does the printing, if it can be reached.
void abort_ranks(Transport& transport, std::string_view message, int status);

void print_error(std::string_view message);

}  // namespace kiln::comm
