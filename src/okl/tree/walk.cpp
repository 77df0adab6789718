#include "okl/tree/walk.hpp"

#include <algorithm>
#include <bit>

#include "okl/tree/builder.hpp"

namespace kiln::okl {
namespace {

const Stmt* find_jump(const Block& block, bool can_break, bool can_continue, const Block& whole) {
  for (const Stmt* statement : block) {
    const auto is_target = [&](const Stmt& other) {
      return other.is(StmtKind::label) && other.text == statement->text;
    };
    if (statement->is(StmtKind::return_value) ||
        (statement->is(StmtKind::break_out) && !can_break) ||
        (statement->is(StmtKind::continue_loop) && !can_continue) ||
        (statement->is(StmtKind::go_to) && find_statement(whole, is_target) == nullptr)) {
      return statement;
    }
    const bool loops = statement->is_loop();
    const bool breaks = can_break || loops || statement->is(StmtKind::switch_on);
    for (const Block* part : {&statement->body, &statement->otherwise}) {
      if (const Stmt* jump = find_jump(*part, breaks, can_continue || loops, whole)) return jump;
    }
  }
  return nullptr;
}

ExprRewriter replacing(const Substitution& map) {
  return [&map](const Expr* expr) {
    if (!expr->is(ExprKind::variable)) return expr;
    const auto found = map.find(expr->variable);
    return found == map.end() ? expr : found->second;
  };
}

Block copy_statements(Program& program, const Block& block, Substitution& map) {
  Block copy;
  for (const Stmt* original : block) {
    Stmt* statement = &program.nodes.statements.emplace_back(*original);
    if (original->variable != nullptr) {
      Builder build(program, original->place);
      statement->variable = build.copy_of(*original->variable);
      map[original->variable] = build.use(statement->variable);
    }
    statement->body = copy_statements(program, original->body, map);
    statement->otherwise = copy_statements(program, original->otherwise, map);
    copy.push_back(statement);
  }
  return copy;
}

class CallOrder {
 public:
  explicit CallOrder(const Program& program) : program_(program) {}

  /// Returns the length of the longest chain of calls from `function`.
  int add(Function* function, Place call, int depth) {
    const auto [entry, is_new] = heights_.try_emplace(function, 0);
    int& height = entry->second;
    if (!is_new && height == 0) {
      program_.fail(call, "'{}' calls itself; kernels cannot recurse", function->name);
    }
    if (depth + height > max_call_depth) {
      program_.fail(call, "calls nest more than {} deep", max_call_depth);
    }
    if (!is_new) return height;
    int below = 0;
    std::vector<std::pair<Function*, Place>> callees;
    for_each_statement(function->body, [&](const Stmt& statement) {
      if (statement.site != nullptr)
        callees.emplace_back(statement.site->function, statement.place);
    });
    for_each_expression(function->body, [&](const Expr& expr) {
      if (expr.is(ExprKind::call)) callees.emplace_back(expr.function, expr.place);
    });
    for (const auto& [callee, place] : callees) {
      below = std::max(below, add(callee, place, depth + 1));
    }
    order.push_back(function);
    return height = below + 1;
  }

  std::vector<Function*> order;

