#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include "okl/accesses/knowledge.hpp"

namespace kiln::okl::accesses {

/// Follows all the paths through a function as one. Where paths meet, whatever was stored since
/// they parted is forgotten.
class Paths {
 public:
  /// What a jump can leave.
  enum Kind : std::uint8_t { branch, call, loop, turn, choice };

  explicit Paths(Memory& memory) : memory_(memory) {}

  /// Whether any path comes here.
  [[nodiscard]] bool is_live() const { return is_live_; }
  void set_live(bool is_live) { is_live_ = is_live; }

  /// Whether it may be that no values of the active inputs lead here.
  [[nodiscard]] bool is_doubtful() const {
    return std::ranges::any_of(scopes_, &Scope::is_doubtful);
  }
  /// Whether some paths have left the innermost scope, and others have not.
  [[nodiscard]] bool have_parted() const { return scopes_.back().parting != never; }

  /// Follows `body` as the target of jumps. Returns whether one path alone went through it.
  template <class Body>
  bool within(Kind kind, const Body& body) {
    return follow({kind}, body);
  }

  /// Follows code that may or may not run. Returns whether any path comes to its end.
  template <class Body>
  bool perhaps(bool is_doubtful, const Body& body) {
    follow({branch, memory_.now(), is_doubtful}, body);
    return std::exchange(is_live_, true);
  }

  /// Goes to the end of the innermost scope of either kind.
  void jump(Kind kind, Kind other) {
    is_live_ = false;
    std::size_t parting = never;
    bool is_doubtful = false;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const bool is_target = scope->kind == kind || scope->kind == other;
      // A search that ends on its data need never take another turn.
      is_doubtful |= parting != never && scope->kind == loop;
      if (is_target || scope->kind == loop) {
        scope->parting = std::min(scope->parting, parting);
        scope->is_doubtful |= is_doubtful;
      }
      if (is_target) {
        scope->is_left = true;
        return;
      }
      parting = std::min(parting, scope->parting);
      is_doubtful |= scope->is_doubtful;
    }
  }

 private:
  static constexpr std::size_t never = SIZE_MAX;

  struct Scope {
    Kind kind = branch;
    std::size_t parting = never;  ///< When the paths through it first differed.
    bool is_doubtful = false;
    bool is_left = false;  ///< By a jump.
  };

  template <class Body>
  bool follow(const Scope& opened, const Body& body) {
    scopes_.push_back(opened);
    body();
    const Scope scope = scopes_.back();
    scopes_.pop_back();
    memory_.forget_since(scope.parting);
    is_live_ |= scope.is_left;
    return scope.parting == never;
  }

  Memory& memory_;
  std::vector<Scope> scopes_;
  bool is_live_ = true;
};

}  // namespace kiln::okl::accesses
