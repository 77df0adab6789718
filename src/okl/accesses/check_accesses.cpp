#include "okl/check_accesses.hpp"

#include <algorithm>
#include <unordered_map>

#include "kiln/error.hpp"
#include "okl/accesses/paths.hpp"
#include "okl/parser/parser.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace accesses {
namespace {

constexpr int most_steps = 1'000'000;
constexpr int deepest = 500;

/// Thrown at what cannot be followed, such as a store that may go anywhere.
struct Lost {};

bool is_object(const Expr& expr) {
  return expr.is(ExprKind::variable) || expr.is(ExprKind::index) || expr.is(ExprKind::member) ||
         expr.is(ExprKind::unary, Op::dereference) ||
         (expr.is(ExprKind::call) && expr.function->result->is(TypeKind::reference));
}

/// Whether a label of the enclosing switch stands inside another statement.
bool hides_case(const Stmt* statement) {
  const auto has_case = [](const Stmt* inner) {
    return inner->is(StmtKind::case_label) || hides_case(inner);
  };
  return !statement->is(StmtKind::switch_on) &&
         (std::ranges::any_of(statement->body, has_case) ||
          std::ranges::any_of(statement->otherwise, has_case));
}

Known integer(std::int64_t value) { return {Known::number, {ScalarKind::int64, value}}; }

/// Runs a function on what is known of its values. There is no recursion, so each variable has one
/// object. The first objects are the operands.
class Follower {
 public:
  Follower(const Program& program, const Function& caller, const std::vector<Operand>& operands)
      : program_(program), caller_(caller), operands_(operands) {}

  bool run() {
    std::vector<Known> arguments;
    for (const Operand& operand : operands_) {
      arguments.push_back(memory_.allocate(operand.is_active ? Known::linear : Known::fixed));
      is_set_.emplace_back(operand.is_output ? operand.count.value_or(0) : 0);
    }
    for_each_output([&](std::size_t, const Known& address, const Type* type) {
      memory_.store(address, type, {Known::number, {type->scalar}});
    });
    for (const Variable* global : program_.globals) {
      if (innermost(global->type)->is_const) declare(*global, global->value);
    }
    enter(caller_, arguments);

    bool is_linear = true;
    for_each_output([&](std::size_t entry, const Known& address, const Type* type) {
      const Operand& operand = operands_[address.object];
      if (!is_set_[address.object][entry]) refuse_unset(operand, entry);
      is_linear &= !operand.is_active || memory_.load(address, type).is_linear();
    });
    return is_linear;
  }

 private:
  [[nodiscard]] const Type* entry_type(std::size_t operand) const {
    return caller_.parameters[operand]->type->element;
  }

  template <class Visit>
  void for_each_output(const Visit& visit) {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      for (std::size_t entry = 0; entry < is_set_[i].size(); ++entry) {
        visit(entry,
              {Known::address,
               {},
               static_cast<int>(i),
               static_cast<std::int64_t>(entry) * touched_bytes(entry_type(i))},
              entry_type(i));
      }
    }
  }

  [[noreturn]] void refuse_unset(const Operand& operand, std::size_t entry) const {
    const Expr* call =
        find_expression(caller_.body, [](const Expr& expr) { return expr.is(ExprKind::call); });
    program_.fail(call->function->place, "entry {} is never set in {}, which has {} number(s)",
                  entry, operand.name, operand.count.value_or(0));
  }

  /// Checks an access, and notes which entries of an output a store may set.
  void touch(const Known& address, const Expr& where, bool stores) {
    if (!address.is(Known::address) || address.object >= std::ssize(operands_)) return;
    const Operand& operand = operands_[address.object];
    if (!operand.count) return;
    const std::int64_t bytes = touched_bytes(entry_type(address.object));
    std::int64_t first = 0;
    std::int64_t end = *operand.count;
    if (address.offset) {
      first = (*address.offset - (*address.offset < 0 ? bytes - 1 : 0)) / bytes;
      end = (*address.offset + touched_bytes(where.type) + bytes - 1) / bytes;
    }
    if ((first < 0 || end > *operand.count) && !paths_.is_doubtful()) {
      program_.fail(where.place,
                    "this {} entry {} of {}, which has {} number(s); fields meet parameters by "
                    "position, inputs first",
                    stores ? "writes" : "reads", first < 0 ? first : end - 1, operand.name,
                    *operand.count);
    }
    std::vector<bool>& is_set = is_set_[address.object];
    end = stores ? std::min(end, std::ssize(is_set)) : 0;
    for (std::int64_t entry = std::max<std::int64_t>(first, 0); entry < end; ++entry)
      is_set[entry] = true;
  }

