#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

class Extractor {
 public:
  Extractor(const PassContext& context, Function& kernel)
      : context_(context), program_(context.program), kernel_(kernel), effects_(kernel) {}

  void visit(Block& block) {
    std::erase_if(block, [](const Stmt* statement) { return statement->is(StmtKind::barrier); });
    for (Stmt*& statement : block) {
      if (statement->is_outer()) {
        statement = extract(*statement);
      } else {
        visit(statement->body);
        visit(statement->otherwise);
      }
    }
  }

 private:
  Stmt* extract(Stmt& outer) {
    Builder build(program_, outer.place);
    Function& device = program_.nodes.functions.emplace_back(Function{
        .name = program_.sources->keep(fmt::format("kiln{}_{}", launches_++, kernel_.name)),
        .place = outer.place,
        .role = FunctionRole::device,
        .is_defined = true,
        .result = void_type(),
        .hints = outer.loop.hints});
    program_.functions.push_back(&device);
    Stmt* launch = build.statement(StmtKind::launch);
    launch->site = &program_.nodes.sites.emplace_back(LaunchSite{.function = &device});

    const Accesses accesses = effects_.of(outer.body);
    const auto map = !context_.dialect.is_gpu            ? map_to_range
                     : suits_one_thread(context_, outer) ? map_to_one_thread
                                                         : map_to_threads;
    device.body = map(context_, outer, *launch->site);
    capture(build, *launch->site, accesses);
    return launch;
  }

  /// The host's variables that the function uses, in order of declaration.
  std::vector<Variable*> free_variables(const Function& device) {
    auto known = declared_in(device.body);
    known.insert(device.parameters.begin(), device.parameters.end());
    known.insert(kernel_.parameters.begin(), kernel_.parameters.end());
    std::vector<Variable*> found;
    for_each_expression(device.body, [&](const Expr& expr) {
      if (expr.is(ExprKind::variable) && expr.variable->storage != Storage::file &&
          known.insert(expr.variable).second) {
        found.push_back(expr.variable);
      }
    });
    std::sort(found.begin(), found.end(), [](auto* a, auto* b) { return a->id < b->id; });
    return found;
  }

  /// Whether the device had better compute the variable itself: it is a constant, or a pointer
  /// that is derived from the kernel's parameters.
  [[nodiscard]] static bool is_recomputed(const Variable& variable) {
    if (!variable.is_immutable || variable.value == nullptr) return false;
    return find_expression(variable.value, [&](const Expr& part) {
             if (part.is(ExprKind::constant) || part.is(ExprKind::list)) return false;
             return !variable.type->is_pointer() || !is_pure(&part);
           }) == nullptr;
  }

  void capture(Builder build, LaunchSite& site, const Accesses& accesses) {
    Function& device = *site.function;
    std::vector<Variable*> captured = free_variables(device);
    while (true) {
      const auto last = std::find_if(captured.rbegin(), captured.rend(),
                                     [](const Variable* each) { return is_recomputed(*each); });
      if (last == captured.rend()) break;
      device.body.insert(device.body.begin(), build.declare(*last, (*last)->value));
      captured = free_variables(device);
    }
    captured.insert(captured.begin(), kernel_.parameters.begin(), kernel_.parameters.end());

    Substitution own;
    std::vector<Variable*> parameters;
    for (Variable* variable : captured) {
      Variable* parameter = parameters.emplace_back(build.copy_of(*variable));
      const bool is_changed = accesses.changes(variable);
      if (is_changed || variable->type->is_array() || variable->type->is(TypeKind::reference)) {
        if (context_.dialect.is_gpu || context_.dialect.has_separate_memory) {
          program_.fail(build.place(),
                        "on a GPU this loop cannot {} '{}', which is declared outside it",
                        is_changed ? "change" : "use", variable->name);
        }
        parameter->type = build.reference_to(variable->type);
        device.is_ordered = device.is_ordered || is_changed;
      }
      parameter->storage = Storage::parameter;
      parameter->is_immutable = !parameter->type->is(TypeKind::reference);
      parameter->value = nullptr;
      own[variable] = build.use(parameter);
      site.arguments.push_back(build.finish(
          {.kind = ExprKind::variable, .type = own[variable]->type, .variable = variable}));
    }
    device.parameters.insert(device.parameters.begin(), parameters.begin(), parameters.end());
    device.body = clone(program_, device.body, own);
  }

  const PassContext& context_;
  Program& program_;
  Function& kernel_;
  Effects effects_;
  int launches_ = 0;
};

/// Drops declarations that only the device needed, and reports what the host cannot compute.
void check_host_code(const Program& program, Function& kernel) {
  const Effects effects(kernel);
  for (bool dropped = true; dropped;) {
    dropped = false;
    const Objects used = [&] {
      Objects all;
      for_each_expression(kernel.body, [&](const Expr& expr) {
        if (expr.is(ExprKind::variable)) all.insert({expr.variable});
      });
      return all;
    }();
    rewrite_statements(kernel.body, [&](Stmt* statement, Block& out) {
      const bool is_idle = statement->is(StmtKind::declaration) &&
                           !used.contains({statement->variable}) &&
                           effects.of(statement->value).changes_nothing();
      dropped = dropped || is_idle;
      if (!is_idle) out.push_back(statement);
    });
  }
  for_each_statement(kernel.body, [&](const Stmt& statement) {
    for (const Expr* root : own_expressions(statement)) {
      const bool decays = root != nullptr && root->type->is_array() && !root->is(ExprKind::list);
      if (const Expr* obstacle = decays ? root : host_obstacle(root)) {
        program.fail(
            obstacle->place,
            "code outside the @outer loops, and their ranges, run on the host, which cannot "
            "read device memory or compute this; move it inside, or pass it as an argument");
      }
    }
  });
}

}  // namespace

void extract_launches(const PassContext& context, Function& kernel) {
  Extractor(context, kernel).visit(kernel.body);
  if (context.dialect.is_gpu || context.dialect.has_separate_memory) {
    check_host_code(context.program, kernel);
  }
}

}  // namespace kiln::okl
