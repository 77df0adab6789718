#include "okl/parser/parser.hpp"

namespace kiln::okl {

// compound = "{" statement* "}"
Block Parser::compound() {
  const Place opening = peek().place;
  expect("{");
  scopes_.emplace_back();
  Block block;
  while (!accept("}")) {
    if (peek().kind == TokenKind::end) program_.fail(opening, "this '{{' is never closed");
    statement(block);
  }
  scopes_.pop_back();
  return block;
}

/// The body of a loop or a branch, braced or not.
Block Parser::substatement() {
  if (peek().is("{")) return compound();
  if (peek().is("}")) unexpected("a statement");
  scopes_.emplace_back();
  Block block;
  do {
    statement(block);
  } while (!block.empty() && !peek().is("}") &&
           (block.back()->is(StmtKind::label) || block.back()->is(StmtKind::case_label)));
  scopes_.pop_back();
  return block;
}

// statement = (pragma | attribute)* (for | declaration | plain statement)
void Parser::statement(Block& into) {
  const Nested nested(*this);
  Attributes leading;
  LoopInfo pragmas;
  for (attributes(leading); peek().kind == TokenKind::pragma; attributes(leading)) pragma(pragmas);
  if (leading.empty() && peek().is("}")) return;

  if (peek().is("for")) {
    for_statement(into, std::move(leading), pragmas);
  } else if (at_type()) {
    declaration(&into, std::move(leading));
  } else if (at_name() && peek(1).kind == TokenKind::identifier && find(peek().text) == nullptr) {
    if (!ignorable_declaration()) program_.fail(peek().place, "unknown type '{}'", peek().text);
  } else if (leading.empty()) {
    const bool is_loop = peek().is("while") || peek().is("do");
    plain_statement(into);
    if (is_loop) into.back()->loop.unroll = pragmas.unroll;
  } else if (leading.size() == 1 && leading[0].name == "barrier") {
    into.push_back(barrier(leading[0]));
    expect(";");
  } else if (leading.size() == 1 && leading[0].name == "atomic") {
    into.push_back(at(leading[0].place).statement(StmtKind::atomic, substatement()));
  } else {
    misplaced(leading.back());
  }
}

const Expr* Parser::condition() {
  expect("(");
  const Expr* result = here().tested(expression());
  expect(")");
  return result;
}

/// What `if constexpr` discards is not read, so it may hold what does not suit an instance.
void Parser::if_statement(Stmt& result) {
  const bool may_discard = accept("constexpr");
  const Expr* test = condition();
  if (!may_discard || !test->is(ExprKind::constant)) {
    result.condition = test;
    result.body = substatement();
    if (accept("else")) result.otherwise = substatement();
    return;
  }
  const auto branch = [&](bool is_taken) {
    if (!is_taken) return skip_statement();
    result.body = substatement();
  };
  result.kind = StmtKind::block;
  branch(test->value.is_true());
  if (accept("else")) branch(!test->value.is_true());
}

void Parser::skip_statement() {
  const Nested nested(*this);
  Attributes unused;
  for (attributes(unused); peek().kind == TokenKind::pragma; attributes(unused)) {
    while (next().kind != TokenKind::end_of_pragma) {
    }
  }
  while (peek().is("[")) skip_brackets();
  if (peek().is("{")) return skip_brackets();
  const bool is_if = accept("if");
  if (is_if || accept("for") || accept("while") || accept("switch")) {
    accept("constexpr");
    skip_brackets();
    skip_statement();
    if (is_if && accept("else")) skip_statement();
    return;
  }
  if (accept("do")) skip_statement();
  while (!accept(";")) {
    if (peek().is("}")) unexpected("';'");
    skip_brackets();
  }
}

const Expr* Parser::returned_value(Place place) {
  const Type*& result = function_->result;
  if (peek().is(";")) {
    if (result->is(TypeKind::unknown)) result = void_type();
    if (!result->is(TypeKind::void_type)) {
      program_.fail(place, "'{}' must return a value", function_->name);
    }
    return nullptr;
  }
  if (peek().is("{")) return braced_list(result);
  const Expr* value = expression();
  if (result->is(TypeKind::unknown)) result = here().value_type(value->type);
  if (result->is(TypeKind::unknown)) {
    program_.fail(place, "the type of this is not known, so '{}' must name its return type",
                  function_->name);
  }
  return here().converted(value, result);
}

void Parser::plain_statement(Block& into) {
  if (accept(";") || (peek().text.ends_with("tatic_assert") && ignorable_declaration())) return;
  Stmt* result = here().statement(StmtKind::expression);
  const auto starts = [&](std::string_view word, StmtKind kind) {
    if (peek().is(word)) result->kind = kind;
    return accept(word);
  };
  into.push_back(result);
  if (peek().is("{")) {
    result->kind = StmtKind::block;
    result->body = compound();
  } else if (starts("if", StmtKind::if_else)) {
    if_statement(*result);
  } else if (starts("while", StmtKind::for_loop) || starts("switch", StmtKind::switch_on)) {
    result->condition = condition();
    result->body = substatement();
  } else if (starts("case", StmtKind::case_label)) {
    result->value = here().integer(constant_integer("a case"));
    expect(":");
  } else if (starts("default", StmtKind::case_label)) {
    expect(":");
  } else if (at_name() && peek(1).is(":")) {
    result->kind = StmtKind::label;
    result->text = next().text;
    next();
  } else {
    if (starts("do", StmtKind::do_loop)) {
      result->body = substatement();
      expect("while");
      result->condition = condition();
    } else if (starts("goto", StmtKind::go_to)) {
      result->text = name().text;
    } else if (starts("return", StmtKind::return_value)) {
      result->value = returned_value(result->place);
    } else if (!starts("break", StmtKind::break_out) &&
               !starts("continue", StmtKind::continue_loop)) {
      result->value = expression();
    }
    expect(";");
  }
}

// for = "for" "(" (declaration | expression? ";") expression? ";" expression? (";" attribute*)* ")"
void Parser::for_statement(Block& into, Attributes all, const LoopInfo& pragmas) {
  Builder build = at(next().place);
  Stmt* loop = build.statement(StmtKind::for_loop);
  loop->loop = pragmas;
  expect("(");
  scopes_.emplace_back();
  Block declared;
  if (at_type()) {
    declaration(&declared, {});
  } else {
    if (!peek().is(";")) loop->value = expression();
    expect(";");
  }
  if (declared.size() == 1) {
    loop->variable = declared[0]->variable;
    loop->value = declared[0]->value;
    declared.clear();
  }
  if (!peek().is(";")) loop->condition = here().tested(expression());
  expect(";");
  if (!peek().is(";") && !peek().is(")")) loop->step = expression();
  while (accept(";")) attributes(all);
  expect(")");
  apply_to_loop(all, *loop);
  loop->body = substatement();
  scopes_.pop_back();
  declared.push_back(loop);
  into.push_back(declared.size() == 1 ? loop : build.statement(StmtKind::block, declared));
}

}  // namespace kiln::okl
