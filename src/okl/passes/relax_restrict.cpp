#include "okl/analysis/effects.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

void relax_restrict(const PassContext& context, Function& device) {
  const auto orders_device_memory = [](const Stmt& statement) {
    return statement.is(StmtKind::barrier) && statement.fence != Fence::shared_memory;
  };
  if (device.has_one_thread || find_statement(device.body, orders_device_memory) == nullptr) return;
  const Accesses accesses = Effects(device).of(device.body);
  Builder build(context.program, device.place);
  const auto relax = [&](Variable& pointer) {
    if (!pointer.type->is_restrict) return;
    Type plain = *pointer.type;
    plain.is_restrict = false;
    pointer.type = build.type(plain);
  };
  for (Variable* parameter : device.parameters) {
    if (accesses.changes(Objects{{parameter, true}})) relax(*parameter);
  }
  for_each_statement(device.body, [&](const Stmt& statement) {
    if (statement.variable != nullptr) relax(*statement.variable);
  });
}

}  // namespace kiln::okl
