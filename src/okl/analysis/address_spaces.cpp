#include "okl/analysis/address_spaces.hpp"

#include <algorithm>

#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

using Shape = SpaceAnalysis::Shape;

Shape joined(SpaceAnalysis::Unknown first, Shape rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

Shape first_of(const Shape& shape, std::size_t count) {
  return {shape.begin(),
          shape.begin() + static_cast<std::ptrdiff_t>(std::min(count, shape.size()))};
}

AddressSpace home_of(const Variable& variable) {
  if (variable.storage == Storage::shared) return AddressSpace::shared;
  return variable.storage == Storage::file ? AddressSpace::constant : AddressSpace::thread;
}

std::string_view describe(AddressSpace space) {
  constexpr std::array<std::string_view, 5> names{"", "device memory", "@shared memory",
                                                  "a constant table", "a thread's own variable"};
  return names[static_cast<std::size_t>(space)];
}

}  // namespace

std::size_t pointer_levels(const Type* type) {
  std::size_t levels = 0;
  for (; type->element != nullptr; type = type->element) levels += type->is_array() ? 0 : 1;
  return levels;
}

SpaceAnalysis::SpaceAnalysis(const Program& program, const Function& function,
                             const Callees& callees, const FieldSpaces& known)
    : program_(program), callees_(callees), known_(known) {
  const Shape result = fresh(function.result);
  signature_ = result;
  for (const Variable* parameter : function.parameters) {
    const Shape shape = variable(parameter);
    signature_.insert(signature_.end(), shape.begin(), shape.end());
    if (function.role == FunctionRole::device) {
      equate(shape, fresh(parameter->type, AddressSpace::global), parameter->place);
    }
  }
  for_each_statement(function.body, [&](const Stmt& statement) {
    Shape receiver = statement.is(StmtKind::return_value) ? result : Shape();
    if (statement.variable != nullptr) receiver = variable(statement.variable);
    if (statement.value != nullptr) equate(receiver, value(statement.value), statement.place);
    if (statement.condition != nullptr) value(statement.condition);
    if (statement.step != nullptr) value(statement.step);
  });
}

std::vector<AddressSpace> SpaceAnalysis::resolve(const Shape& shape,
                                                 const std::vector<AddressSpace>& given) const {
  std::vector<AddressSpace> spaces;
  for (const Unknown unknown : shape) {
    AddressSpace space = nodes_[root(unknown)].space;
    for (std::size_t i = 0; i < given.size() && space == AddressSpace::generic; ++i) {
      if (root(signature_[i]) == root(unknown)) space = given[i];
    }
    spaces.push_back(space == AddressSpace::generic ? AddressSpace::global : space);
  }
  return spaces;
}

void SpaceAnalysis::add_field_spaces(FieldSpaces& known) const {
  for (const auto& [member, shape] : fields_) {
    std::vector<AddressSpace>& spaces = known[member];
    spaces.resize(shape.size());
    for (std::size_t level = 0; level < shape.size(); ++level) {
      if (spaces[level] == AddressSpace::generic) spaces[level] = nodes_[root(shape[level])].space;
    }
  }
}

SpaceAnalysis::Unknown SpaceAnalysis::fresh(AddressSpace space) {
  nodes_.push_back({nodes_.size(), 1, space});
  return nodes_.size() - 1;
}

Shape SpaceAnalysis::fresh(const Type* type, AddressSpace space) {
  Shape shape(pointer_levels(type));
  for (Unknown& level : shape) level = fresh(space);
  return shape;
}

SpaceAnalysis::Unknown SpaceAnalysis::root(Unknown unknown) const {
  while (nodes_[unknown].parent != unknown) unknown = nodes_[unknown].parent;
  return unknown;
}

void SpaceAnalysis::equate(const Shape& a, const Shape& b, Place place) {
  for (std::size_t level = 0; level < std::min(a.size(), b.size()); ++level) {
    Node* kept = &nodes_[root(a[level])];
    Node* merged = &nodes_[root(b[level])];
    if (kept == merged) continue;
    if (std::min(kept->space, merged->space) != AddressSpace::generic &&
        kept->space != merged->space) {
      program_.fail(
          place,
          "one pointer would reach both {} and {}, which this back end cannot express; use "
          "a pointer for each (a struct's field counts as one pointer)",
          describe(kept->space), describe(merged->space));
    }
    if (kept->size < merged->size) std::swap(kept, merged);
    merged->parent = kept->parent;
    kept->size += merged->size;
    kept->space = std::max(kept->space, merged->space);
  }
}

Shape SpaceAnalysis::variable(const Variable* variable) {
  if (const auto found = shapes_.find(variable); found != shapes_.end()) return found->second;
  const bool is_table = variable->storage == Storage::file;
  return shapes_[variable] =
             fresh(variable->type, is_table ? AddressSpace::constant : AddressSpace::generic);
}

