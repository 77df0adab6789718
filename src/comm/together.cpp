#include "comm/together.hpp"

#include <string>

#include "kiln/error.hpp"

namespace kiln::comm {

std::exception_ptr attempt(const Comm& comm, const std::function<void()>& work) {
  std::exception_ptr own;
  std::string message;
  ErrorKind kind = ErrorKind::io;
  try {
    work();
  } catch (const std::exception& error) {
    own = std::current_exception();
    message = error.what();
    if (const auto* known = dynamic_cast<const Error*>(&error)) kind = known->kind();
  }
  const int first = static_cast<int>(comm.min(own ? comm.rank() : comm.size()));
  if (first == comm.size()) return nullptr;
  comm.broadcast(message, first);
  comm.broadcast_bytes(std::as_writable_bytes(std::span(&kind, 1)), first);
  return own ? own : std::make_exception_ptr(Error(kind, message));
}

}  // namespace kiln::comm