  Known read(const Known& address, const Expr& where) {
    touch(address, where, false);
    return memory_.load(address, where.type);
  }

  void write(const Known& address, const Expr& where, const Known& value) {
    if (!address.is(Known::address)) throw Lost{};
    touch(address, where, true);
    memory_.store(address, where.type, value);
  }

  const Known& address_of(const Variable& variable) {
    const auto found = variables_.find(&variable);
    return found != variables_.end() ? found->second : variables_[&variable] = memory_.allocate();
  }

  /// Counts a step, and a level of nesting for as long as it lives.
  class Step {
   public:
    explicit Step(Follower& owner) : depth_(owner.depth_) {
      if (++owner.steps_ > most_steps || ++depth_ > deepest) throw Lost{};
    }
    Step(const Step&) = delete;
    ~Step() { --depth_; }

   private:
    int& depth_;
  };

  // Expressions.

  /// The address of an object; nothing, of any other value.
  Known locate(const Expr& expr) {
    const Step step(*this);
    if (!is_object(expr)) {
      compute(expr);
      return {};
    }
    if (expr.is(ExprKind::call)) return call(expr);
    if (expr.is(ExprKind::variable)) {
      const Type* type = expr.variable->type;
      const Known& address = address_of(*expr.variable);
      return type->is(TypeKind::reference) ? memory_.load(address, &pointer_) : address;
    }
    if (expr.is(ExprKind::unary)) return evaluate(*expr[0]);
    const Type* whole = expr[0]->type;
    const Known base = whole->points() ? evaluate(*expr[0]) : locate(*expr[0]);
    if (expr.is(ExprKind::index)) {
      const Known position = evaluate(*expr[1]);
      return advanced(base, position,
                      is_complete(expr.type) ? static_cast<std::int64_t>(size_of(expr.type)) : 0);
    }
    if (whole->record == nullptr) return {};
    const auto field = std::ranges::find(whole->record->fields, expr.text, &Field::name);
    return advanced(base, integer(static_cast<std::int64_t>(field->offset)), 1);
  }

  Known evaluate(const Expr& expr) {
    if (!is_object(expr)) return compute(expr);
    const Known address = locate(expr);
    return expr.type->is_array() ? address : read(address, expr);
  }

  /// What initialises a `type`: for a reference, an address.
  Known evaluate_as(const Expr& expr, const Type* type) {
    if (!type->is(TypeKind::reference)) return converted(evaluate(expr), expr.type, type);
    if (same_type(type->element, expr.type)) return locate(expr);
    evaluate(expr);
    return {};
  }

  Known compute(const Expr& expr) {
    const Step step(*this);
    if (expr.stores()) return assign(expr);
    switch (expr.kind) {
      case ExprKind::constant:
        return {Known::number, expr.value};
      case ExprKind::cast:
        return evaluate_as(*expr[0], expr.type);
      case ExprKind::unary:
        return expr.op == Op::address ? locate(*expr[0]) : unary(expr);
      case ExprKind::binary:
        return expr.op == Op::logical_and || expr.op == Op::logical_or ? logical(expr)
                                                                       : binary(expr);
      case ExprKind::conditional:
        return conditional(expr);
      case ExprKind::call:
        return call(expr);
      default:
        return opaque(expr);
    }
  }

  /// A condition, as a number if it is settled.
  Known test(const Expr& expr) {
    const Known known = evaluate(expr);
    if (known.varies()) return {Known::varied};
    return converted(known, expr.type, bool_type());
  }

  Known unary(const Expr& expr) {
    const Known operand = expr.op == Op::logical_not ? test(*expr[0]) : evaluate(*expr[0]);
    if (operand.is(Known::number)) return {Known::number, apply(expr.op, operand.value)};
    return expr.op == Op::bit_not ? Known{} : operand;
  }

  Known binary(const Expr& expr) {
    const Known left = evaluate(*expr[0]);
    const Known right = evaluate(*expr[1]);
    if (expr.op == Op::comma) return right;
    return converted(combined(expr.op, left, expr[0]->type, right, expr[1]->type), expr.type,
                     expr.type);
  }

  Known logical(const Expr& expr) {
    const auto settles = [&](const Known& operand) {
      return operand.is(Known::number) && operand.value.is_true() == (expr.op == Op::logical_or);
    };
    const Known left = test(*expr[0]);
    if (left.is(Known::number)) return settles(left) ? left : test(*expr[1]);
    Known right;
    paths_.perhaps(!left.varies(), [&] { right = test(*expr[1]); });
    if (right.is(Known::number)) return settles(right) ? right : left;
    return left.kind == right.kind ? left : Known{};
  }

