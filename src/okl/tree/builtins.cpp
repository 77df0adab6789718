#include "okl/tree/builtins.hpp"

#include "okl/tree/line_product.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <unordered_map>

namespace kiln::okl {
namespace {

using enum ScalarKind;

/// A letter for the result, then one for each parameter: `r` is the floating type of the call,
/// `i` an int, `l` a long, `b` a bool, `p` a pointer to `r` and `q` a pointer to int.
std::string_view math_signature(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::string_view> all;
    const auto add = [&](std::string_view signature, std::initializer_list<const char*> names) {
      for (const char* each : names) all.emplace(each, signature);
    };
    add("rr", {"sqrt",  "cbrt",  "fabs",  "floor", "ceil", "round",  "trunc",  "rint",  "nearbyint",
               "exp",   "exp2",  "exp10", "expm1", "log",  "log2",   "log10",  "log1p", "logb",
               "sin",   "cos",   "tan",   "asin",  "acos", "atan",   "sinh",   "cosh",  "tanh",
               "asinh", "acosh", "atanh", "erf",   "erfc", "tgamma", "lgamma", "j0",    "j1"});
    add("rrr", {"pow", "atan2", "fmod", "hypot", "fmin", "fmax", "fdim", "copysign", "remainder",
                "nextafter"});
    add("rrrr", {"fma"});
    add("rri", {"ldexp", "scalbn"});
    add("rir", {"jn", "yn"});
    add("rrp", {"modf"});
    add("rrq", {"frexp"});
    add("ir", {"ilogb"});
    add("lr", {"lround", "llround", "lrint", "llrint"});
    add("br", {"isnan", "isinf", "isfinite", "signbit"});
    return all;
  }();
  const auto found = table.find(name);
  return found == table.end() ? "" : found->second;
}

class Call {
 public:
  Call(Builder build, std::string_view name, Exprs arguments)
      : build_(build), name_(name), arguments_(std::move(arguments)) {}

  const Expr* resolve() {
    if (is_math_function(name_)) return math(name_, none);
    if (const auto stem = name_.substr(0, name_.size() - 1);
        name_.ends_with('f') && is_math_function(stem)) {
      return math(stem, float32);
    }
    if (name_ == "min" || name_ == "max") return extremum();
    if (name_ == "abs" || name_ == "labs" || name_ == "llabs") return absolute();
    if (name_ == "rsqrt" || name_ == "rsqrtf") return reciprocal_root();
    if (name_ == "clamp") {
      expect(3);
      return call("min", {call("max", {arguments_[0], arguments_[1]}), arguments_[2]});
    }
    if (name_ == "dot" || name_ == "length" || name_ == "normalize" || name_ == "cross") {
      return geometric();
    }
    if (name_ == "prefetch" || name_ == "load_streaming") return memory_hint();
    if (name_ == "sub_group_broadcast") name_ = "sub_group_shuffle";
    if (const auto kind = collective_named(name_)) return collective(*kind);
    if (name_ == "sub_group_multiply") return multiply_line(build_, arguments_);
    if (name_ == "store_streaming") return streaming_store();
    if (name_ == "copy_async") return copy();
    if (name_ == "atomic_load") return atomic_read(0);
    if (name_ == "atomic_fetch_add" || name_ == "atomic_swap") return atomic_read(1);
    if (name_ == "atomic_release_add") {
      const Expr* added = atomic_read(1);
      if (added->type != int_type()) reject(0, "a pointer to an int");
      return added;
    }
    if (name_ == "atomic_compare_swap") return atomic_read(2);
    if (name_ == "kiln_view_offset") return view_offset();
    if (name_ == "kiln_rarely") {  // A condition whose branch the compiler should not favour.
      expect(1);
      return build_.builtin(name_, bool_type(), {build_.cast(bool_type(), arguments_[0])});
    }
    if (name_ == "wait_copies") {
      expect(0);
      return build_.builtin(name_, void_type());
    }
    if (name_ == "printf") return build_.builtin(name_, int_type(), arguments_);
    return nullptr;
  }

