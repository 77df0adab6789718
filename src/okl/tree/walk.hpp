#pragma once
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Visitors see a node before its children.
void for_each_statement(const Block& block, const std::function<void(Stmt&)>& visit);
void for_each_expression(const Expr* root, const std::function<void(const Expr&)>& visit);
void for_each_expression(const Block& block, const std::function<void(const Expr&)>& visit);
/// The expressions of the statement itself, without those of its bodies. Some may be null.
[[nodiscard]] Exprs own_expressions(const Stmt& statement);

/// The first match, or null.
Stmt* find_statement(const Block& block, const std::function<bool(const Stmt&)>& matches);
const Expr* find_expression(const Expr* root, const std::function<bool(const Expr&)>& matches);
const Expr* find_expression(const Block& block, const std::function<bool(const Expr&)>& matches);

[[nodiscard]] bool mentions(const Expr* root, const Variable* variable);
[[nodiscard]] bool mentions(const Block& block, const Variable* variable);
[[nodiscard]] bool has_parallel_loop(const Block& block);
/// The variables that the block declares, at any depth.
[[nodiscard]] std::unordered_set<const Variable*> declared_in(const Block& block);
/// A `break`, `continue`, `return` or `goto` that leaves the block, or null.
[[nodiscard]] const Stmt* find_jump_out(const Block& block);
/// Whether the two are spelled alike, with the same variables.
[[nodiscard]] bool same_expression(const Expr* a, const Expr* b);
/// The variable of which an lvalue such as `a[i].m` is a part; null if it goes through a pointer.
[[nodiscard]] Variable* enclosing_variable(const Expr* lvalue);

/// Rewriters see a node after its children, and return it or its replacement.
using ExprRewriter = std::function<const Expr*(const Expr*)>;
[[nodiscard]] const Expr* rewrite(Program& program, const Expr* root, const ExprRewriter& change);
void rewrite(Program& program, const Block& block, const ExprRewriter& change);
/// `change` appends what takes the statement's place to its second argument.
void rewrite_statements(Block& block, const std::function<void(Stmt*, Block&)>& change);

using Substitution = std::unordered_map<const Variable*, const Expr*>;
[[nodiscard]] const Expr* substitute(Program& program, const Expr* root, const Substitution& map);
void substitute(Program& program, const Block& block, const Substitution& map);
/// A deep copy, in which each variable that the block declares is a new one.
[[nodiscard]] Block clone(Program& program, const Block& block, Substitution map = {});

/// The functions that `roots` need, themselves included, callees first. Recursion is an error.
[[nodiscard]] std::vector<Function*> call_order(const Program& program,
                                                const std::vector<Function*>& roots);

}  // namespace kiln::okl
