#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/launch_plan.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/line_product.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// No device has more threads along an axis of a group.
constexpr std::int64_t max_group_width = 1 << 14;

/// How an @inner loop's iterations find their threads.
enum class Mapping : std::uint8_t {
  one_each,  ///< Thread i runs iteration i, if there is one.
  checked,   ///< The same, but only @max_inner_dims says that there are threads enough.
  strided,   ///< The threads along its axis share them out.
  spread,    ///< All the threads of the group share them out.
};

struct Axis {
  const Expr* size = nullptr;  ///< Null if no loop takes this axis.
  bool is_exact = true;        ///< Whether every loop on it has just that many iterations.
};

class Mapper {
 public:
  Mapper(Program& program, Stmt& outer, LaunchSite& site, std::int64_t max_axis_threads)
      : program_(program),
        site_(site),
        max_axis_threads_(max_axis_threads),
        is_known_(known_before_launch({&outer})) {
    const Block loops = sizing_loops(outer.body);
    for (int axis = 0; axis < 3; ++axis) size_axis({program, outer.place}, axis, loops, outer);
    set_launch_bounds(outer.place);
  }

  /// `around` has a bit for each axis that an enclosing @inner loop takes.
  void map(Block& block, unsigned around) {
    for (Stmt*& statement : block) {
      const int axis = statement->is_inner() ? statement->loop.axis : -1;
      const bool is_leaf = statement->is_inner() && is_innermost(*statement);
      const unsigned inside = axis < 0 ? around : around | 1U << axis;
      map(statement->body, inside);
      map(statement->otherwise, inside);
      if (statement->is_outer()) statement = map_outer(*statement);
      if (statement->is_inner()) statement = map_inner(*statement, is_leaf ? inside : ~0U);
    }
  }

  /// Gives the hardware each `sub_group_multiply` that every thread of the group is sure to reach.
  void use_matrix_units(const Block& block, unsigned around, bool is_reached_by_all) {
    for (Stmt* statement : block) {
      unsigned inside = around;
      bool all = is_reached_by_all && (around == 0 || find_jump_out({statement}) == nullptr);
      is_reached_by_all = all;
      if (statement->is_inner()) {
        inside |= statement->loop.axis < 0 ? 8U : 1U << statement->loop.axis;
        all = all && fills_its_axis(*statement);
      } else if (around != 0 && statement->condition != nullptr) {
        all = all && constant_trips(program_, *statement).has_value();
      }
      use_matrix_units(statement->body, inside, all);
      use_matrix_units(statement->otherwise, inside, all);
      if (!statement->is(StmtKind::expression) || !is_line_product(*statement->value)) continue;
      for (int axis = 0; axis < 3; ++axis) {
        all = all && ((around >> axis & 1U) != 0 || axes_[axis].size == nullptr);
      }
      const Expr& call = *statement->value;
      if (all && around != 0) {
        statement->value =
            Builder(program_, call.place).builtin(call.text, void_type(), call.operands);
      } else {
        program_.explain(call.place, "not on the matrix units: some threads may not get here");
      }
    }
  }

 private:
  [[nodiscard]] bool fills_its_axis(const Stmt& loop) const {
    const auto found = mappings_.find(&loop);
    if (found == mappings_.end() || found->second != Mapping::one_each) return false;
    const Axis& axis = axes_[loop.loop.axis];
    const auto count = count_of(loop)->integer();
    return axis.is_exact || (count && count == axis.size->integer());
  }