Shape SpaceAnalysis::field(const Field* field) {
  if (pointer_levels(field->type) == 0) return {};
  if (const auto found = fields_.find(field); found != fields_.end()) return found->second;
  const Shape shape = fresh(field->type);
  if (const auto found = known_.find(field); found != known_.end()) {
    for (std::size_t level = 0; level < shape.size(); ++level) {
      nodes_[shape[level]].space = found->second[level];
    }
  }
  return fields_[field] = shape;
}

Shape SpaceAnalysis::object(const Expr* expr) {
  if (expr->is(ExprKind::variable)) {
    return joined(fresh(home_of(*expr->variable)), variable(expr->variable));
  }
  if (expr->is(ExprKind::member)) {
    const Unknown home = object(expr->operands[0])[0];
    const Record* record = expr->operands[0]->type->record;
    if (record == nullptr) return {home};
    return joined(home, field(&*std::ranges::find(record->fields, expr->text, &Field::name)));
  }
  const bool is_index = expr->is(ExprKind::index);
  if (is_index) value(expr->operands[1]);
  if (is_index || expr->is(ExprKind::unary, Op::dereference)) {
    const Expr* base = expr->operands[0];
    Shape shape = base->type->points() ? value(base) : object(base);
    return shape.empty() ? Shape{fresh()} : shape;
  }
  return joined(fresh(AddressSpace::thread), value(expr));
}

Shape SpaceAnalysis::value(const Expr* expr) {
  switch (expr->kind) {
    case ExprKind::string:
      return {fresh(AddressSpace::constant)};
    case ExprKind::unary:
      if (expr->op == Op::address) return object(expr->operands[0]);
      if (expr->op != Op::dereference) break;
      [[fallthrough]];
    case ExprKind::variable:
    case ExprKind::index:
    case ExprKind::member: {
      Shape shape = object(expr);
      if (!expr->type->is_array()) shape.erase(shape.begin());
      return shape;
    }
    case ExprKind::pre_step:
    case ExprKind::post_step:
      return value(expr->operands[0]);
    case ExprKind::conditional:
      value(expr->operands[0]);
      [[fallthrough]];
    case ExprKind::binary:
    case ExprKind::assign:
      return binary(*expr);
    case ExprKind::cast:
      return cast(*expr);
    case ExprKind::call:
      return call(*expr);
    case ExprKind::list:
      return list(*expr);
    default:
      break;
  }
  for (const Expr* operand : expr->operands) value(operand);
  return fresh(expr->type);
}

/// Of the last two operands: a comma gives the second, and all else ties them.
Shape SpaceAnalysis::binary(const Expr& expr) {
  const Shape left = value(expr[expr.operands.size() - 2]);
  Shape right = value(expr.operands.back());
  if (expr.op == Op::comma) return right;
  if (expr.op != Op::logical_and && expr.op != Op::logical_or) equate(left, right, expr.place);
  if (!expr.type->points()) return {};
  return left.empty() ? right : left;
}

Shape SpaceAnalysis::cast(const Expr& expr) {
  if (!shapes_.contains(&expr)) shapes_[&expr] = fresh(expr.type);
  Shape shape = shapes_[&expr];
  equate(shape, value(expr[0]), expr.place);
  if (!shape.empty() && expr[0]->type->is_integer()) {
    // An address that was rounded as an integer stays in its space.
    const Expr* origin = find_expression(expr[0], [](const Expr& part) {
      return part.is(ExprKind::cast) && part.type->is_integer() && part[0]->type->points();
    });
    if (origin != nullptr) equate(first_of(shape, 1), value(origin->operands[0]), expr.place);
  }
  return shape;
}

Shape SpaceAnalysis::call(const Expr& expr) {
  const SpaceAnalysis& callee = callees_.at(expr.function);
  if (!shapes_.contains(&expr)) {
    std::unordered_map<Unknown, Unknown> ours;
    const auto as_ours = [&](Shape shape) {
      for (Unknown& level : shape) {
        const Unknown key = callee.root(level);
        if (!ours.contains(key)) ours[key] = fresh(callee.nodes_[key].space);
        level = ours[key];
      }
      return shape;
    };
    shapes_[&expr] = as_ours(callee.signature_);
    for (const auto& [member, theirs] : callee.fields_) {
      equate(field(member), as_ours(theirs), expr.place);
    }
  }
  const Shape shape = shapes_[&expr];
  const std::size_t result_levels = pointer_levels(expr.function->result);
  auto next = shape.begin() + static_cast<std::ptrdiff_t>(result_levels);
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const auto levels =
        static_cast<std::ptrdiff_t>(pointer_levels(expr.function->parameters[i]->type));
    equate({next, next + levels}, value(expr[i]), expr[i]->place);
    next += levels;
  }
  return first_of(shape, result_levels);
}

Shape SpaceAnalysis::list(const Expr& expr) {
  Shape shape = fresh(expr.type);
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const Expr* part = expr[i];
    const Shape given = value(part);
    if (expr.type->record == nullptr) {
      equate(shape, given, part->place);
    } else if (!part->is(ExprKind::string) || !part->type->is_array()) {
      equate(field(&expr.type->record->fields[i]), given, part->place);
    }
  }
  return shape;
}

}  // namespace kiln::okl
