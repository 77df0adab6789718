#pragma once
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Whether it names an object, rather than being a mere value.
[[nodiscard]] bool is_lvalue(const Expr* expr);

/// Makes nodes at one place, for the parser and for passes alike. It gives each expression its
/// type, folds constants, and reports operands of the wrong type.
class Builder {
 public:
  Builder(Program& program, Place place) : program_(program), place_(place) {}

  [[nodiscard]] Program& program() const { return program_; }
  [[nodiscard]] Place place() const { return place_; }

  // Types.
  const Type* type(const Type& description);
  const Type* pointer_to(const Type* element);
  const Type* reference_to(const Type* element);
  const Type* array_of(const Type* element, std::int64_t extent);
  const Type* vector_of(ScalarKind scalar, int lanes);
  const Type* with_const(const Type* base, bool is_const = true);
  /// The type of a copy of such an object: no qualifiers, and a pointer in place of an array.
  const Type* value_type(const Type* base);

  // Variables.
  Variable* variable(std::string_view name, const Type* type, Storage storage = Storage::local);
  Variable* copy_of(const Variable& original);

  // Expressions.
  const Expr* constant(Value value);
  const Expr* integer(std::int64_t value);  ///< An `int` if it fits, else a `long`.
  const Expr* zero(const Type* type);
  const Expr* use(Variable* variable);
  const Expr* unary(Op op, const Expr* operand);
  const Expr* binary(Op op, const Expr* left, const Expr* right);
  const Expr* assign(const Expr* target, const Expr* value, Op op = Op::none);
  const Expr* step(ExprKind when, Op op, const Expr* target);
  const Expr* conditional(const Expr* condition, const Expr* yes, const Expr* no);
  const Expr* index(const Expr* base, const Expr* position);
  const Expr* member(const Expr* base, std::string_view name);
  const Expr* cast(const Type* type, const Expr* operand);
  const Expr* call(Function* function, Exprs arguments);
  /// A call of a built-in function, unchecked. `call_builtin` checks those that users write.
  const Expr* builtin(std::string_view name, const Type* result, Exprs arguments = {});
  /// `value`, ready to initialise a `target`. Conversions that only C makes become casts.
  const Expr* converted(const Expr* value, const Type* target);
  /// `condition`, checked to be something that `if` can test.
  const Expr* tested(const Expr* condition);
  const Expr* with_operands(const Expr& original, Exprs operands);
  /// Stores a node whose type is set.
  const Expr* finish(Expr expr);

  // Integer arithmetic that drops `+ 0` and `* 1`.
  const Expr* add(const Expr* left, const Expr* right);
  const Expr* subtract(const Expr* left, const Expr* right);
  const Expr* multiply(const Expr* left, const Expr* right);
  /// The built-in `min` or `max`.
  const Expr* extremum(std::string_view name, const Expr* left, const Expr* right);

  // Statements.
  Stmt* statement(StmtKind kind, Block body = {});
  Stmt* declare(Variable* variable, const Expr* value = nullptr);
  /// Declares a new `const` variable.
  Stmt* let(std::string_view name, const Expr* value);
  Stmt* evaluate(const Expr* value);
  /// Stores an initialiser, which unlike an assignment's value may be that of an array.
  Stmt* initialize(const Expr* target, const Expr* value);
  Stmt* when(const Expr* condition, Block body);
  /// `for (counter = 0; counter < count; ++counter) body`
  Stmt* count(Variable* counter, const Expr* count, Block body,
              LoopRole role = LoopRole::sequential);

 private:
  const Expr* folded(const Expr& expr);
  const Expr* as_object(const Expr* expr);
  const Type* arithmetic_type(Op op, const Expr*& left, const Expr*& right);
  void check_writable(const Expr* target);

  Program& program_;
  Place place_;
};

}  // namespace kiln::okl
