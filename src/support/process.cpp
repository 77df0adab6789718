#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/temporaries.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr std::size_t max_output_bytes = 1 << 22;

/// Returns 0 or the error's number.
int spawn(const std::vector<std::string>& arguments, const TemporaryFolder& scratch, int output,
          pid_t& child) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.push_back(nullptr);
  std::string tmpdir = "TMPDIR=" + scratch.path();
  std::vector<char*> variables{tmpdir.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  // In a group of its own, a child can be stopped with all that it starts. Where no handler would
  // do that, it stays in the group that Ctrl-C reaches.
  const bool leads_group = cleans_up_on_signals();
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (leads_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const SignalDelay delay;
  const int error =
      posix_spawn(&child, pointers[0], &actions, &attributes, pointers.data(), variables.data());
  if (error == 0 && leads_group) add_process_group(child);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::string drain(int descriptor) {
  std::string output;
  std::array<char, 4096> block{};
  while (true) {
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return output;
    if (count > 0 && output.size() < max_output_bytes) {
      output.append(block.data(), static_cast<std::size_t>(count));
    }
  }
}

bool is_program(const std::string& path) {
  return is_regular_file(path) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& arguments) {
  const TemporaryFolder scratch;
  std::array<int, 2> ends{-1, -1};
  pid_t child = 0;
  const int error =
      pipe2(ends.data(), O_CLOEXEC) == 0 ? spawn(arguments, scratch, ends[1], child) : errno;
  close(ends[1]);
  ProcessResult result;
  if (error == 0) result.output = drain(ends[0]);
  close(ends[0]);
  if (error != 0) {
    fail(ErrorKind::unavailable, "cannot start '{}': {}", arguments[0], std::strerror(error));
  }
  drop_process_group(child);
  // A program that ignores SIGCHLD gets no status, and the child then counts as a success.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  result.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  result.ending = WIFEXITED(status) ? fmt::format("exit status {}", WEXITSTATUS(status))
                                    : fmt::format("signal {}", WTERMSIG(status));
  return result;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "/usr/bin:/bin", ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (is_program(path)) return path;
  }
  return "";
}

std::string file_identity(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  struct stat status {};
  if (realpath(path.c_str(), real.data()) == nullptr || stat(real.data(), &status) != 0) return "";
  return fmt::format("{} {} {}", real.data(), status.st_size, status.st_mtime);
}

}  // namespace kiln