 private:
  const Expr* call(std::string_view name, Exprs arguments) {
    return call_builtin(build_, name, std::move(arguments));
  }

  void expect(std::size_t count) const {
    if (arguments_.size() == count) return;
    build_.program().fail(build_.place(), "'{}' takes {} argument(s), not {}", name_, count,
                          arguments_.size());
  }

  [[noreturn]] void reject(std::size_t i, std::string_view wanted) const {
    build_.program().fail(arguments_[i]->place, "'{}' needs {} here, not '{}'", name_, wanted,
                          to_string(arguments_[i]->type));
  }

  [[nodiscard]] ScalarKind number(std::size_t i) const {
    const Type* type = arguments_[i]->type;
    if (type->is(TypeKind::unknown)) return float64;
    if (!type->is_scalar()) reject(i, "a number");
    return common_kind(type->scalar, int32);
  }

  [[nodiscard]] const Type* vector_argument() const {
    for (const Expr* argument : arguments_) {
      if (argument->type->is_vector()) return argument->type;
    }
    return nullptr;
  }

  /// Calls a helper function that is written here: `body` gives its result from its parameters.
  const Expr* through_helper(const Type* vector, const std::function<const Expr*(Exprs)>& body) {
    Program& program = build_.program();
    const std::string name =
        fmt::format("{}_of_{}", name_, short_name(vector->scalar, vector->lanes));
    for (Function* function : program.functions) {
      if (function->name == name && !function->place) return build_.call(function, arguments_);
    }
    Function& helper = program.nodes.functions.emplace_back();
    helper.name = program.sources->keep(name);
    helper.is_inline = helper.is_defined = true;
    Exprs parameters;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      helper.parameters.push_back(
          build_.variable("v", build_.value_type(vector), Storage::parameter));
      parameters.push_back(build_.use(helper.parameters.back()));
    }
    helper.body = {build_.statement(StmtKind::return_value)};
    helper.body[0]->value = body(parameters);
    helper.result = build_.value_type(helper.body[0]->value->type);
    program.functions.push_back(&helper);
    return build_.call(&helper, arguments_);
  }

  const Expr* lane(const Expr* vector, int i) { return build_.index(vector, build_.integer(i)); }

  const Expr* lane_by_lane(const Type* vector) {
    return through_helper(vector, [&](const Exprs& parameters) {
      Exprs lanes;
      for (int i = 0; i < vector->lanes; ++i) {
        Exprs scalars;
        for (const Expr* parameter : parameters) scalars.push_back(lane(parameter, i));
        lanes.push_back(build_.cast(scalar_type(vector->scalar), call(name_, scalars)));
      }
      return build_.finish(
          {.kind = ExprKind::list, .type = build_.value_type(vector), .operands = lanes});
    });
  }

