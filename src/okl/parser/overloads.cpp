#include <algorithm>
#include <compare>

#include "okl/parser/parser.hpp"

namespace kiln::okl {
namespace {

constexpr std::int64_t unusable = 1000;
constexpr std::int64_t wrong_count = INT64_MAX;
/// A difference in `const` only decides between overloads that are otherwise equal.
constexpr std::int64_t conversion_weight = 1 << 16;

bool is_const(const Type* type) { return innermost(type)->is_const; }

std::int64_t conversion_cost(const Type* argument, const Type* parameter) {
  if (argument->points() && parameter->is_pointer()) {
    return same_type(argument->element, parameter->element) ? 0 : unusable;
  }
  if (same_type(argument, parameter)) return 0;
  if (!argument->is_scalar() || !parameter->is_scalar()) return unusable;
  if (is_floating(argument->scalar) != is_floating(parameter->scalar)) return 6;
  if (parameter->scalar < argument->scalar) return 4;
  return parameter->scalar == ScalarKind::int32 ? 1 : 2;  // A promotion beats a conversion.
}

/// How badly the arguments suit the function.
std::int64_t mismatch(const std::vector<const Type*>& arguments, const Function& function) {
  if (arguments.size() != function.parameters.size()) return wrong_count;
  std::int64_t cost = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type* argument = arguments[i];
    const Type* parameter = function.parameters[i]->type;
    if (parameter->is(TypeKind::reference)) {
      parameter = parameter->element;
      if (is_const(argument) && !is_const(parameter)) cost += conversion_weight * unusable;
    }
    cost += conversion_weight * conversion_cost(argument, parameter);
    if (argument->points() && parameter->points()) {
      cost += int{is_const(argument->element) != is_const(parameter->element)};
    }
  }
  return cost;
}

/// Less if `a` suits the arguments better than `b` does.
std::strong_ordering compare(const std::vector<const Type*>& arguments, const Function& a,
                             const Function& b) {
  const std::int64_t cost = mismatch(arguments, a);
  if (cost == wrong_count || cost != mismatch(arguments, b)) return cost <=> mismatch(arguments, b);
  int added_consts = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Type* x = a.parameters[i]->type;
    const Type* y = b.parameters[i]->type;
    if (!x->is(TypeKind::reference) || !y->is(TypeKind::reference)) continue;
    added_consts += int{is_const(x->element)} - int{is_const(y->element)};
  }
  return added_consts <=> 0;
}

bool involves_record(const Type* type) {
  while (type->element != nullptr) type = type->element;
  return type->record != nullptr;
}

}  // namespace

/// As in C++, a template's body calls what is declared before it, or takes a struct.
bool Parser::is_callable(std::size_t declared_at, const Types& values) const {
  return instance_ == nullptr || !instance_->origin->definition ||
         declared_at < instance_->origin->definition->end ||
         std::ranges::any_of(values, involves_record);
}

Function* Parser::best_function(const Symbol& symbol, const Types& values) const {
  Function* best = nullptr;
  for (const auto& [candidate, declared_at] : symbol.functions) {
    if (candidate->role == FunctionRole::kernel || !is_callable(declared_at, values)) continue;
    if (best == nullptr || std::is_lt(compare(values, *candidate, *best))) best = candidate;
  }
  return best;
}

/// Null if `rival`, a plain function, is at least as good, or if no template is in sight.
Instance* Parser::best_instance(Place place, const Symbol& symbol, const TemplateArguments& written,
                                const Types& values, const Function* rival) {
  std::vector<Instance*> best;
  const Function* leader = rival;
  std::string refusal;
  for (Template* candidate : symbol.templates) {
    if (!is_callable(candidate->declaration.first, values)) continue;
    TemplateArguments arguments = written;
    std::string reason = deduce(at(place), *candidate, values, arguments);
    if (reason.empty()) reason = complete_arguments(place, *candidate, arguments);
    if (!reason.empty()) {
      if (refusal.empty()) refusal = std::move(reason);
      continue;
    }
    Instance& instance = declare_instance(place, *candidate, std::move(arguments));
    if (leader == nullptr || std::is_lt(compare(values, *instance.function, *leader))) {
      leader = instance.function;
      best = {&instance};
    } else if (!best.empty() && std::is_eq(compare(values, *instance.function, *leader))) {
      best.push_back(&instance);
    }
  }
  if (best.empty()) {
    if (refusal.empty() || (rival != nullptr && rival->parameters.size() == values.size())) {
      return nullptr;
    }
    program_.fail(place, "cannot use the template '{}' here: {}", symbol.templates[0]->name,
                  refusal);
  }
  const auto beats = [&](const Instance* a, const Instance* b) {
    return is_more_specialized(at(place), *a->origin, *b->origin);
  };
  Instance* winner = best[0];
  for (Instance* other : best) {
    if (other != winner && beats(other, winner)) winner = other;
  }
  for (const Instance* other : best) {
    if (other == winner || beats(winner, other)) continue;
    program_.fail(place, "this suits the templates at {} and {} equally",
                  program_.sources->name(winner->function->place),
                  program_.sources->name(other->function->place));
  }
  return winner;
}

}  // namespace kiln::okl
