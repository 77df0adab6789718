#include "okl/derivative/tape.hpp"

#include <algorithm>
#include <bit>

#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_lines = 20'000;
constexpr int max_terms = 64;

using Uses = std::unordered_map<const Variable*, int>;

bool is_number(const Expr* expr, double number) {
  return expr->is(ExprKind::constant) && is_floating(expr->value.kind) &&
         expr->value.real == number;
}

bool is_sum(const Expr* expr) {
  return expr->is(ExprKind::binary, Op::add) || expr->is(ExprKind::binary, Op::subtract);
}

/// Drops the lines that nothing needs, and counts the uses of the others.
Uses prune(Block& lines, const Block& stores) {
  Uses uses;
  const auto count = [&](const Expr& expr) { ++uses[expr.variable]; };
  for_each_expression(stores, count);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (uses.contains((*line)->variable)) for_each_expression((*line)->value, count);
  }
  std::erase_if(lines, [&](const Stmt* line) { return !uses.contains(line->variable); });
  return uses;
}

/// Turns a sum of sums into one chain, with the products last.
class Chain {
 public:
  Chain(const Uses& uses, const Variables& changes) : uses_(uses), changes_(changes) {}

  const Expr* of(Builder build, const Expr* sum) {
    add(sum, false);
    std::stable_partition(terms_.begin(), terms_.end(), [&](const Term& term) {
      return !opened(term.value)->is(ExprKind::binary, Op::multiply);
    });
    const Expr* chain = terms_[0].value;
    if (terms_[0].is_negative) chain = build.unary(Op::negate, chain);
    for (std::size_t i = 1; i < terms_.size(); ++i) {
      chain = build.binary(terms_[i].is_negative ? Op::subtract : Op::add, chain, terms_[i].value);
    }
    return chain;
  }

 private:
  struct Term {
    const Expr* value;
    bool is_negative;
  };

  /// What a name stands for, if it is a change that has no other use.
  [[nodiscard]] const Expr* opened(const Expr* value) const {
    const bool opens = changes_.contains(value->variable) && uses_.at(value->variable) == 1;
    return opens ? value->variable->value : value;
  }

  void add(const Expr* value, bool is_negative) {
    const Expr* inside = opened(value);
    const bool negates = inside->is(ExprKind::unary, Op::negate);
    if (!(is_sum(inside) || negates) || ++opened_ > max_terms)
      return terms_.push_back({value, is_negative});
    add(inside->operands[0], is_negative != negates);
    if (!negates) add(inside->operands[1], is_negative != (inside->op == Op::subtract));
  }

  const Uses& uses_;
  const Variables& changes_;
  std::vector<Term> terms_;
  int opened_ = 0;
};

}  // namespace

const Expr* Tape::record(const Expr* expr) {
  Exprs operands = expr->operands;
  if (expr->is(ExprKind::binary, Op::add) || expr->is(ExprKind::binary, Op::multiply)) {
    std::ranges::sort(operands);
  }
  const Expr*& known = known_[{expr->kind, expr->op, expr->type->scalar, expr->text, operands,
                               expr->value.integer, std::bit_cast<std::int64_t>(expr->value.real)}];
  if (known == nullptr) known = expr->is(ExprKind::constant) ? expr : name(expr);
  return known;
}

const Expr* Tape::name(const Expr* expr) {
  need(lines_.size() < max_lines);
  lines_.push_back(
      build_.let(build_.program().sources->keep(fmt::format("t{}", lines_.size())), expr));
  return build_.use(lines_.back()->variable);
}

const Expr* Tape::cast(const Type* type, const Expr* number) {
  return same_type(type, number->type) ? number : record(build_.cast(type, number));
}

const Expr* Tape::binary(Op op, const Expr* a, const Expr* b) {
  const Type* type = build_.binary(op, a, b)->type;
  if (is_floating(type->scalar)) {
    a = cast(type, a);
    b = cast(type, b);
    if ((op == Op::add || op == Op::multiply) && a->is(ExprKind::constant)) std::swap(a, b);
    const bool scales = op == Op::multiply || op == Op::divide;
    if (is_number(b, scales ? 1 : 0)) return a;
    if (scales && is_number(b, -1)) return record(build_.unary(Op::negate, a));
    if (op == Op::multiply && is_number(b, 0)) return b;
    if (op == Op::subtract && is_number(a, 0)) return record(build_.unary(Op::negate, b));
  }
  return record(build_.binary(op, a, b));
}

Block Tape::finish(const Block& stores, Variables changes) {
  const Uses uses = prune(lines_, stores);
  for (Stmt* line : lines_) {
    if (find_expression(line->value, [&](const Expr& part) {
          return changes.contains(part.variable);
        }) == nullptr) {
      continue;
    }
    changes.insert(line->variable);
    // The variable keeps its first value, from which later chains are made.
    if (is_sum(line->value)) line->value = Chain(uses, changes).of(build_, line->value);
  }
  prune(lines_, stores);
  lines_.insert(lines_.end(), stores.begin(), stores.end());
  return lines_;
}

}  // namespace kiln::okl
