#include <algorithm>

#include "okl/analysis/loops.hpp"
#include "okl/printer/printer.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// For "unroll fully" where the dialect needs a count and the loop's is not known until inlining.
constexpr std::int64_t default_unroll = 32;
constexpr std::int64_t max_unroll = 1024;

std::string attributes(const LoopInfo& loop) {
  if (loop.tile != nullptr) return "; @tile(...)";
  if (loop.collapse > 0) return fmt::format("; @collapse({})", loop.collapse);
  if (loop.role == LoopRole::sequential) return "";
  if (loop.role == LoopRole::simd) return "; @simd";
  return fmt::format("; {}{}{}", loop.role == LoopRole::outer ? "@outer" : "@inner",
                     loop.axis < 0 ? "" : fmt::format("({})", loop.axis),
                     loop.no_barrier ? " @nobarrier" : "");
}

bool declares_addressable(const Block& body) {
  const auto own = declared_in(body);
  return std::any_of(
             own.begin(), own.end(),
             [](const Variable* each) { return each->type->is_array() || each->type->record; }) ||
         find_expression(body, [&](const Expr& expr) {
           return expr.is(ExprKind::unary, Op::address) &&
                  own.contains(enclosing_variable(expr[0]));
         }) != nullptr;
}

}  // namespace

void Printer::block(const Block& statements) {
  const std::size_t names_before = scoped_names_.size();
  ++indent_;
  // A block that is all of another needs no braces of its own.
  const Block* bare = &statements;
  while (bare->size() == 1 && bare->front()->is(StmtKind::block)) bare = &bare->front()->body;
  for (const Stmt* each : *bare) statement(*each);
  --indent_;
  close_scope(names_before);
}

void Printer::statement(const Stmt& statement) {
  const Place place = statement.place;
  const auto braced = [&](const std::string& opening) {
    line(opening + "{", place);
    block(statement.body);
    line("}");
  };
  switch (statement.kind) {
    case StmtKind::block:
      return braced("");
    case StmtKind::declaration:
      return declaration(statement);
    case StmtKind::expression:
      return line(expression(statement.value) + ";", place);
    case StmtKind::if_else:
      return branch(statement);
    case StmtKind::for_loop:
    case StmtKind::do_loop:
      return loop(statement);
    case StmtKind::switch_on:
      return braced(fmt::format("switch ({}) ", expression(statement.condition)));
    case StmtKind::case_label:
      return line(
          statement.value ? fmt::format("case {}:;", expression(statement.value)) : "default:;",
          place);
    case StmtKind::label:
      return line(safe_name(statement.text) + ":;", place);
    case StmtKind::go_to:
      return line(fmt::format("goto {};", safe_name(statement.text)), place);
    case StmtKind::break_out:
      return line("break;", place);
    case StmtKind::continue_loop:
      return line("continue;", place);
    case StmtKind::return_value:
      return line(
          statement.value ? fmt::format("return {};", expression(statement.value)) : "return;",
          place);
    case StmtKind::barrier:
      for (const Stmt* collective : statement.body) declaration(*collective);
      return line(fmt::format("{};", dialect_.barriers[static_cast<std::size_t>(statement.fence)]),
                  place);
    case StmtKind::atomic:
      if (statement.fence == Fence::all_memory && !dialect_.critical.empty())
        line(dialect_.critical);
      return braced(dialect_.is_okl ? "@atomic " : "");
    case StmtKind::launch:
      return launch(statement);
  }
}

std::string Printer::alignment(const Variable& variable) {
  std::size_t bytes = variable.alignment;
  const std::size_t size = size_of(variable.type);
  if (innermost(variable.type)->is_vector() || (variable.type->is_array() && size >= 32)) {
    bytes = std::max(bytes, std::min(dialect_.array_alignment, size & (0 - size)));
    if (size >= dialect_.array_alignment) bytes = std::max(bytes, dialect_.array_alignment);
  }
  if (bytes == 0 || dialect_.is_okl) return "";
  return fill(dialect_.aligned, {std::to_string(std::max(bytes, alignment_of(variable.type)))});
}

std::string Printer::definition(const Variable& variable, const Expr* value) {
  std::string text = declarator(variable.type, declare_name(variable));
  return value == nullptr ? text : text + " = " + initializer(value);
}

