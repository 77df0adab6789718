#include <algorithm>
#include <map>
#include <span>

#include "okl/analysis/address_spaces.hpp"
#include "okl/passes/dialect_passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

using Spaces = std::vector<AddressSpace>;

constexpr std::size_t max_copies = 10'000;

/// `type` as an object in `home`, with its pointers reaching `spaces`, outermost first.
const Type* placed(Builder build, const Type* type, std::span<const AddressSpace> spaces,
                   AddressSpace home = AddressSpace::generic) {
  if (spaces.empty() && home == AddressSpace::generic) return type;
  Type result = *type;
  if (type->is_array()) {
    result.element = placed(build, type->element, spaces, home);
  } else {
    result.space = home;
    if (type->is_pointer())
      result.element = placed(build, type->element, spaces.subspan(1), spaces[0]);
  }
  return build.type(result);
}

const Type* placed_all_in(Builder build, const Type* type, AddressSpace space) {
  return placed(build, type, Spaces(pointer_levels(type), space));
}

bool is_null_pointer(const Expr* expr) {
  if (!expr->is(ExprKind::cast) || !expr->type->is_pointer()) return false;
  return expr->operands[0]->integer() == 0 || expr->operands[0]->is_builtin("null");
}

const Record* record_under(const Type* type) {
  while (type->element != nullptr) type = type->element;
  return type->record;
}

void fix_to_device_memory(const Record* record, FieldSpaces& fields) {
  if (record == nullptr) return;
  for (const Field& field : record->fields) {
    if (fields.try_emplace(&field, pointer_levels(field.type), AddressSpace::global).second) {
      fix_to_device_memory(record_under(field.type), fields);
    }
  }
}

/// Pointers that the host may have written, or that are read as another type, reach device memory.
FieldSpaces fixed_fields(const Program& program, const std::vector<Function*>& functions) {
  FieldSpaces fields;
  for (const Record& record : program.nodes.records) {
    if (record.is_union) fix_to_device_memory(&record, fields);
  }
  for (const Variable* table : program.globals)
    fix_to_device_memory(record_under(table->type), fields);
  for (const Function* function : functions) {
    for (const Variable* parameter : function->parameters) {
      if (function->role == FunctionRole::device)
        fix_to_device_memory(record_under(parameter->type), fields);
    }
    for_each_expression(function->body, [&](const Expr& expr) {
      const bool is_punned = expr.is(ExprKind::cast) && expr.type->is_pointer() &&
                             record_under(expr.type) != record_under(expr[0]->type);
      if (is_punned || expr.is_builtin("reinterpret"))
        fix_to_device_memory(record_under(expr.type), fields);
    });
  }
  return fields;
}

class Specializer {
 public:
  Specializer(Program& program, const std::vector<Function*>& functions) : program_(program) {
    for (Function* function : functions) {
      // A plain 0 is a null pointer in every space; `(void*)0` need not be.
      rewrite(program, function->body, [&](const Expr* expr) {
        if (!is_null_pointer(expr)) return expr;
        return Builder(program, expr->place).builtin("null", expr->type);
      });
    }
    // What one function decides of a field binds the others, so repeat until nothing is learned.
    FieldSpaces learned = fixed_fields(program, functions);
    do {
      fields_ = learned;
      analyses_.clear();
      for (const Function* function : functions) {
        analyses_.try_emplace(function, SpaceAnalysis(program, *function, analyses_, fields_))
            .first->second.add_field_spaces(learned);
      }
    } while (learned != fields_);
  }

  [[nodiscard]] Spaces spaces_of(const Field& field) const {
    const auto found = fields_.find(&field);
    Spaces spaces = found != fields_.end() ? found->second : Spaces(pointer_levels(field.type));
    std::ranges::replace(spaces, AddressSpace::generic, AddressSpace::global);
    return spaces;
  }

  /// The copy of `function` whose signature has the `given` spaces.
  Function* copy_for(const Function& function, const Spaces& given) {
    Function*& known = copies_[{&function, given}];
    if (known != nullptr) return known;
    if (copies_.size() > max_copies) {
      program_.fail(function.place, "helpers are called with more than {} mixes of address spaces",
                    max_copies);
    }
    Function& copy = program_.nodes.functions.emplace_back(function);
    known = &copy;
    Copier{*this, analyses_.at(&function), given}.fill(copy);
    order_.push_back(&copy);
    return &copy;
  }

  [[nodiscard]] const std::vector<Function*>& order() const { return order_; }

 private:
  struct Copier {
    Specializer& owner;
    const SpaceAnalysis& analysis;
    const Spaces& given;
    std::unordered_map<const Variable*, Variable*> variables{};

    void fill(Function& function) {
      Spaces result = analysis.resolve(analysis.signature(), given);
      result.resize(pointer_levels(function.result));
      function.result = placed({owner.program_, function.place}, function.result, result);
      for (Variable*& parameter : function.parameters) parameter = copy(parameter);
      function.body = copy(function.body);
    }

    Variable* copy(Variable* variable) {
      if (variable->storage == Storage::file) {
        if (innermost(variable->type)->is_const) return variable;
        owner.program_.fail(variable->place,
                            "on this back end, '{}' must be const or a kernel's argument",
                            variable->name);
      }
      Variable*& own = variables[variable];
      if (own == nullptr) {
        Builder build(owner.program_, variable->place);
        own = build.copy_of(*variable);
        own->type = placed(build, own->type, analysis.resolve(analysis.shape_of(variable), given));
      }
      return own;
    }

    const Expr* copy(const Expr* expr) {
      if (expr == nullptr || expr->is(ExprKind::constant)) return expr;
      Builder build(owner.program_, expr->place);
      Expr result = *expr;
      for (const Expr*& operand : result.operands) operand = copy(operand);
      if (expr->is(ExprKind::variable)) result.variable = copy(expr->variable);
      if (expr->is(ExprKind::cast)) {
        result.type = placed(build, expr->type, analysis.resolve(analysis.shape_of(expr), given));
      }
      if (expr->is(ExprKind::call)) {
        result.function =
            owner.copy_for(*expr->function, analysis.resolve(analysis.shape_of(expr), given));
      }
      return build.finish(std::move(result));
    }

    Block copy(const Block& block) {
      Block result;
      for (const Stmt* original : block) {
        Stmt& statement = owner.program_.nodes.statements.emplace_back(*original);
        if (statement.variable != nullptr) statement.variable = copy(statement.variable);
        for (const Expr** part : {&statement.value, &statement.condition, &statement.step}) {
          *part = copy(*part);
        }
        statement.body = copy(statement.body);
        statement.otherwise = copy(statement.otherwise);
        result.push_back(&statement);
      }
      return result;
    }
  };

  Program& program_;
  FieldSpaces fields_;
  SpaceAnalysis::Callees analyses_;
  std::map<std::pair<const Function*, Spaces>, Function*> copies_;
  std::vector<Function*> order_;
};

}  // namespace

void assign_address_spaces(Program& program, std::vector<Function*>& functions) {
  Specializer specializer(program, functions);
  for (const Function* function : functions) {
    if (function->role == FunctionRole::device) specializer.copy_for(*function, {});
  }
  functions = specializer.order();
  for (Record& record : program.nodes.records) {
    for (Field& field : record.fields) {
      field.type = placed({program, record.place}, field.type, specializer.spaces_of(field));
    }
  }
  for (Variable* table : program.globals) {
    table->type = placed_all_in({program, table->place}, table->type, AddressSpace::constant);
  }
}

}  // namespace kiln::okl