  void size_axis(Builder build, int axis, const Block& loops, const Stmt& outer) {
    const int hint = outer.loop.hints.max_size[axis];
    Exprs counts;
    bool is_open_ended = false;
    for (Stmt* loop : loops) {
      if (loop->loop.axis != axis) continue;
      const CountBound bound = bound_count(program_, *loop, is_known_);
      mappings_[loop] = Mapping::one_each;
      axes_[axis].is_exact = axes_[axis].is_exact && bound.is_exact &&
                             (counts.empty() || same_count(counts[0], bound.count));
      if (bound.count != nullptr) {
        counts.push_back(bound.count);
      } else if (!mentions_exclusive(loop->body)) {
        mappings_[loop] = Mapping::strided;
        is_open_ended = true;
      } else if (hint > 0) {
        mappings_[loop] = Mapping::checked;
        counts.push_back(build.integer(hint));
      } else {
        program_.fail(loop->place,
                      "this loop uses @exclusive data, but its length is not known at the launch; "
                      "bound it with @max_inner_dims on the outermost @outer loop");
      }
    }
    if (counts.empty() && !is_open_ended) return;
    if (counts.empty()) counts.push_back(build.integer(hint > 0 ? hint : axis == 0 ? 32 : 2));
    // With no iterations there is no launch, so nothing else may have been due to run.
    const bool may_be_empty = counts[0]->integer().value_or(0) <= 0;
    if (may_be_empty && !all_work_is_on(axis, outer.body)) axes_[axis].is_exact = false;
    if (!axes_[axis].is_exact) counts.push_back(build.integer(1));
    axes_[axis].size = largest(build, counts);
    site_.group[axis] = build.cast(long_type(), axes_[axis].size);
  }

  static bool same_count(const Expr* a, const Expr* b) {
    return a->integer() ? a->integer() == b->integer() : same_expression(a, b);
  }

  bool all_work_is_on(int axis, const Block& block) const {
    const Block nests = inner_nests(block);
    return !nests.empty() && std::all_of(nests.begin(), nests.end(), [&](const Stmt* loop) {
      return (loop->loop.axis == axis && mappings_.contains(loop)) ||
             all_work_is_on(axis, loop->body);
    });
  }

  void set_launch_bounds(Place place) {
    Function& device = *site_.function;
    std::array<int, 3> sizes{1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) {
      if (axes_[axis].size == nullptr) continue;
      const auto size = axes_[axis].size->integer();
      if (!size) return;
      if (*size > 1 << 20) program_.fail(place, "no GPU has groups of {} threads", *size);
      sizes[axis] = static_cast<int>(std::max<std::int64_t>(*size, 1));
    }
    device.fixed_size = true;
    device.hints.max_size = sizes;
  }

  Stmt* map_outer(Stmt& loop) {
    Builder build(program_, loop.place);
    const int axis = loop.loop.axis;
    const Expr* count = bound_count(program_, loop, is_known_).count;
    site_.grid[axis] = build.cast(long_type(), count != nullptr ? count : count_of(loop));
    const Type* type = scalar_type(common_kind(loop.variable->type->scalar, ScalarKind::int32));
    const Expr* index = build.cast(type, hardware_index(build, "group_id", axis));
    const std::int64_t most = site_.grid[axis]->integer().value_or(
        type->scalar == ScalarKind::int32 ? INT32_MAX : INT64_MAX);
    const std::int64_t threads = size_along(build, axis)->integer().value_or(max_group_width);
    if (most > max_groups(axis, threads, max_axis_threads_)) {
      Variable* offset = build.variable("first_group", build.with_const(type), Storage::parameter);
      offset->is_immutable = true;
      auto& offsets = site_.function->parameters;
      offsets.insert(offsets.begin() + std::count(site_.has_offset.begin(),
                                                  site_.has_offset.begin() + axis, true),
                     offset);
      site_.has_offset[axis] = true;
      index = build.add(build.use(offset), index);
    }
    return bind(build, loop, index);
  }

  /// The loop's body as a block that starts by setting its counter.
  static Stmt* bind(Builder build, Stmt& loop, const Expr* index) {
    loop.variable->type = build.with_const(loop.variable->type);
    if (mentions(loop.body, loop.variable)) {
      loop.body.insert(loop.body.begin(), build.declare(loop.variable, index));
    }
    return build.statement(StmtKind::block, loop.body);
  }

