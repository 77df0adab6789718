// OKL's built-in functions.
#include <bit>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <unordered_map>

#include "backends/check/interpreter.hpp"
#include "okl/literal.hpp"

namespace kiln::check {

using okl::Expr;
using okl::ScalarKind;

namespace {

using Reals = std::array<double, 3>;

/// The maths functions that constant folding leaves alone, in double precision.
const std::unordered_map<std::string_view, double (*)(const Reals&)>& math_functions() {
  static const std::unordered_map<std::string_view, double (*)(const Reals&)> table{
      {"acosh", [](const Reals& x) { return std::acosh(x[0]); }},
      {"asinh", [](const Reals& x) { return std::asinh(x[0]); }},
      {"atanh", [](const Reals& x) { return std::atanh(x[0]); }},
      {"copysign", [](const Reals& x) { return std::copysign(x[0], x[1]); }},
      {"erfc", [](const Reals& x) { return std::erfc(x[0]); }},
      {"exp10", [](const Reals& x) { return std::pow(10.0, x[0]); }},
      {"expm1", [](const Reals& x) { return std::expm1(x[0]); }},
      {"fdim", [](const Reals& x) { return std::fdim(x[0], x[1]); }},
      {"fma", [](const Reals& x) { return std::fma(x[0], x[1], x[2]); }},
      {"ilogb", [](const Reals& x) -> double { return std::ilogb(x[0]); }},
      {"isfinite", [](const Reals& x) -> double { return std::isfinite(x[0]); }},
      {"isinf", [](const Reals& x) -> double { return std::isinf(x[0]); }},
      {"isnan", [](const Reals& x) -> double { return std::isnan(x[0]); }},
      {"j0", [](const Reals& x) { return ::j0(x[0]); }},
      {"j1", [](const Reals& x) { return ::j1(x[0]); }},
      {"jn", [](const Reals& x) { return ::jn(static_cast<int>(x[0]), x[1]); }},
      {"ldexp", [](const Reals& x) { return std::ldexp(x[0], static_cast<int>(x[1])); }},
      {"lgamma", [](const Reals& x) { return std::lgamma(x[0]); }},
      {"llrint", [](const Reals& x) { return std::rint(x[0]); }},
      {"llround", [](const Reals& x) { return std::round(x[0]); }},
      {"log1p", [](const Reals& x) { return std::log1p(x[0]); }},
      {"logb", [](const Reals& x) { return std::logb(x[0]); }},
      {"lrint", [](const Reals& x) { return std::rint(x[0]); }},
      {"lround", [](const Reals& x) { return std::round(x[0]); }},
      {"nearbyint", [](const Reals& x) { return std::nearbyint(x[0]); }},
      {"nextafter", [](const Reals& x) { return std::nextafter(x[0], x[1]); }},
      {"remainder", [](const Reals& x) { return std::remainder(x[0], x[1]); }},
      {"rsqrt", [](const Reals& x) { return 1 / std::sqrt(x[0]); }},
      {"scalbn", [](const Reals& x) { return std::scalbn(x[0], static_cast<int>(x[1])); }},
      {"signbit", [](const Reals& x) -> double { return std::signbit(x[0]); }},
      {"tgamma", [](const Reals& x) { return std::tgamma(x[0]); }},
      {"yn", [](const Reals& x) { return ::yn(static_cast<int>(x[0]), x[1]); }},
  };
  return table;
}

okl::Value real(double value) { return {ScalarKind::float64, 0, value}; }

/// One value, printed by one conversion specification that has no length modifier.
template <class Value>
std::string printed(const std::string& specification, Value value) {
  std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  return text;
}

}  // namespace

Interpreter::Operand Interpreter::builtin(const Expr& expr) {
  const std::string_view name = expr.text;
  if (name == "printf") return print(expr);
  if (name == "load_streaming") return fetch(pointer(*expr[0]), expr.type, expr.place);
  if (name == "kiln_view_offset") return view_offset(expr);
  if (name.starts_with("atomic_")) {
    if (expr.type->is_scalar()) return read_atomically(expr);
    update_atomically(expr);
    return {};
  }
  if (name == "trap") objects_.fail(expr.place, "the kernel trapped");

  std::array<Operand, 3> values{};
  Reals x{};
  const std::size_t count = std::min(expr.operands.size(), values.size());
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = evaluate(*expr[i]);
    x[i] = convert(values[i], ScalarKind::float64).real;
  }
  if (name == "start_copy") {
    objects_.start_copy(Address::unpack(values[0]), Address::unpack(values[1]),
                        expr[0]->type->element, expr.place);
  }
  if (name == "finish_copies") objects_.finish_copies();
  if (name == "prefetch" || name == "start_copy" || name == "finish_copies") return {};

  std::optional<okl::Value> result = okl::apply_function(name, std::span(values).first(count));
  if (name == "modf") {
    result = real(std::modf(x[0], &x[1]));
    put(Address::unpack(values[1]), expr[1]->type->element, real(x[1]), expr.place);
  } else if (name == "frexp") {
    int exponent = 0;
    result = real(std::frexp(x[0], &exponent));
    put(Address::unpack(values[1]), okl::int_type(), {ScalarKind::int32, exponent}, expr.place);
  } else if (name == "nextafter" && expr.type->scalar == ScalarKind::float32) {
    result = real(std::nextafter(static_cast<float>(x[0]), static_cast<float>(x[1])));
  } else if (!result && math_functions().contains(name)) {
    result = real(math_functions().at(name)(x));
  }
  if (!result) objects_.fail(expr.place, fmt::format("the check device cannot run '{}'", name));
  return convert(*result, expr.type->scalar);
}

