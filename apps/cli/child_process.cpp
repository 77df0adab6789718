#include "cli/child_process.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "kiln/error.hpp"

namespace kiln::cli {
namespace {

/// Smaller than PIPE_BUF, so that it is written and read in one piece.
struct Reply {
  double value = 0;
  ErrorKind kind = ErrorKind::internal;
  std::array<char, 2048> error{};
};

[[noreturn]] void reply_and_end(const std::function<double()>& work, int pipe_end) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const rlimit no_core_dump{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  Reply reply;
  try {
    reply.value = work();
  } catch (const std::exception& exception) {
    if (const auto* error = dynamic_cast<const Error*>(&exception)) reply.kind = error->kind();
    std::strncpy(reply.error.data(), exception.what(), reply.error.size() - 1);
  }
  _exit(write(pipe_end, &reply, sizeof reply) == sizeof reply ? 0 : 1);
}

}  // namespace

std::optional<double> in_child_process(const std::function<double()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) {
    throw Error(ErrorKind::io, fmt::format("cannot start a process: {}", std::strerror(errno)));
  }
  if (child == 0) reply_and_end(work, ends[1]);
  close(ends[1]);
  Reply reply;
  const bool replied = read(ends[0], &reply, sizeof reply) == sizeof reply;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!replied) return std::nullopt;
  if (reply.error[0] != '\0') throw Error(reply.kind, reply.error.data());
  return reply.value;
}

}  // namespace kiln::cli