  const Expr* math(std::string_view name, ScalarKind kind) {
    const std::string_view signature = math_signature(name);
    expect(signature.size() - 1);
    if (const Type* vector = vector_argument();
        vector != nullptr && signature.find_first_not_of('r') == std::string_view::npos) {
      return lane_by_lane(vector);
    }
    if (kind == none) {
      for (std::size_t i = 0; i < arguments_.size(); ++i) {
        if (signature[i + 1] == 'r') kind = std::max(kind, number(i));
      }
      if (!is_floating(kind)) kind = float64;
    }
    const auto type_of = [&](char letter) {
      if (letter == 'p') return build_.pointer_to(scalar_type(kind));
      if (letter == 'q') return build_.pointer_to(int_type());
      if (letter == 'r') return scalar_type(kind);
      return letter == 'i' ? int_type() : letter == 'l' ? long_type() : bool_type();
    };
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Type* wanted = type_of(signature[i + 1]);
      arguments_[i] = build_.converted(arguments_[i], wanted);
      if (wanted->is_scalar()) arguments_[i] = build_.cast(wanted, arguments_[i]);
    }
    return build_.builtin(name, type_of(signature[0]), arguments_);
  }

  const Expr* extremum() {
    expect(2);
    if (const Type* vector = vector_argument()) return lane_by_lane(vector);
    const Type* type = scalar_type(common_kind(number(0), number(1)));
    return build_.extremum(name_, build_.cast(type, arguments_[0]),
                           build_.cast(type, arguments_[1]));
  }

  const Expr* absolute() {
    expect(1);
    if (const Type* vector = vector_argument()) return lane_by_lane(vector);
    const ScalarKind kind = number(0);
    if (is_floating(kind)) return math("fabs", kind);
    const Expr* value = build_.cast(scalar_type(kind), arguments_[0]);
    return is_unsigned(kind) ? value : build_.builtin("abs", scalar_type(kind), {value});
  }

  const Expr* reciprocal_root() {
    expect(1);
    if (const Type* vector = vector_argument()) return lane_by_lane(vector);
    const Type* type = scalar_type(name_ == "rsqrtf" || number(0) == float32 ? float32 : float64);
    return build_.builtin("rsqrt", type, {build_.cast(type, arguments_[0])});
  }

  const Expr* geometric() {
    expect(name_ == "dot" || name_ == "cross" ? 2 : 1);
    const Type* vector = arguments_[0]->type;
    if (!vector->is_vector()) reject(0, "a vector");
    if (name_ == "cross" && vector->stored_lanes() != 4) reject(0, "a vector of 3 or 4 lanes");
    return through_helper(vector, [&](const Exprs& v) {
      if (name_ == "length") return call("sqrt", {call("dot", {v[0], v[0]})});
      if (name_ == "normalize") return build_.binary(Op::divide, v[0], call("length", v));
      const auto product = [&](int i, int j) {
        return build_.binary(Op::multiply, lane(v[0], i % vector->lanes), lane(v[1], j));
      };
      if (name_ == "dot") {
        const Expr* sum = product(0, 0);
        for (int i = 1; i < vector->lanes; ++i) sum = build_.binary(Op::add, sum, product(i, i));
        return sum;
      }
      Exprs lanes;
      for (int i = 0; i < 3; ++i) {
        const int next = (i + 1) % 3;
        const int last = (i + 2) % 3;
        lanes.push_back(
            build_.cast(scalar_type(vector->scalar),
                        build_.binary(Op::subtract, product(next, last), product(last, next))));
      }
      return build_.finish({.kind = ExprKind::list, .type = v[0]->type, .operands = lanes});
    });
  }

  const Expr* collective(const Collective& what) {
    const bool has_source = what.kind == Collective::broadcast || what.kind == Collective::shuffle;
    expect(1 + int{has_source} + int{what.is_segmented});
    if (has_source && !arguments_[1]->type->is_integer()) reject(1, "a thread's number");
    if (what.is_segmented) {
      const std::int64_t width = arguments_.back()->integer().value_or(0);
      if (width < 1 || width > 32 || (width & (width - 1)) != 0) {
        build_.program().fail(arguments_.back()->place,
                              "a sub-group's width must be the constant 1, 2, 4, 8, 16 or 32");
      }
      arguments_.back() = build_.integer(width);
    }
    return build_.builtin(name_, scalar_type(number(0)), arguments_);
  }

  const Expr* copy() {
    expect(3);
    const Type* to = arguments_[0]->type;
    const Type* from = arguments_[1]->type;
    if (!to->points() || !is_complete(to->element) || to->element->is_array() ||
        to->element->is_const) {
      reject(0, "a pointer to writable elements");
    }
    if (!from->points() || !same_type(to->element, from->element)) {
      reject(1, fmt::format("a pointer to '{}'", to_string(to->element)));
    }
    if (!arguments_[2]->type->is_integer()) reject(2, "a number of elements");
    return build_.builtin(name_, void_type(), arguments_);
  }

  /// An atomic operation that returns what its target held, and takes `values` further arguments.
  const Expr* atomic_read(std::size_t values) {
    expect(1 + values);
    const Type* pointer = arguments_[0]->type;
    if (!pointer->points() || !pointer->element->is_scalar() || size_of(pointer->element) < 4 ||
        (values > 0 && pointer->element->is_const)) {
      reject(0, "a pointer to a number of 32 or 64 bits");
    }
    const Type* type = scalar_type(pointer->element->scalar);
    for (std::size_t i = 1; i <= values; ++i) {
      if (!arguments_[i]->type->is_scalar()) reject(i, "a number");
      arguments_[i] = build_.cast(type, arguments_[i]);
    }
    return build_.builtin(name_, type, arguments_);
  }

  /// For the `check` device alone: the offset of an entry of a view. It takes the view's pointer
  /// and label, then an index, an extent and a stride for each dimension.
  const Expr* view_offset() {
    expect(2 + arguments_.size() / 3 * 3);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Type* type = arguments_[i]->type;
      if (i < 2 ? !type->points() : !type->is_integer())
        reject(i, i < 2 ? "a pointer" : "an index");
    }
    return build_.builtin(name_, long_type(), arguments_);
  }

  const Expr* streaming_store() {
    expect(2);
    if (!arguments_[0]->type->points()) reject(0, "a pointer");
    const Expr* plain =
        build_.assign(build_.index(arguments_[0], build_.integer(0)), arguments_[1]);
    const std::size_t least_bytes = plain->type->is_vector() ? 16 : 4;
    if (plain->type->scalar == none || size_of(plain->type) < least_bytes) return plain;
    return build_.builtin(name_, void_type(),
                          {arguments_[0], build_.cast(plain->type, arguments_[1])});
  }

  const Expr* memory_hint() {
    expect(1);
    const Type* pointer = arguments_[0]->type;
    if (!pointer->points()) reject(0, "a pointer");
    if (name_ == "prefetch") return build_.builtin(name_, void_type(), arguments_);
    if (pointer->element->scalar == none) reject(0, "a pointer to a number or a vector");
    return build_.builtin(name_, build_.value_type(pointer->element), arguments_);
  }

  Builder build_;
  std::string_view name_;
  Exprs arguments_;
};

}  // namespace

