#include <algorithm>
#include <utility>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Where only the launch knows a group's size, its @exclusive data has room for this many threads,
/// or for as many as fit in this many bytes of stack.
constexpr std::size_t max_threads = 4096;
constexpr std::size_t max_exclusive_bytes = std::size_t{1} << 20;

/// Whether this is the user's own call of one of OpenCL's functions that need real threads.
bool needs_threads(const Expr& expr) {
  constexpr std::array stems{"barrier", "get_local_", "get_global_", "get_enqueued_", "_group_"};
  return expr.is(ExprKind::external_call) && std::ranges::any_of(stems, [&](const char* stem) {
           return expr.text.find(stem) != std::string_view::npos && expr.text != "get_group_id";
         });
}

/// Puts each outermost @inner loop in a block of its own, and appends those blocks to `wrappers`.
void wrap_nests(Program& program, Block& block, Block& wrappers) {
  for (Stmt*& statement : block) {
    if (statement->is_inner()) {
      statement = Builder(program, statement->place).statement(StmtKind::block, {statement});
      wrappers.push_back(statement);
    } else {
      wrap_nests(program, statement->body, wrappers);
      wrap_nests(program, statement->otherwise, wrappers);
    }
  }
}

int count_uses(const Block& block, const Variable* variable) {
  int uses = 0;
  for_each_expression(block, [&](const Expr& expr) { uses += int{expr.names(variable)}; });
  return uses;
}

/// Makes @exclusive those variables of the group of which a GPU's threads would each change a copy.
void keep_own_copies(const Function& device, const Block& nests) {
  const Accesses accesses = Effects(device).of(nests);
  const auto inside = declared_in(nests);
  for_each_statement(device.body, [&](const Stmt& statement) {
    Variable* variable = statement.variable;
    if (statement.is(StmtKind::declaration) && variable->storage == Storage::local &&
        !inside.contains(variable) && accesses.changes(variable) &&
        count_uses(device.body, variable) == count_uses(nests, variable)) {
      variable->storage = Storage::exclusive;
    }
  });
}

/// Turns what each thread does in `nest` into @inner loops over the threads.
void loop_over_threads(Program& program, Stmt& nest, const std::array<const Expr*, 3>& sizes) {
  Builder build(program, nest.place);
  for (int axis = 0; axis < 3; ++axis) {
    if (sizes[axis] == nullptr || sizes[axis]->integer() == 1) continue;
    Variable* thread = build.variable("thread", int_type());
    const std::string_view id = hardware_index(build, "thread_id", axis)->text;
    const std::string_view size = hardware_index(build, "group_size", axis)->text;
    nest.body = {build.count(thread, sizes[axis], nest.body, LoopRole::inner)};
    nest.body[0]->loop.axis = axis;
    rewrite(program, nest.body, [&](const Expr* expr) {
      if (expr->is_builtin(id)) return build.use(thread);
      return expr->is_builtin(size) ? sizes[axis] : expr;
    });
  }
}

}  // namespace

bool suits_one_thread(const PassContext& context, const Stmt& outer) {
  const auto is_barrier = [](const Stmt& statement) { return statement.is(StmtKind::barrier); };
  if (!context.dialect.avoids_barriers || find_statement(outer.body, is_barrier) == nullptr) {
    return false;
  }
  Function group{.body = outer.body};
  return std::ranges::none_of(call_order(context.program, {&group}), [](const Function* each) {
    return find_expression(each->body, needs_threads) != nullptr;
  });
}

Block map_to_one_thread(const PassContext& context, Stmt& outer, LaunchSite& site) {
  Builder build(context.program, outer.place);
  Block nests;
  wrap_nests(context.program, outer.body, nests);
  const Function mapped{.body = map_to_threads(context, outer, site)};
  keep_own_copies(mapped, nests);
  // Later passes can then see how the nests' counters follow from the threads'.
  for_each_statement(nests, [](const Stmt& statement) {
    if (statement.is(StmtKind::declaration) && statement.variable->is_immutable) {
      statement.variable->value = statement.value;
    }
  });

  Block body;
  std::array<const Expr*, 3> sizes{};
  for (int axis = 0; axis < 3; ++axis) {
    if (site.group[axis] == nullptr) continue;
    sizes[axis] = build.cast(int_type(), site.group[axis]);
    if (sizes[axis]->integer()) continue;
    sizes[axis] = build.use(body.emplace_back(build.let("threads", sizes[axis]))->variable);
  }
  for (Stmt* nest : nests) loop_over_threads(context.program, *nest, sizes);
  body.insert(body.end(), mapped.body.begin(), mapped.body.end());
  site.function->has_one_thread = true;
  return body;
}

void place_on_stack(const PassContext& context, Function& device) {
  std::size_t bytes_per_thread = 0;
  for_each_statement(device.body, [&](const Stmt& statement) {
    const Variable* variable = statement.variable;
    if (variable != nullptr && variable->heap_count != nullptr &&
        !variable->heap_count->integer()) {
      bytes_per_thread += size_of(variable->type->element);
    }
  });
  const auto [x, y, z] = device.hints.max_size;
  if (bytes_per_thread > 0) {
    const std::size_t fit =
        x > 0 ? std::size_t{1} * x * y * z : max_exclusive_bytes / bytes_per_thread;
    device.room_for_threads = std::clamp<std::size_t>(fit, 1, max_threads);
  }
  const auto threads = static_cast<std::int64_t>(device.room_for_threads);

  // What `place_shared` put first stays where it is. It may be large; and if LLVM 15 sees that an
  // array is shorter than the vectors of a loop that fills it, it can lose the stores.
  std::size_t bytes = 0;
  const auto others = std::ranges::find_if(device.body, [&](const Stmt* statement) {
    const Variable* variable = statement->variable;
    return !statement->is(StmtKind::declaration) || variable->heap_count != nullptr ||
           (bytes += size_of(variable->type)) > device.shared_bytes;
  });
  Block rest(others, device.body.end());
  device.body.erase(others, device.body.end());
  rewrite_statements(rest, [&](Stmt* statement, Block& out) {
    Variable* variable = statement->variable;
    if (variable != nullptr && variable->heap_count != nullptr) {
      Builder build(context.program, statement->place);
      const Expr* count = std::exchange(variable->heap_count, nullptr);
      Variable* room = build.variable(
          "room", build.array_of(variable->type->element, count->integer().value_or(threads)));
      room->alignment = std::exchange(variable->alignment, 0);
      out.push_back(build.declare(room));
      statement->value = build.use(room);
    }
    if (variable != nullptr) variable->storage = Storage::local;
    out.push_back(statement);
  });
  device.body.insert(device.body.end(), rest.begin(), rest.end());
}

}  // namespace kiln::okl
