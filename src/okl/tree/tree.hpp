#pragma once
#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "okl/source.hpp"
#include "okl/tree/type.hpp"

namespace kiln::okl {

struct Expr;
struct Stmt;
struct Function;
using Block = std::vector<Stmt*>;
using Exprs = std::vector<const Expr*>;

/// How deeply statements, brackets and types may nest, and how deep an expression's tree may be.
inline constexpr int max_nesting = 512;
inline constexpr int max_expression_depth = 2048;

enum class Storage : std::uint8_t { local, parameter, file, shared, exclusive };

/// Variables are told apart by address. The printer gives each a name that hides no other.
struct Variable {
  std::string_view name;
  Place place;
  const Type* type = nullptr;
  Storage storage = Storage::local;
  int id = 0;                 ///< In order of creation.
  std::size_t alignment = 0;  ///< If it needs more than its type's.
  /// Whether it keeps one value wherever it is visible: a loop's counter does, in the loop's body.
  bool is_immutable = false;
  /// The initialiser of an immutable or file-scope variable.
  const Expr* value = nullptr;
  /// For @shared data that each launch asks for: its offset in that memory.
  std::optional<std::size_t> dynamic_offset;
  /// On a CPU, for a pointer that owns this many elements of heap memory until its scope ends.
  const Expr* heap_count = nullptr;
};

enum class ExprKind : std::uint8_t {
  constant,       ///< `value`. If it stands for a `const` variable, `variable` is set as well.
  string,         ///< `text`, with its quotes.
  variable,       ///< `variable`.
  external,       ///< `text`: an undeclared name, left to the vendor's compiler.
  unary,          ///< `op a`.
  binary,         ///< `a op b`.
  assign,         ///< `a op= b`.
  pre_step,       ///< `++a` or `--a`, by `op`.
  post_step,      ///< `a++` or `a--`.
  conditional,    ///< `a ? b : c`.
  index,          ///< `a[b]`, also of a vector: `v.y` is `v[1]`.
  member,         ///< `a.text`. `p->m` is `(*p).m`.
  cast,           ///< `(type)a`. A scalar cast to a vector fills every lane.
  list,           ///< `type{a, b, ...}`: fully braced and in order; the rest is zero.
  call,           ///< Of `function`.
  builtin,        ///< Of the built-in function `text`; see builtins.hpp.
  external_call,  ///< Of the undeclared function `text`.
};

/// Expressions are immutable, so trees may share them. Make them with `Builder`, which gives
/// them their types and folds constants.
struct Expr {
  ExprKind kind = ExprKind::constant;
  Op op = Op::none;
  int depth = 1;
  Place place;
  const Type* type = nullptr;
  Exprs operands;
  Variable* variable = nullptr;
  Function* function = nullptr;
  std::string_view text;
  Value value;

  [[nodiscard]] bool is(ExprKind other) const { return kind == other; }
  [[nodiscard]] bool is(ExprKind other, Op with) const { return kind == other && op == with; }
  [[nodiscard]] bool is_builtin(std::string_view name) const {
    return kind == ExprKind::builtin && text == name;
  }
  [[nodiscard]] bool names(const Variable* other) const {
    return kind == ExprKind::variable && variable == other;
  }
  /// Whether it stores to its first operand.
  [[nodiscard]] bool stores() const {
    return kind == ExprKind::assign || kind == ExprKind::pre_step || kind == ExprKind::post_step;
  }
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    if (kind != ExprKind::constant || !type->is_integer()) return std::nullopt;
    return value.integer;
  }
  [[nodiscard]] const Expr* operator[](std::size_t i) const { return operands[i]; }
};

enum class StmtKind : std::uint8_t {
  block,        ///< `{ body }`
  declaration,  ///< `variable = value;` The value may be null.
  expression,   ///< `value;`
  if_else,      ///< `if (condition) body else otherwise`
  for_loop,     ///< `for (variable = value; condition; step) body`, any part null. Also `while`.
  do_loop,      ///< `do body while (condition);`
  switch_on,    ///< `switch (condition) body`
  case_label,   ///< `case value:`, or `default:` if that is null.
  label,        ///< `text:`
  go_to,        ///< `goto text;`
  break_out,
  continue_loop,
  return_value,  ///< `return value;`
  barrier,
  atomic,  ///< `@atomic { body }`. With `Fence::shared_memory`, no other thread can interfere.
  launch,  ///< Runs `site`, in place of an outermost @outer loop.
};

enum class LoopRole : std::uint8_t { sequential, outer, inner, simd };

