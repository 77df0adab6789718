// Variables, temporary values and calls.
#include <utility>

#include "backends/check/interpreter.hpp"

namespace kiln::check {

using okl::TypeKind;

Interpreter::Interpreter(const okl::Program& program, const okl::Function& kernel, Heap& heap,
                         const Limits& limits)
    : sources_(*program.sources),
      kernel_(kernel),
      limits_(limits),
      objects_(program, kernel, timeline_, heap, !limits.is_gpu),
      variables_(program.nodes.variables.size() + 1),
      function_(&kernel) {}

void Interpreter::run(std::span<const Given> arguments) && {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const okl::Variable& parameter = *kernel_.parameters[i];
    const Address home = create(parameter);
    if (parameter.type->is_pointer()) {
      void* const address = *static_cast<void* const*>(arguments[i].value);
      objects_.store_pointer(home, objects_.add_buffer(parameter, address, arguments[i].bytes),
                             parameter.place);
    } else {
      objects_.fill(home.object, arguments[i].value);
    }
  }
  execute(kernel_.body);
}

Address Interpreter::create(const okl::Variable& variable) {
  Slot& slot = variables_[variable.id];
  if (slot.object == 0) slot.object = objects_.add_object(&variable);
  ++slot.life;
  objects_.reset(slot.object,
                 variable.type->is(TypeKind::reference) ? sizeof(void*) : size_of(variable.type));
  return {slot.object, 0};
}

void Interpreter::declare(const okl::Variable& variable, const okl::Expr* value) {
  const Address home = create(variable);
  if (value == nullptr) return;
  const std::size_t in_use = temporaries_in_use_;
  Operand operand = operand_for(variable.type, *value);
  const ObjectId bound = Address::unpack(operand).object;
  if (variable.type->is(TypeKind::reference) && temporaries_in_use_ > in_use &&
      bound == temporaries_[temporaries_in_use_ - 1]) {
    ObjectId& kept = constants_[&variable];
    if (kept == 0) kept = objects_.add_object(nullptr);
    objects_.duplicate(kept, bound);
    operand = Address{kept, Address::unpack(operand).offset}.packed();
  }
  put(home, variable.type, operand, variable.place);
}

Address Interpreter::variable_address(const okl::Variable& variable, okl::Place place) {
  if (variables_[variable.id].object == 0) {
    // A file's constant at its first use, or a variable whose declaration was jumped over.
    const bool is_file = variable.storage == okl::Storage::file;
    declare(variable, is_file ? variable.value : nullptr);
    if (is_file && variable.value == nullptr) objects_.fill(variables_[variable.id].object);
  }
  const Address home = variable.storage == okl::Storage::exclusive
                           ? exclusive_copy(variable)
                           : Address{variables_[variable.id].object, 0};
  if (!variable.type->is(TypeKind::reference)) return home;
  return Address::unpack(objects_.load(home, okl::ScalarKind::uint64, place));
}

Address Interpreter::exclusive_copy(const okl::Variable& variable) {
  ThreadId thread = timeline_.thread();
  for (std::int32_t& index : thread) index = std::max(index, 0);
  const Slot& declared = variables_[variable.id];
  Slot& copy = exclusives_[{thread, variable.id}];
  if (copy.object == 0) copy.object = objects_.add_object(&variable);
  if (copy.life != declared.life) objects_.duplicate(copy.object, declared.object);
  copy.life = declared.life;
  return {copy.object, 0};
}

Address Interpreter::temporary(const okl::Type* type) {
  if (temporaries_in_use_ == temporaries_.size()) {
    temporaries_.push_back(objects_.add_object(nullptr));
  }
  const ObjectId object = temporaries_[temporaries_in_use_++];
  objects_.reset(object, size_of(type));
  return {object, 0};
}

Interpreter::Operand Interpreter::operand_for(const okl::Type* type, const okl::Expr& value) {
  if (type->is(TypeKind::reference)) {
    if (same_type(type->element, value.type)) return locate(value).packed();
    const Operand converted = operand_for(type->element, value);
    const Address copy = temporary(type->element);
    put(copy, type->element, converted, value.place);
    return copy.packed();
  }
  const Operand operand = evaluate(value);
  if (type->is_scalar()) return convert(operand, type->scalar);
  if (type->is_pointer() || type->is(TypeKind::void_type)) return operand;
  const Address copy = temporary(type);
  if (value.is(okl::ExprKind::string)) objects_.fill(copy.object);
  const bool is_shorter = value.type->is_array() && size_of(value.type) < size_of(type);
  objects_.copy(copy, Address::unpack(operand), is_shorter ? value.type : type, value.place);
  return copy.packed();
}

void Interpreter::put(Address to, const okl::Type* type, const Operand& value, okl::Place place) {
  if (type->is_scalar()) {
    objects_.store(to, convert(value, type->scalar), place);
  } else if (type->is_pointer() || type->is(TypeKind::reference)) {
    objects_.store_pointer(to, Address::unpack(value), place);
  } else {
    objects_.copy(to, Address::unpack(value), type, place);
  }
}

Interpreter::Operand Interpreter::call(const okl::Expr& expr) {
  const okl::Function& callee = *expr.function;
  if (!callee.is_defined) objects_.fail(expr.place, "this function is declared but never defined");
  const okl::Type* type = callee.result;
  const bool is_aggregate = type->is_vector() || type->record != nullptr;
  const Address kept = is_aggregate ? temporary(type) : Address{};

  std::vector<Operand> arguments;
  arguments.reserve(expr.operands.size());
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    arguments.push_back(operand_for(callee.parameters[i]->type, *expr[i]));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const okl::Variable& parameter = *callee.parameters[i];
    put(create(parameter), parameter.type, arguments[i], expr[i]->place);
  }

  const okl::Function* const caller = std::exchange(function_, &callee);
  const Flow flow = execute(callee.body);
  function_ = caller;
  if (flow != Flow::leave_function && !type->is(TypeKind::void_type)) {
    objects_.fail(expr.place, fmt::format("'{}' ended without returning a value", callee.name));
  }
  if (!is_aggregate) return result_;
  put(kept, type, result_, expr.place);
  return kept.packed();
}

}  // namespace kiln::check
