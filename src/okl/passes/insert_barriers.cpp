#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The accesses of a stretch of code that no barrier in it keeps from its neighbours.
struct Exposure {
  Accesses head;  ///< Those that may come before its first barrier.
  Accesses tail;  ///< Those that may come after its last.
  bool always_waits = false;
};

Accesses keep_if(Accesses accesses, bool (*wanted)(const Object&)) {
  for (Objects* objects : {&accesses.reads, &accesses.writes, &accesses.atomics}) {
    std::erase_if(*objects, [&](const Object& object) { return !wanted(object); });
  }
  return accesses;
}

Accesses in_memory(Accesses accesses) {
  return keep_if(std::move(accesses), [](const Object& object) { return !object.is_private(); });
}

class BarrierPlacer {
 public:
  BarrierPlacer(Program& program, const Function& kernel) : program_(program), effects_(kernel) {}

  void visit_host(const Block& block) {
    for (Stmt* statement : block) {
      if (!statement->is_outer()) {
        visit_host(statement->body);
        visit_host(statement->otherwise);
      } else if (!inner_nests(statement->body).empty()) {
        global_ = keep_if(effects_.of(statement->body),
                          [](const Object& object) { return object.is_global(); });
        place(statement->body, {});
      }
    }
  }

 private:
  /// Places barriers in a block that follows the accesses `pending`.
  Exposure place(Block& block, const Accesses& pending) {
    Exposure whole{.tail = pending};
    Block result;
    for (Stmt* statement : block) {
      const Exposure part = exposure_of(statement);
      if (whole.tail.conflicts_with(part.head)) {
        result.push_back(barrier(statement->place, whole.tail));
        whole.tail = {};
        whole.always_waits = true;
      }
      if (!whole.always_waits) whole.head.merge(part.head);
      if (part.always_waits) whole.tail = {};
      whole.tail.merge(part.tail);
      whole.always_waits = whole.always_waits || part.always_waits;
      result.push_back(statement);
    }
    block = std::move(result);
    return whole;
  }

  /// A barrier need only fence @shared memory if no access to device memory depends on it.
  Stmt* barrier(Place place, const Accesses& before) {
    Stmt* result = Builder(program_, place).statement(StmtKind::barrier);
    const Accesses global =
        keep_if(before, [](const Object& object) { return object.is_global(); });
    if (!global.conflicts_with(global_)) result->fence = Fence::shared_memory;
    return result;
  }

  Exposure exposure_of(Stmt* statement) {
    if (statement->is(StmtKind::barrier)) {
      return {.always_waits = statement->fence != Fence::sub_group};
    }
    const auto involves_group = [](const Stmt& part) {
      return part.is_inner() || part.is(StmtKind::barrier);
    };
    if (statement->is_inner() || find_statement({statement}, involves_group) == nullptr) {
      if (statement->is_inner() && !is_innermost(*statement)) place(statement->body, {});
      const Accesses all = in_memory(effects_.of(Block{statement}));
      return {all, statement->loop.no_barrier ? Accesses{} : all};
    }
    Accesses header;
    for (const Expr* expr : own_expressions(*statement)) header.merge(in_memory(effects_.of(expr)));
    if (statement->is(StmtKind::switch_on)) return exposure_of_switch(*statement, header);
    Exposure result = place(statement->body, header);
    if (statement->is(StmtKind::if_else)) {
      const Exposure other = place(statement->otherwise, header);
      result.head.merge(other.head);
      result.tail.merge(other.tail);
      result.always_waits = result.always_waits && other.always_waits;
    } else if (statement->is_loop() && !statement->is_outer()) {
      close_loop(*statement, header, result);
    }
    result.head.merge(header);
    return result;
  }

  /// Keeps each pass through a loop's body from the next.
  void close_loop(Stmt& loop, const Accesses& header, Exposure& body) {
    if (find_jump_out(loop.body) != nullptr) {
      body.tail = in_memory(effects_.of(loop.body));
      body.always_waits = false;
      if (body.tail.conflicts_with(header)) wait_before_continuing(loop.body, body.tail);
    }
    if (body.tail.conflicts_with(header)) {
      loop.body.push_back(barrier(loop.place, body.tail));
      if (find_jump_out(loop.body) == nullptr) body.tail = {};
    }
    if (body.tail.conflicts_with(body.head)) {
      loop.body.insert(loop.body.begin(), barrier(loop.place, global_));
      body.head = {};
      body.always_waits = true;
    }
    body.tail.merge(header);
    body.always_waits = body.always_waits && constant_trips(program_, loop).value_or(0) > 0;
  }

  void wait_before_continuing(Block& block, const Accesses& before) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (block[i]->is(StmtKind::continue_loop)) {
        block.insert(block.begin() + i, barrier(block[i]->place, before));
        ++i;
      } else if (!block[i]->is_loop()) {
        wait_before_continuing(block[i]->body, before);
        wait_before_continuing(block[i]->otherwise, before);
      }
    }
  }

  /// Any case may be the first or the last to run.
  Exposure exposure_of_switch(Stmt& choice, const Accesses& header) {
    Accesses all = in_memory(effects_.of(choice.body));
    all.merge(header);
    Block result;
    Block arm;
    Accesses pending = header;
    const auto finish_arm = [&] {
      pending = place(arm, pending).tail;
      pending.merge(header);
      result.insert(result.end(), arm.begin(), arm.end());
      arm.clear();
    };
    for (Stmt* statement : choice.body) {
      if (statement->is(StmtKind::case_label)) finish_arm();
      (statement->is(StmtKind::case_label) ? result : arm).push_back(statement);
    }
    finish_arm();
    choice.body = std::move(result);
    return {all, all};
  }

  Program& program_;
  Effects effects_;
  Accesses global_;  // All that the group does to device memory.
};

}  // namespace

void insert_barriers(const PassContext& context, Function& kernel) {
  if (context.options.implicit_barriers)
    BarrierPlacer(context.program, kernel).visit_host(kernel.body);
}

}  // namespace kiln::okl