 private:
  static constexpr int max_call_depth = 64;
  const Program& program_;
  std::unordered_map<const Function*, int> heights_;
};

}  // namespace

void for_each_statement(const Block& block, const std::function<void(Stmt&)>& visit) {
  for (Stmt* statement : block) {
    visit(*statement);
    for_each_statement(statement->body, visit);
    for_each_statement(statement->otherwise, visit);
  }
}

void for_each_expression(const Expr* root, const std::function<void(const Expr&)>& visit) {
  if (root == nullptr) return;
  visit(*root);
  for (const Expr* operand : root->operands) for_each_expression(operand, visit);
}

void for_each_expression(const Block& block, const std::function<void(const Expr&)>& visit) {
  find_expression(block, [&](const Expr& expr) {
    visit(expr);
    return false;
  });
}

Exprs own_expressions(const Stmt& statement) {
  if (const LaunchSite* site = statement.site) {
    Exprs all = site->arguments;
    all.insert(all.end(), site->grid.begin(), site->grid.end());
    all.insert(all.end(), site->group.begin(), site->group.end());
    return all;
  }
  return {statement.value, statement.condition, statement.step,
          statement.variable != nullptr ? statement.variable->heap_count : nullptr};
}

Stmt* find_statement(const Block& block, const std::function<bool(const Stmt&)>& matches) {
  for (Stmt* statement : block) {
    if (matches(*statement)) return statement;
    if (Stmt* found = find_statement(statement->body, matches)) return found;
    if (Stmt* found = find_statement(statement->otherwise, matches)) return found;
  }
  return nullptr;
}

const Expr* find_expression(const Expr* root, const std::function<bool(const Expr&)>& matches) {
  if (root == nullptr || matches(*root)) return root;
  for (const Expr* operand : root->operands) {
    if (const Expr* found = find_expression(operand, matches)) return found;
  }
  return nullptr;
}

const Expr* find_expression(const Block& block, const std::function<bool(const Expr&)>& matches) {
  const Expr* found = nullptr;
  find_statement(block, [&](const Stmt& statement) {
    for (const Expr* root : own_expressions(statement)) {
      if (found == nullptr) found = find_expression(root, matches);
    }
    return found != nullptr;
  });
  return found;
}

bool mentions(const Expr* root, const Variable* variable) {
  return find_expression(root, [&](const Expr& expr) { return expr.names(variable); }) != nullptr;
}

bool mentions(const Block& block, const Variable* variable) {
  return find_expression(block, [&](const Expr& expr) { return expr.names(variable); }) != nullptr;
}

bool has_parallel_loop(const Block& block) {
  return find_statement(block, &Stmt::is_parallel) != nullptr;
}

std::unordered_set<const Variable*> declared_in(const Block& block) {
  std::unordered_set<const Variable*> variables;
  for_each_statement(block, [&](const Stmt& statement) {
    if (statement.variable != nullptr) variables.insert(statement.variable);
  });
  return variables;
}

const Stmt* find_jump_out(const Block& block) { return find_jump(block, false, false, block); }

bool same_expression(const Expr* a, const Expr* b) {
  if (a == b) return true;
  if (a == nullptr || b == nullptr || a->kind != b->kind || !same_type(a->type, b->type)) {
    return false;
  }
  if (a->is(ExprKind::constant)) {
    return a->value.integer == b->value.integer && std::bit_cast<std::uint64_t>(a->value.real) ==
                                                       std::bit_cast<std::uint64_t>(b->value.real);
  }
  return a->op == b->op && a->variable == b->variable && a->function == b->function &&
         a->text == b->text &&
         std::equal(a->operands.begin(), a->operands.end(), b->operands.begin(), b->operands.end(),
                    same_expression);
}

Variable* enclosing_variable(const Expr* lvalue) {
  while (lvalue->is(ExprKind::member) ||
         (lvalue->is(ExprKind::index) && !lvalue->operands[0]->type->is_pointer())) {
    lvalue = lvalue->operands[0];
  }
  const bool direct =
      lvalue->is(ExprKind::variable) && !lvalue->variable->type->is(TypeKind::reference);
  return direct ? lvalue->variable : nullptr;
}

const Expr* rewrite(Program& program, const Expr* root, const ExprRewriter& change) {
  if (root == nullptr) return nullptr;
  Exprs operands;
  for (std::size_t i = 0; i < root->operands.size(); ++i) {
    const Expr* operand = rewrite(program, root->operands[i], change);
    if (operand == root->operands[i]) continue;
    if (operands.empty()) operands = root->operands;
    operands[i] = operand;
  }
  if (!operands.empty()) root = Builder(program, root->place).with_operands(*root, operands);
  return change(root);
}

void rewrite(Program& program, const Block& block, const ExprRewriter& change) {
  for_each_statement(block, [&](Stmt& statement) {
    const auto update = [&](const Expr*& expr) { expr = rewrite(program, expr, change); };
    update(statement.value);
    update(statement.condition);
    update(statement.step);
    if (Variable* variable = statement.variable) {
      update(variable->heap_count);
      if (variable->value != nullptr) variable->value = statement.value;
    }
    if (LaunchSite* site = statement.site) {
      std::for_each(site->arguments.begin(), site->arguments.end(), update);
      std::for_each(site->grid.begin(), site->grid.end(), update);
      std::for_each(site->group.begin(), site->group.end(), update);
    }
  });
}

void rewrite_statements(Block& block, const std::function<void(Stmt*, Block&)>& change) {
  Block result;
  for (Stmt* statement : block) {
    rewrite_statements(statement->body, change);
    rewrite_statements(statement->otherwise, change);
    change(statement, result);
  }
  block = std::move(result);
}

const Expr* substitute(Program& program, const Expr* root, const Substitution& map) {
  return rewrite(program, root, replacing(map));
}

void substitute(Program& program, const Block& block, const Substitution& map) {
  if (!map.empty()) rewrite(program, block, replacing(map));
}

Block clone(Program& program, const Block& block, Substitution map) {
  Block copy = copy_statements(program, block, map);
  substitute(program, copy, map);
  return copy;
}

std::vector<Function*> call_order(const Program& program, const std::vector<Function*>& roots) {
  CallOrder calls(program);
  for (Function* root : roots) calls.add(root, root->place, 0);
  return calls.order;
}

}  // namespace kiln::okl
