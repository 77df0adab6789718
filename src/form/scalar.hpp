#pragma once
// The nodes of a form's graph, and the operations that make them. These fold zeros, ones, signs and
// numbers, and any thread may call them.
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "form/symbol.hpp"

namespace kiln::form {

/// One number of a symbol or of the geometry, or a derivative of it.
struct Leaf {
  std::shared_ptr<const Symbol> symbol;  ///< Null for a geometric quantity.
  Geometric quantity = Geometric::coordinates;
  std::shared_ptr<const Domain> domain;  ///< Null only for a constant.
  int entry = 0;                         ///< Of the whole value, with the last axis fastest.
  std::vector<int> axes;                 ///< The derivatives along x, y or z, the first first.
  std::optional<fe::Side> side;

  [[nodiscard]] bool has_role(Symbol::Role role) const { return symbol && symbol->role == role; }
  /// Whether both belong to one symbol or quantity.
  [[nodiscard]] bool has_source_of(const Leaf& other) const;
  /// What a message calls it.
  [[nodiscard]] std::string description() const;
};

/// Where an entry of an argument or a function lies among its fields.
struct FieldEntry {
  int field = 0;
  int entry = 0;
};
[[nodiscard]] FieldEntry field_entry(const Symbol& symbol, int entry);
[[nodiscard]] fe::Extents field_shape(const Symbol& symbol, int field);
[[nodiscard]] int entry_count(const fe::Extents& shape);

/// A function that OKL has under the same name.
struct MathFunction {
  std::string_view name;
  int arguments = 1;
  int flops = 1;  ///< Roughly what it costs.
  double (*evaluate)(double, double) = nullptr;
};
[[nodiscard]] std::span<const MathFunction> math_functions();

enum class Op : std::uint8_t {
  number,
  leaf,
  slot,   ///< An input of a point function, which lowering puts in the place of leaves.
  label,  ///< Its operand, marked by `variable`.
  negate,
  add,
  subtract,
  multiply,
  divide,
  call,
  less,  ///< Comparisons give 1 or 0.
  less_equal,
  equal,
  select,  ///< The second operand where the first is not 0, and else the third.
};

/// The kinds of term that a node would have if it were multiplied out, as bits. Zero has none.
namespace terms {
constexpr unsigned plain = 1, test = 2, trial = 4, both = 8;
constexpr unsigned nonlinear_in_test = 16, nonlinear_in_trial = 32;
constexpr unsigned with_test = test | both | nonlinear_in_test;
constexpr unsigned with_trial = trial | both | nonlinear_in_trial;
}  // namespace terms

struct Node {
  Op op = Op::number;
  std::array<Scalar, 3> operands;  ///< Null past the last.
  double value = 0;                ///< Of a number.
  const MathFunction* function = nullptr;
  std::unique_ptr<const Leaf> leaf;
  std::int64_t group = 0;  ///< A slot's field, or a label's variable.
  int index = 0;           ///< Its entry in that.

  /// Of the structure alone, and so the same in every run. Symbols of one kind share it.
  std::uint64_t hash = 0;
  unsigned terms = 0;
  const Leaf* placed = nullptr;  ///< A leaf below it that has a domain.
};

[[nodiscard]] Scalar number(double value);
[[nodiscard]] Scalar leaf(Leaf description);
[[nodiscard]] Scalar slot(std::int64_t group, int index);
[[nodiscard]] Scalar label(const Scalar& value, std::int64_t group, int index);

[[nodiscard]] inline bool is_number(const Scalar& a) { return a->op == Op::number; }
[[nodiscard]] inline bool is_number(const Scalar& a, double value) {
  return is_number(a) && a->value == value;
}
[[nodiscard]] inline bool is_zero(const Scalar& a) { return is_number(a, 0); }

[[nodiscard]] Scalar operator-(const Scalar& a);
[[nodiscard]] Scalar operator+(const Scalar& a, const Scalar& b);
[[nodiscard]] Scalar operator-(const Scalar& a, const Scalar& b);
[[nodiscard]] Scalar operator*(const Scalar& a, const Scalar& b);
[[nodiscard]] Scalar operator/(const Scalar& a, const Scalar& b);
/// One of `math_functions`.
[[nodiscard]] Scalar call(std::string_view name, const Scalar& a, const Scalar& b = {});
[[nodiscard]] Scalar compare(Op op, const Scalar& a, const Scalar& b);
[[nodiscard]] Scalar select(const Scalar& condition, const Scalar& yes, const Scalar& no);

/// The operation of `node`, on other operands.
[[nodiscard]] Scalar with_operands(const Scalar& node, const std::array<Scalar, 3>& operands);

/// Scrambles two numbers into one.
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t x = (a ^ (a >> 29U)) * 0x9E3779B97F4A7C15ULL + b + 1;
  x = (x ^ (x >> 32U)) * 0xD6E8FEB86659FD93ULL;
  return x ^ (x >> 32U);
}

}  // namespace kiln::form