  const Expr* size_along(Builder build, int axis) const {
    if (axes_[axis].size == nullptr) return build.integer(1);
    const auto size = axes_[axis].size->integer();
    return size ? build.integer(*size) : hardware_index(build, "group_size", axis);
  }

  const Expr* thread_along(Builder build, int axis) const {
    const bool is_alone = size_along(build, axis)->integer() == 1;
    return is_alone ? build.integer(0) : hardware_index(build, "thread_id", axis);
  }

  /// Of the threads along each axis that is missing from `taken`, only the first runs the loop.
  Stmt* map_inner(Stmt& loop, unsigned taken) {
    Builder build(program_, loop.place);
    const int axis = loop.loop.axis;
    const auto found = mappings_.find(&loop);
    const bool is_single = axis < 0 && count_of(loop)->integer() == 1;
    const Mapping mapping = found != mappings_.end() ? found->second
                            : is_single              ? Mapping::one_each
                                                     : Mapping::spread;
    if (mapping == Mapping::spread) {
      const Expr* first = build.integer(0);
      const Expr* stride = build.integer(1);
      for (int each = 0; each < 3; ++each) {
        const Expr* thread = thread_along(build, each);
        if (!thread->integer()) first = build.add(first, build.multiply(stride, thread));
        stride = build.multiply(stride, size_along(build, each));
      }
      return share_out(build, loop, first, stride);
    }
    const Expr* guard = nullptr;
    const auto require = [&](const Expr* condition) {
      if (condition->integer() == 1) return;
      guard = guard == nullptr ? condition : build.binary(Op::logical_and, guard, condition);
    };
    for (int each = 0; each < 3; ++each) {
      if ((taken >> each & 1U) == 0) {
        require(build.binary(Op::equal, thread_along(build, each), build.integer(0)));
      }
    }
    Stmt* result = nullptr;
    const Expr* count = count_of(loop);
    if (axis < 0) {
      result = bind(build, loop, build.integer(0));
    } else if (mapping == Mapping::strided) {
      result = share_out(build, loop, thread_along(build, axis), size_along(build, axis));
    } else {
      const Expr* size = size_along(build, axis);
      if (!axes_[axis].is_exact && (!count->integer() || count->integer() != size->integer())) {
        require(build.binary(Op::less, thread_along(build, axis), count));
      }
      if (mapping == Mapping::checked) {
        Stmt* trap = build.evaluate(build.builtin("trap", void_type()));
        loop.body.insert(loop.body.begin(),
                         build.when(build.binary(Op::greater, count, size), {trap}));
      }
      result = bind(build, loop, thread_along(build, axis));
    }
    if (guard == nullptr) return result;
    return build.when(guard, result->is(StmtKind::block) ? result->body : Block{result});
  }

  static Stmt* share_out(Builder build, Stmt& loop, const Expr* first, const Expr* stride) {
    if (count_of(loop)->integer() && count_of(loop)->integer() <= stride->integer()) {
      const Expr* has_work = build.binary(Op::less, first, count_of(loop));
      return build.when(has_work, bind(build, loop, first)->body);
    }
    loop.value = first;
    loop.step = build.assign(build.use(loop.variable), stride, Op::add);
    loop.loop = {};
    return &loop;
  }

  Program& program_;
  LaunchSite& site_;
  std::int64_t max_axis_threads_;
  std::function<bool(const Expr*)> is_known_;
  std::array<Axis, 3> axes_;
  std::unordered_map<const Stmt*, Mapping> mappings_;
};

}  // namespace

Block map_to_threads(const PassContext& context, Stmt& outer, LaunchSite& site) {
  Block body{&outer};
  Mapper mapper(context.program, outer, site, context.dialect.max_axis_threads);
  if (context.dialect.find_intrinsic("sub_group_multiply") != nullptr &&
      find_expression(body, is_line_product) != nullptr) {
    mapper.use_matrix_units(body, 0, true);
  }
  mapper.map(body, 0);
  return body[0]->body;
}

}  // namespace kiln::okl