void Interpreter::update_atomically(const Expr& expr) {
  using okl::Op;
  static const std::unordered_map<std::string_view, Op> operators{
      {"add", Op::add},     {"multiply", Op::multiply}, {"divide", Op::divide},
      {"and", Op::bit_and}, {"or", Op::bit_or},         {"xor", Op::bit_xor}};
  const std::string_view operation = expr.text.substr(expr.text.find('_') + 1);
  const Address target = pointer(*expr[0]);
  std::optional<Operand> value = evaluate(*expr[1]);
  const ScalarKind kind = expr[0]->type->element->scalar;
  if (operation != "exchange") {
    const Operand before = objects_.load(target, kind, expr.place, AccessKind::atomic);
    value = operators.contains(operation)
                ? apply(operators.at(operation), before, *value)
                : okl::apply_function(operation, std::array{before, *value});
  }
  if (!value) objects_.fail(expr.place, "integer division by zero");
  objects_.store(target, convert(*value, kind), expr.place, AccessKind::atomic);
}

Interpreter::Operand Interpreter::read_atomically(const Expr& expr) {
  const Address target = pointer(*expr[0]);
  std::array<Operand, 2> values{};
  for (std::size_t i = 1; i < expr.operands.size(); ++i) values[i - 1] = evaluate(*expr[i]);
  const ScalarKind kind = expr.type->scalar;
  const Operand before = objects_.load(target, kind, expr.place, AccessKind::atomic);
  std::optional<Operand> after;
  if (expr.text.ends_with("_add")) after = apply(okl::Op::add, before, values[0]);
  if (expr.text == "atomic_swap") after = values[0];
  if (expr.text == "atomic_compare_swap" && before.integer == values[0].integer &&
      std::bit_cast<std::uint64_t>(before.real) == std::bit_cast<std::uint64_t>(values[0].real)) {
    after = values[1];
  }
  if (after) objects_.store(target, convert(*after, kind), expr.place, AccessKind::atomic);
  return before;
}

Interpreter::Operand Interpreter::view_offset(const Expr& expr) {
  const auto integer = [&](std::size_t operand) { return evaluate(*expr[operand]).integer; };
  const auto label = [&] { return text_at(pointer(*expr[1]), expr.place); };
  ViewShape view;
  std::vector<std::int64_t> indices;
  bool is_inside = true;
  for (std::size_t i = 2; i < expr.operands.size(); i += 3) {
    indices.push_back(integer(i));
    view.extents.push_back(integer(i + 1));
    view.strides.push_back(integer(i + 2));
    is_inside = is_inside && indices.back() >= 0 && indices.back() < view.extents.back();
  }
  if (!is_inside) {
    view.label = label();
    objects_.fail(expr.place, view.out_of_bounds(indices));
  }
  const std::int64_t offset =
      std::inner_product(indices.begin(), indices.end(), view.strides.begin(), std::int64_t{0});
  if (const Address first = pointer(*expr[0]); objects_.lacks_view(first)) {
    view.label = label();
    view.entry_bytes = static_cast<std::int64_t>(size_of(expr[0]->type->element));
    objects_.set_view(first, std::move(view));
  }
  return {ScalarKind::int64, offset};
}

Interpreter::Operand Interpreter::string(const Expr& expr) {
  ObjectId& object = constants_[&expr];
  if (object == 0) {
    const std::string text =
        string_value({expr.text, expr.place, okl::TokenKind::string}, sources_);
    object = objects_.add_object(nullptr);
    objects_.reset(object, text.size() + 1);
    objects_.fill(object, text.c_str());
  }
  return Address{object, 0}.packed();
}

std::string Interpreter::text_at(Address address, okl::Place place) {
  std::string text;
  while (const auto c =
             objects_.load(address.moved(std::ssize(text)), ScalarKind::int8, place).integer) {
    text += static_cast<char>(c);
  }
  return text;
}

Interpreter::Operand Interpreter::print(const Expr& expr) {
  std::size_t used = 0;
  const auto next = [&] {
    if (used == expr.operands.size()) objects_.fail(expr.place, "printf has too few arguments");
    return evaluate(*expr[used++]);
  };
  const std::string format = text_at(Address::unpack(next()), expr.place);
  std::string output;
  for (const char* at = format.c_str(); *at != '\0'; ++at) {
    if (*at != '%' || *++at == '%') {
      output += *at;
      continue;
    }
    const auto is_one_of = [&](std::string_view set) { return set.find(*at) != set.npos; };
    std::string specification = "%";
    for (; is_one_of("-+ #.0123456789*"); ++at) {
      specification += *at == '*' ? std::to_string(next().integer) : std::string(1, *at);
    }
    bool is_long = false;
    for (; is_one_of("hlLjzt"); ++at) is_long = *at != 'h';
    if (is_one_of("diouxX")) {
      const ScalarKind narrow = is_one_of("di") ? ScalarKind::int32 : ScalarKind::uint32;
      const long long value = convert(next(), is_long ? ScalarKind::int64 : narrow).integer;
      output += printed(specification + "ll" + *at, value);
    } else if (is_one_of("aAeEfFgG")) {
      output += printed(specification + *at, convert(next(), ScalarKind::float64).real);
    } else if (*at == 'c') {
      output += printed(specification + 'c', static_cast<int>(next().integer));
    } else if (*at == 's') {
      output += printed(specification + 's', text_at(Address::unpack(next()), expr.place).c_str());
    } else if (*at == 'p') {
      output += fmt::format("{:#x}", objects_.plain(Address::unpack(next())));
    } else {
      objects_.fail(expr.place, "printf's format has an unknown conversion");
    }
  }
  std::fwrite(output.data(), 1, output.size(), stdout);
  return {ScalarKind::int32, std::ssize(output)};
}

}  // namespace kiln::check