  Known conditional(const Expr& expr) {
    const Known condition = test(*expr[0]);
    if (condition.is(Known::number)) {
      return evaluate_as(*expr[condition.value.is_true() ? 1 : 2], expr.type);
    }
    Known yes, no;
    paths_.perhaps(!condition.varies(), [&] { yes = evaluate_as(*expr[1], expr.type); });
    paths_.perhaps(!condition.varies(), [&] { no = evaluate_as(*expr[2], expr.type); });
    if (!condition.is_fixed()) return {};
    if (yes.is_fixed() && no.is_fixed()) return {Known::fixed};
    return {yes.is_linear() && no.is_linear() ? Known::linear : Known::nothing};
  }

  Known assign(const Expr& expr) {
    const Expr& target = *expr[0];
    const bool is_step = !expr.is(ExprKind::assign);
    const Type* type = is_step ? long_type() : expr[1]->type;
    Known value = is_step ? integer(1) : evaluate(*expr[1]);
    const Known address = locate(target);
    Known old;
    if (expr.op != Op::none) {
      old = read(address, target);
      value = combined(expr.op, old, target.type, value, type);
    }
    value = converted(value, type, target.type);
    write(address, target, value);
    return expr.is(ExprKind::post_step) ? old : value;
  }

  /// A list, or a name or a function whose definition is not at hand.
  Known opaque(const Expr& expr) {
    Known result{Known::fixed};
    std::vector<Value> numbers;
    for (const Expr* operand : expr.operands) {
      const Type* type = operand->type;
      const bool may_point = type->points() || type->is(TypeKind::unknown) || holds_pointers(type);
      if (may_point && !expr.is(ExprKind::list) && !operand->is(ExprKind::string)) throw Lost{};
      const Known known = evaluate(*operand);
      result = mixed(result, known);
      if (known.is(Known::number)) numbers.push_back(known.value);
    }
    if (!expr.is(ExprKind::builtin)) return {};
    if (numbers.size() == expr.operands.size()) {
      if (const auto value = apply_function(expr.text, numbers)) result = {Known::number, *value};
    }
    return converted(result, scalar_type(ScalarKind::float64), expr.type);
  }

  Known call(const Expr& expr) {
    const Function& function = *expr.function;
    if (!function.is_defined) return opaque(expr);
    std::vector<Known> arguments(expr.operands.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = evaluate_as(*expr[i], function.parameters[i]->type);
    }
    return enter(function, arguments);
  }