void Printer::declaration(const Stmt& statement) {
  const Variable& variable = *statement.variable;
  Builder build(program_, statement.place);
  std::string text;
  if (variable.heap_count != nullptr && !dialect_.is_okl) {
    const std::string owner = fmt::format("kiln_heap_{}", variable.id);
    const std::string bytes = fmt::format("{}UL * {}", size_of(variable.type->element),
                                          expression(variable.heap_count, precedence(Op::negate)));
    line(intrinsic(*dialect_.find_intrinsic("heap"), {owner, bytes}) + ";", statement.place);
    text = fmt::format("{} = ({}){}.aligned({})", definition(variable, nullptr),
                       declarator(build.value_type(variable.type)), owner,
                       std::max({variable.alignment, alignment_of(variable.type->element),
                                 dialect_.array_alignment}));
  } else if (variable.dynamic_offset && !dialect_.is_okl) {
    text = fmt::format("{} = *({})(kiln_shared + {})",
                       declarator(build.reference_to(variable.type), declare_name(variable)),
                       declarator(build.pointer_to(variable.type)), *variable.dynamic_offset);
  } else {
    text = alignment(variable);
    if (variable.storage == Storage::shared) text += dialect_.shared;
    if (variable.storage == Storage::exclusive) text += "@exclusive ";
    text += definition(variable, statement.value);
  }
  line(text + ";", statement.place);
}

void Printer::branch(const Stmt& statement) {
  const Stmt* arm = &statement;
  for (std::string_view opening; true; opening = "} else ") {
    line(fmt::format("{}if ({}) {{", opening, expression(arm->condition)), arm->place);
    block(arm->body);
    if (arm->otherwise.size() != 1 || !arm->otherwise[0]->is(StmtKind::if_else)) break;
    arm = arm->otherwise[0];
  }
  if (!arm->otherwise.empty()) {
    line("} else {");
    block(arm->otherwise);
  }
  line("}");
}

void Printer::loop_pragma(const Stmt& statement) {
  const LoopInfo& info = statement.loop;
  if (info.directive != nullptr) {
    line(expression(info.directive));
  } else if (info.role == LoopRole::simd && !dialect_.simd.empty() &&
             shape_of(program_, statement) && statement.variable->is_immutable &&
             find_jump_out(statement.body) == nullptr) {
    line(declares_addressable(statement.body) ? dialect_.simd_with_arrays : dialect_.simd);
  } else if (info.unroll == LoopInfo::unroll_fully && !dialect_.unroll_fully.empty()) {
    line(dialect_.unroll_fully);
  } else if (info.unroll != 0 && !dialect_.unroll.empty() && statement.condition != nullptr) {
    std::int64_t count = info.unroll;
    if (count == LoopInfo::unroll_fully) {
      count = constant_trips(program_, statement).value_or(default_unroll);
    }
    line(fill(dialect_.unroll, {std::to_string(std::clamp<std::int64_t>(count, 1, max_unroll))}));
  }
}

void Printer::loop(const Stmt& statement) {
  loop_pragma(statement);
  if (statement.is(StmtKind::do_loop)) {
    line("do {", statement.place);
    block(statement.body);
    return line(fmt::format("}} while ({});", expression(statement.condition)),
                statement.condition->place);
  }
  const std::size_t names_before = scoped_names_.size();
  const auto part = [&](const Expr* expr) { return expr != nullptr ? expression(expr) : ""; };
  const std::string start = statement.variable != nullptr
                                ? definition(*statement.variable, statement.value)
                                : part(statement.value);
  if (start.empty() && statement.step == nullptr && statement.condition != nullptr) {
    line(fmt::format("while ({}) {{", part(statement.condition)), statement.place);
  } else {
    line(fmt::format("for ({}; {}; {}{}) {{", start, part(statement.condition),
                     part(statement.step), dialect_.is_okl ? attributes(statement.loop) : ""),
         statement.place);
  }
  block(statement.body);
  line("}");
  close_scope(names_before);
}

void Printer::launch(const Stmt& statement) {
  const LaunchSite& site = *statement.site;
  const std::string name = entry_name(*site.function);
  if (dialect_.is_okl) {
    const auto sizes = [&](const std::array<const Expr*, 3>& counts) {
      Texts texts;
      for (const Expr* count : counts) texts.push_back(count ? expression(count, 2) : "1");
      return fill("{$*}", texts);
    };
    return line(fmt::format("{}<<<{}, {}>>>{};", name, sizes(site.grid), sizes(site.group),
                            fill("($*)", arguments(site.arguments))));
  }
  std::string leading;
  for (const std::string& argument : arguments(site.arguments)) leading += argument + ", ";
  const Dialect& runner = site.function->is_ordered ? serial_dialect() : dialect_;
  line(intrinsic(*runner.find_intrinsic("launch"), {name, leading, expression(site.grid[0], 2)}) +
           ";",
       statement.place);
}

}  // namespace kiln::okl
