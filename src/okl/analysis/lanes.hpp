#pragma once
#include <unordered_set>

#include "okl/analysis/effects.hpp"
#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// How many iterations `loops` have at most along each axis, in terms that hold throughout
/// `scope` and before it. Null for an axis that none takes. It is an error if that is not known.
[[nodiscard]] std::array<const Expr*, 3> lane_counts(Builder build, const Effects& effects,
                                                     const GroupHints& hints, const Block& loops,
                                                     const Block& scope);

/// Declares a group's array of `count` elements, named like `original`. Unless it is small and of
/// constant size, which on a GPU it must be, it is a pointer that owns heap memory.
[[nodiscard]] Stmt* declare_group_array(Builder build, const Variable& original,
                                        const Type* element, const Expr* count);
inline constexpr std::size_t max_stack_bytes = std::size_t{128} * 1024;

/// Turns a variable of each lane into one array for all `count` lanes.
class LaneArray {
 public:
  /// With `lanes_last`, an array that `scope` only ever indexes down to its elements gets the lane
  /// as its last index, so that neighbouring lanes touch neighbouring memory.
  LaneArray(Builder build, Variable* variable, const Expr* count, const Block& scope,
            bool lanes_last);

  [[nodiscard]] Stmt* declaration() const { return declaration_; }
  /// Makes the block's uses of the variable those of one lane's part of the array.
  void select(const Block& block, const Expr* lane) const;

 private:
  Program& program_;
  Variable* variable_;
  Stmt* declaration_ = nullptr;
  bool lanes_last_ = false;
};

/// Whether the statements do nothing but declare variables.
[[nodiscard]] bool only_declares(const Effects& effects, std::span<Stmt* const> statements);

/// The `if`, with no `else`, that is all that the block does after its declarations; or null.
[[nodiscard]] Stmt* sole_branch(const Effects& effects, const Block& block);

/// Whether `expr` has one value throughout a loop that declares `inside` and does `changes`.
[[nodiscard]] bool is_invariant(const Effects& effects, const Expr* expr,
                                const std::unordered_set<const Variable*>& inside,
                                const Accesses& changes);

/// How far the address of an indexed element moves when `lane` grows by one, in elements. Nothing
/// if that is not a constant. Variables in `varying` differ between lanes in unknown ways.
[[nodiscard]] std::optional<std::int64_t> lane_stride(
    Program& program, const Expr& element, const Variable* lane,
    const std::unordered_set<const Variable*>& varying);

}  // namespace kiln::okl