/// What a barrier makes visible, and to whom.
enum class Fence : std::uint8_t { all_memory, shared_memory, sub_group };

struct Tile {
  const Expr* size = nullptr;
  std::array<LoopRole, 2> roles{};  ///< Of the loop over tiles, and of the loop in a tile.
  std::array<int, 2> axes{-1, -1};
  bool check = true;
};

/// What an outermost @outer loop says of its groups. Zero is "not given".
struct GroupHints {
  std::array<int, 3> max_size{};
  int min_groups = 0;
  int sub_group_size = 0;
};

struct LoopInfo {
  static constexpr int unroll_fully = -1;

  LoopRole role = LoopRole::sequential;
  int axis = -1;   ///< Of a parallel loop: as written, and after `assign_axes` the one it takes.
  int unroll = 0;  ///< 0 leaves it to the vendor's compiler.
  int collapse = 0;
  bool no_barrier = false;
  bool sizes_group = false;  ///< Whether a GPU needs a thread for each iteration. For `check`.
  const Tile* tile = nullptr;
  const Expr* directive =
      nullptr;  ///< A built-in that a dialect spells as a pragma before the loop.
  GroupHints hints;
};

/// An outermost @outer loop that has become a function. The expressions are the host's.
struct LaunchSite {
  Function* function = nullptr;
  Exprs arguments;  ///< For its first parameters. Those that remain take the grid's offsets.
  std::array<const Expr*, 3> grid{};   ///< 64-bit counts; null is 1. A CPU uses only the first.
  std::array<const Expr*, 3> group{};  ///< Unused on a CPU.
  std::array<bool, 3> has_offset{};    ///< Whether a launch may be cut along this axis.
};

struct Stmt {
  StmtKind kind = StmtKind::block;
  Fence fence = Fence::all_memory;
  Place place;
  Variable* variable = nullptr;
  const Expr* value = nullptr;
  const Expr* condition = nullptr;
  const Expr* step = nullptr;
  Block body;
  Block otherwise;
  std::string_view text;
  LoopInfo loop;
  LaunchSite* site = nullptr;

  [[nodiscard]] bool is(StmtKind other) const { return kind == other; }
  [[nodiscard]] bool is_loop() const { return is(StmtKind::for_loop) || is(StmtKind::do_loop); }
  [[nodiscard]] bool is_outer() const { return loop.role == LoopRole::outer; }
  [[nodiscard]] bool is_inner() const { return loop.role == LoopRole::inner; }
  [[nodiscard]] bool is_parallel() const { return is_outer() || is_inner(); }
};

enum class FunctionRole : std::uint8_t {
  helper,
  kernel,  ///< A @kernel. After `extract_launches`, its host code.
  device,  ///< What one `LaunchSite` runs: a GPU kernel, or on a CPU a range of groups.
};

struct Function {
  std::string_view name;
  Place place;
  FunctionRole role = FunctionRole::helper;
  bool is_inline = false;
  bool is_defined = false;
  const Type* result = nullptr;
  std::vector<Variable*> parameters;
  Block body;
  // The rest is for device functions.
  GroupHints hints;
  bool fixed_size = false;           ///< Whether every group has exactly `hints.max_size` threads.
  bool is_ordered = false;           ///< Whether its groups must run one after another.
  bool has_one_thread = false;       ///< Whether one thread of the device runs each whole group.
  std::size_t room_for_threads = 0;  ///< If not 0, the most that its @exclusive data serves.
  std::size_t shared_bytes = 0;
  std::size_t dynamic_shared_bytes = 0;
};

/// One translation unit. It owns every node; nodes refer to each other by plain pointers.
struct Program {
  std::shared_ptr<SourceMap> sources;
  std::vector<Record*> records;  ///< Each after those that it contains.
  std::vector<Variable*> globals;
  std::vector<Function*> functions;
  std::vector<std::string> explanations;

  struct Nodes {
    std::deque<Type> types;
    std::deque<Record> records;
    std::deque<Variable> variables;
    std::deque<Expr> expressions;
    std::deque<Stmt> statements;
    std::deque<Function> functions;
    std::deque<Tile> tiles;
    std::deque<LaunchSite> sites;
  } nodes;

  Program();
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Throws a compilation error at `place`.
  template <class... Args>
  [[noreturn]] void fail(Place place, fmt::format_string<Args...> message, Args&&... args) const {
    sources->fail(place, message, std::forward<Args>(args)...);
  }

  /// Records what a pass did at `place`, or why it did not.
  void explain(Place place, std::string_view text);
};

}  // namespace kiln::okl
