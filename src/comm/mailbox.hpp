#pragma once
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "comm/transport.hpp"

namespace kiln::comm {

/// A message that its receiver does not expect.
struct Letter {
  enum class Kind : std::uint8_t {
    abort,    ///< To rank 0: the subject is an exit status, and the body a message.
    ask,      ///< To rank 0: who compiles the kernel whose key is the subject?
    compile,  ///< The answer: you do.
    wait,     ///< The answer: another does, and the code will follow.
    code,     ///< Either way: the kernel's code, or nothing if it did not compile.
  };
  Kind kind = Kind::abort;
  std::string subject;
  std::string body;
  int sender = 0;
};

/// Letters between the ranks of a transport that carries nothing else.
class Mailbox {
 public:
  explicit Mailbox(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  [[nodiscard]] Transport& transport() const noexcept { return *transport_; }
  [[nodiscard]] int rank() const noexcept { return transport_->ranks().rank; }

  /// Does not wait.
  void post(int to, const Letter& letter);
  /// The next letter, if one has come.
  [[nodiscard]] std::optional<Letter> collect();
  /// Whether all that was posted has left.
  [[nodiscard]] bool is_flushed();

 private:
  struct Outgoing {
    std::string bytes;
    Pending pending;
  };
  std::unique_ptr<Transport> transport_;
  std::list<Outgoing> outgoing_;
};

}  // namespace kiln::comm