const Expr* call_builtin(Builder build, std::string_view name, Exprs arguments) {
  return Call(build, name, std::move(arguments)).resolve();
}

const Expr* builtin_constant(Builder build, std::string_view name) {
  const auto real = [](double value) { return Value{float64, 0, value}; };
  const auto single = [](float value) { return Value{float32, 0, value}; };
  static const std::unordered_map<std::string_view, Value> constants{
      {"true", {boolean, 1}},
      {"false", {boolean, 0}},
      {"M_PI", real(M_PI)},
      {"M_PI_2", real(M_PI_2)},
      {"M_PI_4", real(M_PI_4)},
      {"M_1_PI", real(M_1_PI)},
      {"M_2_PI", real(M_2_PI)},
      {"M_2_SQRTPI", real(M_2_SQRTPI)},
      {"M_E", real(M_E)},
      {"M_LN2", real(M_LN2)},
      {"M_LN10", real(M_LN10)},
      {"M_LOG2E", real(M_LOG2E)},
      {"M_LOG10E", real(M_LOG10E)},
      {"M_SQRT2", real(M_SQRT2)},
      {"M_SQRT1_2", real(M_SQRT1_2)},
      {"HUGE_VAL", real(HUGE_VAL)},
      {"HUGE_VALF", single(INFINITY)},
      {"INFINITY", single(INFINITY)},
      {"NAN", single(NAN)},
      {"DBL_EPSILON", real(DBL_EPSILON)},
      {"DBL_MIN", real(DBL_MIN)},
      {"DBL_MAX", real(DBL_MAX)},
      {"FLT_EPSILON", single(FLT_EPSILON)},
      {"FLT_MIN", single(FLT_MIN)},
      {"FLT_MAX", single(FLT_MAX)},
      {"INT_MIN", {int32, INT32_MIN}},
      {"INT_MAX", {int32, INT32_MAX}},
      {"INT32_MIN", {int32, INT32_MIN}},
      {"INT32_MAX", {int32, INT32_MAX}},
      {"UINT_MAX", {uint32, UINT32_MAX}},
      {"UINT32_MAX", {uint32, UINT32_MAX}},
      {"LONG_MIN", {int64, INT64_MIN}},
      {"LONG_MAX", {int64, INT64_MAX}},
      {"LLONG_MIN", {int64, INT64_MIN}},
      {"LLONG_MAX", {int64, INT64_MAX}},
      {"INT64_MIN", {int64, INT64_MIN}},
      {"INT64_MAX", {int64, INT64_MAX}},
      {"ULONG_MAX", {uint64, -1}},
      {"ULLONG_MAX", {uint64, -1}},
      {"UINT64_MAX", {uint64, -1}},
      {"SIZE_MAX", {uint64, -1}},
  };
  if (name == "NULL" || name == "nullptr") return build.zero(build.pointer_to(void_type()));
  const auto found = constants.find(name);
  return found == constants.end() ? nullptr : build.constant(found->second);
}

