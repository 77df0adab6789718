#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "comm/mailbox.hpp"

namespace kiln::comm {

/// Sees to it that a kernel which several ranks miss in their caches is compiled once.
///
/// Ranks may build different kernels, so this is no collective. Each asks rank 0, which lets the
/// first one compile and hands its code to the others. Rank 0 answers whenever it waits inside
/// Kiln. A rank that hears nothing in time compiles for itself, so none can hang.
class CodeBroker {
 public:
  using Compile = std::function<std::string()>;

  explicit CodeBroker(Mailbox& mailbox) : mailbox_(mailbox) {}

  /// What `compile` gives, on this rank or another.
  [[nodiscard]] std::string obtain(const std::string& key, const Compile& compile);
  void read(const Letter& letter);

 private:
  /// What rank 0 knows of a kernel that some rank has undertaken to compile.
  struct Claim {
    std::optional<std::string> code;
    std::vector<int> waiting;
  };

  void deliver(int to, Letter letter);
  void answer(const Letter& question);
  void distribute(const Letter& code);
  [[nodiscard]] std::string compile_for_all(const std::string& key, const Compile& compile);

  Mailbox& mailbox_;
  std::map<std::string, Claim> claims_;
  std::size_t kept_bytes_ = 0;
  std::string wanted_;
  std::optional<Letter> reply_;
};

}  // namespace kiln::comm
