#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "backends/check/objects.hpp"

namespace kiln::check {

/// What a kernel is held to.
struct Limits {
  bool is_gpu = true;
  std::array<std::int64_t, 3> group_extents{};
  std::int64_t group_size = 0;
  std::size_t shared_bytes = 0;
};

/// A parameter's value. For a pointer, `bytes` is the size of its buffer if that is known.
struct Given {
  const void* value = nullptr;
  std::optional<std::size_t> bytes;
};

/// Runs one call of a kernel from its tree, in the order of its plain sequential reading, with
/// every access checked. OKL has no recursion, so each variable is one object for the whole call.
class Interpreter {
 public:
  Interpreter(const okl::Program& program, const okl::Function& kernel, Heap& heap,
              const Limits& limits);

  void run(std::span<const Given> arguments) &&;

 private:
  // statements.cpp
  enum class Flow : std::uint8_t { next, leave_loop, continue_loop, leave_function, jump };
  Flow execute(const okl::Block& block);
  Flow execute(const okl::Stmt& statement);
  Flow dispatch(const okl::Stmt& statement);
  Flow sequential_loop(const okl::Stmt& loop);
  Flow parallel_loop(const okl::Stmt& loop);
  Flow switch_on(const okl::Stmt& statement);
  void start_loop(const okl::Stmt& loop);
  bool test(const okl::Expr* condition);
  void check_shared_size(const okl::Stmt& outer);
  void check_group_size(const okl::Stmt& inner);

  // variables.cpp
  /// A value of any type: a scalar, a packed pointer, or the packed address of an aggregate.
  using Operand = okl::Value;
  /// Starts the variable's life, with nothing written.
  Address create(const okl::Variable& variable);
  void declare(const okl::Variable& variable, const okl::Expr* value);
  Address variable_address(const okl::Variable& variable, okl::Place place);
  Address exclusive_copy(const okl::Variable& variable);
  Address temporary(const okl::Type* type);
  /// `value` as a `type`, safe from what is evaluated after it. A reference is a packed pointer.
  Operand operand_for(const okl::Type* type, const okl::Expr& value);
  void put(Address to, const okl::Type* type, const Operand& value, okl::Place place);
  Operand call(const okl::Expr& expr);

  // expressions.cpp
  Operand evaluate(const okl::Expr& expr);
  Address pointer(const okl::Expr& expr) { return Address::unpack(evaluate(expr)); }
  /// Where an lvalue is, or a temporary copy of any other value.
  Address locate(const okl::Expr& expr, bool may_be_past_end = false);
  Address locate_entry(const okl::Expr& expr, bool may_be_past_end);
  Operand fetch(Address from, const okl::Type* type, okl::Place place);
  Operand unary(const okl::Expr& expr);
  Operand binary(const okl::Expr& expr);
  Operand combine(const okl::Expr& expr, const okl::Type* result, Operand left, Operand right);
  Operand combine_pointers(const okl::Expr& expr, const Operand& left, const Operand& right);
  Operand arithmetic(const okl::Expr& expr, const okl::Value& left, const okl::Value& right);
  Operand assignment(const okl::Expr& expr);
  Operand step(const okl::Expr& expr);
  Operand conversion(const okl::Expr& expr);
  Operand list(const okl::Expr& expr);
  Operand lane(const okl::Type* type, const Operand& value, int index, okl::Place place);
  bool is_true(const okl::Expr& expr);

  // builtins.cpp
  Operand builtin(const okl::Expr& expr);
  void update_atomically(const okl::Expr& expr);
  Operand read_atomically(const okl::Expr& expr);
  Operand view_offset(const okl::Expr& expr);
  Operand print(const okl::Expr& expr);
  Operand string(const okl::Expr& expr);
  std::string text_at(Address address, okl::Place place);

  struct Slot {
    ObjectId object = 0;
    std::uint32_t life = 0;  // Counts declarations, which make the threads' copies stale.
  };

  const okl::SourceMap& sources_;
  const okl::Function& kernel_;
  const Limits& limits_;
  Timeline timeline_;
  Objects objects_;
  std::vector<Slot> variables_;                          // By id.
  std::map<std::pair<ThreadId, int>, Slot> exclusives_;  // By thread and id.
  std::map<const void*, ObjectId> constants_;  // Strings, and values that references are bound to.
  std::vector<ObjectId> temporaries_;
  std::size_t temporaries_in_use_ = 0;
  const okl::Function* function_;
  Operand result_;
  const okl::Stmt* launch_ = nullptr;  // The outermost @outer loop that is running.
  const okl::Stmt* target_ = nullptr;  // The label that a jump has yet to reach.
};

}  // namespace kiln::check