const Type* builtin_type(std::string_view name) {
  static const auto types = [] {
    std::unordered_map<std::string, Type> all;
    const std::initializer_list<std::pair<const char*, ScalarKind>> aliases{
        {"size_t", uint64},    {"ptrdiff_t", int64}, {"ssize_t", int64},   {"intptr_t", int64},
        {"uintptr_t", uint64}, {"int8_t", int8},     {"uint8_t", uint8},   {"int16_t", int16},
        {"uint16_t", uint16},  {"int32_t", int32},   {"uint32_t", uint32}, {"int64_t", int64},
        {"uint64_t", uint64},  {"bool", boolean},    {"_Bool", boolean}};
    for (const auto& [alias, kind] : aliases) all[alias] = *scalar_type(kind);
    for (ScalarKind kind :
         {int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64}) {
      if (is_unsigned(kind)) all[short_name(kind)] = *scalar_type(kind);
      for (int lanes : {2, 3, 4, 8, 16}) {
        all[short_name(kind, lanes)] = {.kind = TypeKind::vector, .scalar = kind, .lanes = lanes};
      }
    }
    return all;
  }();
  const auto found = types.find(std::string(name));
  return found == types.end() ? nullptr : &found->second;
}

bool is_math_function(std::string_view name) { return !math_signature(name).empty(); }

Value Collective::identity(ScalarKind scalar) const {
  if (operation != "min" && operation != "max") return {scalar};
  const bool is_largest = operation == "min";
  if (is_floating(scalar)) return {scalar, 0, is_largest ? HUGE_VAL : -HUGE_VAL};
  if (is_unsigned(scalar)) return convert({int64, is_largest ? -1 : 0}, scalar);
  const std::int64_t most = scalar == int32 ? INT32_MAX : INT64_MAX;
  return {scalar, is_largest ? most : -most - 1};
}

std::optional<Collective> collective_named(std::string_view name) {
  const bool is_segmented = name.starts_with("sub_group_");
  if (!is_segmented && !name.starts_with("group_")) return std::nullopt;
  name.remove_prefix(is_segmented ? 10 : 6);
  if (name == "shuffle") return Collective{Collective::shuffle, "", is_segmented};
  if (name == "broadcast") return Collective{Collective::broadcast, "", is_segmented};
  const auto kind = name.starts_with("inclusive_")   ? Collective::inclusive_scan
                    : name.starts_with("exclusive_") ? Collective::exclusive_scan
                                                     : Collective::reduce;
  if (kind != Collective::reduce) name.remove_prefix(10);
  if (name != "sum" && name != "min" && name != "max") return std::nullopt;
  return Collective{kind, name, is_segmented};
}

bool is_collective(const Expr& expr) {
  return expr.is(ExprKind::builtin) && collective_named(expr.text).has_value();
}

const Expr* hardware_index(Builder build, std::string_view what, int axis) {
  return build.builtin(build.program().sources->keep(fmt::format("{}_{}", what, axis)), int_type());
}

}  // namespace kiln::okl