  Known enter(const Function& function, const std::vector<Known>& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Variable& parameter = *function.parameters[i];
      memory_.store(address_of(parameter), stored_type(parameter.type), arguments[i]);
    }
    calls_.push_back({function.result, {}});
    const bool has_one_path = paths_.within(Paths::call, [&] { execute(function.body); });
    const Known result = has_one_path ? calls_.back().result : Known{};
    calls_.pop_back();
    return result;
  }

  // Statements.

  [[nodiscard]] const Type* stored_type(const Type* type) const {
    return type->is(TypeKind::reference) ? &pointer_ : type;
  }

  void declare(const Variable& variable, const Expr* value) {
    if (value == nullptr)
      return memory_.store(address_of(variable), stored_type(variable.type), {});
    initialize(address_of(variable), variable.type, value);
  }

  /// With no `value`, to zeros.
  void initialize(const Known& address, const Type* type, const Expr* value) {
    const Step step(*this);
    const bool is_struct = type->record != nullptr && !type->record->is_union;
    if ((!type->is_array() && !is_struct) || (value != nullptr && !value->is(ExprKind::list))) {
      const Known known =
          value != nullptr ? evaluate_as(*value, type) : converted(integer(0), long_type(), type);
      return memory_.store(address, stored_type(type), known);
    }
    for (std::int64_t i = 0; i < (is_struct ? std::ssize(type->record->fields) : type->extent);
         ++i) {
      const Type* part = is_struct ? type->record->fields[i].type : type->element;
      const std::size_t offset = is_struct ? type->record->fields[i].offset : i * size_of(part);
      const bool is_given = value != nullptr && i < std::ssize(value->operands);
      initialize(advanced(address, integer(static_cast<std::int64_t>(offset)), 1), part,
                 is_given ? (*value)[i] : nullptr);
    }
  }

  void execute(std::span<Stmt* const> block) {
    for (const Stmt* statement : block) {
      if (paths_.is_live()) execute(*statement);
    }
  }

  void execute(const Stmt& statement) {
    const Step step(*this);
    switch (statement.kind) {
      case StmtKind::declaration:
        return declare(*statement.variable, statement.value);
      case StmtKind::expression:
        evaluate(*statement.value);
        return;
      case StmtKind::if_else:
        return branch(statement);
      case StmtKind::for_loop:
      case StmtKind::do_loop:
        paths_.within(Paths::loop, [&] { loop(statement); });
        return;
      case StmtKind::switch_on:
        return choose(statement);
      case StmtKind::break_out:
        return paths_.jump(Paths::loop, Paths::choice);
      case StmtKind::continue_loop:
        return paths_.jump(Paths::turn, Paths::turn);
      case StmtKind::return_value:
        if (statement.value != nullptr) {
          const Known result = evaluate_as(*statement.value, calls_.back().type);
          calls_.back().result = result;
        }
        return paths_.jump(Paths::call, Paths::call);
      case StmtKind::go_to:
        throw Lost{};
      default:
        return execute(statement.body);
    }
  }

  void branch(const Stmt& statement) {
    const Known condition = test(*statement.condition);
    if (condition.is(Known::number)) {
      return execute(condition.value.is_true() ? statement.body : statement.otherwise);
    }
    const bool first = paths_.perhaps(!condition.varies(), [&] { execute(statement.body); });
    const bool second = paths_.perhaps(!condition.varies(), [&] { execute(statement.otherwise); });
    paths_.set_live(first || second);
  }

  /// Takes turns one by one for as long as their number is sure, and the rest all at once.
  void loop(const Stmt& statement) {
    if (statement.variable != nullptr) {
      declare(*statement.variable, statement.value);
    } else if (statement.value != nullptr) {
      evaluate(*statement.value);
    }
    const auto condition = [&] {
      return statement.condition != nullptr && paths_.is_live() ? test(*statement.condition)
                                                                : integer(1);
    };
    const auto turn = [&] {
      const Step step(*this);
      paths_.within(Paths::turn, [&] { execute(statement.body); });
      if (paths_.is_live() && statement.step != nullptr) evaluate(*statement.step);
      return condition();
    };
    Known goes_on = statement.is(StmtKind::do_loop) ? integer(1) : condition();
    for (; goes_on.is(Known::number); goes_on = turn()) {
      if (!goes_on.value.is_true() || !paths_.is_live()) return;
      if (paths_.have_parted()) break;
    }
    std::set<Memory::Entry> stored;
    std::size_t start = 0;
    do {
      start = memory_.now();
      paths_.perhaps(true, turn);
    } while (memory_.collect_since(start, stored));
  }

  void choose(const Stmt& statement) {
    const Known key = evaluate(*statement.condition);
    const Block& body = statement.body;
    if (std::ranges::any_of(body, hides_case)) throw Lost{};
    const auto follow_from = [&](Block::const_iterator label) {
      paths_.within(Paths::choice, [&] { execute({label, body.end()}); });
    };
    const auto find_label = [&](std::optional<std::int64_t> value) {
      return std::ranges::find_if(body, [&](const Stmt* label) {
        return label->is(StmtKind::case_label) &&
               (label->value != nullptr ? label->value->integer() : std::nullopt) == value;
      });
    };
    if (key.is(Known::number)) {
      const auto label = find_label(key.value.integer);
      return follow_from(label != body.end() ? label : find_label(std::nullopt));
    }
    for (auto label = body.begin(); label != body.end(); ++label) {
      if ((*label)->is(StmtKind::case_label)) paths_.perhaps(true, [&] { follow_from(label); });
    }
  }

  struct Call {
    const Type* type = nullptr;
    Known result;
  };

  const Program& program_;
  const Function& caller_;
  const std::vector<Operand>& operands_;
  const Type pointer_{.kind = TypeKind::pointer, .element = void_type()};
  Memory memory_;
  Paths paths_{memory_};
  std::unordered_map<const Variable*, Known> variables_;
  std::vector<std::vector<bool>> is_set_;
  std::vector<Call> calls_;
  int steps_ = 0;
  int depth_ = 0;
};

}  // namespace
}  // namespace accesses

bool check_accesses(const Preprocessed& input, std::string_view caller,
                    const std::vector<Operand>& operands) {
  Program program;
  try {
    parse(input, program);
  } catch (const Error&) {
    return false;
  }
  const auto found = std::ranges::find(program.functions, caller, &Function::name);
  try {
    return found != program.functions.end() && accesses::Follower(program, **found, operands).run();
  } catch (const accesses::Lost&) {
    return false;
  }
}

}  // namespace kiln::okl
