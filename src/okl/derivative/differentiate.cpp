#include "okl/differentiate.hpp"

#include <algorithm>

#include "okl/derivative/forward.hpp"
#include "okl/derivative/straighten.hpp"
#include "okl/parser/parser.hpp"
#include "okl/printer/printer.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The function that callers see. It holds what the derivative needs and they do not pass: the
/// outputs' values, and the shadows of whatever does not vary.
Function& write_entry(Program& program, const Activity& activity,
                      const std::vector<Dependence>& parameters, const std::string& name,
                      std::unordered_set<const Variable*>& changes) {
  const Function& original = *activity.function;
  Builder build(program, original.place);
  Function& entry =
      program.nodes.functions.emplace_back(Function{.name = program.sources->keep(name),
                                                    .place = original.place,
                                                    .is_inline = true,
                                                    .is_defined = true,
                                                    .result = void_type()});
  Exprs arguments;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Variable& parameter = *original.parameters[i];
    const Dependence::Role role = parameters[i].role;
    const Type* array =
        build.array_of(build.with_const(parameter.type->element, false), parameters[i].count);
    const auto add = [&](std::string_view prefix, bool is_passed) {
      Variable* variable = build.variable(
          program.sources->keep(fmt::format("{}{}", prefix, parameter.name)),
          is_passed ? parameter.type : array, is_passed ? Storage::parameter : Storage::local);
      arguments.push_back(build.use(variable));
      if (is_passed) return entry.parameters.push_back(variable);
      entry.body.push_back(build.declare(variable, build.zero(array)));
    };
    add("", role == Dependence::fixed || role == Dependence::varied);
    if (!activity.variables.contains(&parameter)) continue;
    add("d_", role == Dependence::varied || role == Dependence::result);
    if (role == Dependence::varied) changes.insert(entry.parameters.back());
    for (int k = 0; role == Dependence::result && k < parameters[i].count; ++k) {
      const Expr* entry_k = build.index(arguments.back(), build.integer(k));
      entry.body.push_back(build.initialize(entry_k, build.zero(entry_k->type)));
    }
  }
  entry.body.push_back(
      build.evaluate(build.call(ForwardMode(program).derivative(activity), arguments)));
  return entry;
}

/// The rules call built-in functions, which a name of the user's must not hide.
void uncover_builtins(Program& program) {
  const auto rename = [&](std::string_view& name) {
    if (is_math_function(name) || name == "rsqrt" || name == "min" || name == "max") {
      name = program.sources->keep(fmt::format("{}_", name));
    }
  };
  for (Variable& variable : program.nodes.variables) rename(variable.name);
  for (Function& function : program.nodes.functions) rename(function.name);
}

}  // namespace

Differential differentiate(const Preprocessed& input, const std::string& function,
                           const std::vector<Dependence>& parameters, const std::string& name) {
  Program program;
  parse(input, program);
  const auto found = std::ranges::find(program.functions, function, &Function::name);
  if (found == program.functions.end() || (*found)->parameters.size() != parameters.size()) {
    program.fail(input.tokens.back().place, "the source has no function '{}' of {} parameters",
                 function, parameters.size());
  }
  // This also refuses recursion.
  for (const Function* callee : call_order(program, {*found})) {
    if (const Stmt* loop = find_statement(callee->body, &Stmt::is_parallel)) {
      program.fail(loop->place, "cannot differentiate a parallel loop");
    }
    for_each_expression(callee->body, [&](const Expr& expr) {
      if (!expr.is(ExprKind::call) || expr.function->is_defined) return;
      program.fail(expr.place, "cannot differentiate '{}', which has no definition",
                   expr.function->name);
    });
  }
  std::vector<bool> active(parameters.size());
  for (std::size_t i = 0; i < active.size(); ++i) {
    active[i] =
        parameters[i].role == Dependence::varied || parameters[i].role == Dependence::result;
  }
  ActivityAnalysis analysis(program);
  std::unordered_set<const Variable*> changes;
  Function& entry = write_entry(program, analysis.of(**found, active), parameters, name, changes);
  const std::optional<std::int64_t> flops = straighten(program, entry, changes);
  uncover_builtins(program);
  return {print(program, call_order(program, {&entry}), okl_dialect(), {}), flops};
}

}  // namespace kiln::okl
