#include "form/fingerprint.hpp"

#include <bit>
#include <cmath>

#include "form/graph.hpp"

namespace kiln::form {
namespace {

__extension__ using Wide = unsigned __int128;

/// Far from any power of 2, so that no two plain numbers meet.
constexpr Fingerprint prime = 0xC96C5795D7870F75ULL;

Fingerprint plus(Fingerprint a, Fingerprint b) { return (Wide{a} + b) % prime; }
Fingerprint times(Fingerprint a, Fingerprint b) { return Wide{a} * b % prime; }

Fingerprint power(Fingerprint base, std::uint64_t exponent) {
  Fingerprint result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 != 0) result = times(result, base);
  }
  return result;
}

Fingerprint of_number(double value) {
  if (!std::isfinite(value)) return mix(1, std::bit_cast<std::uint64_t>(value)) % prime;
  int exponent = 0;
  const auto digits =
      static_cast<Fingerprint>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  const Fingerprint size =
      times(digits, power(exponent >= 53 ? 2 : prime / 2 + 1, std::abs(exponent - 53)));
  return value < 0 ? negated(size) : size;
}

Fingerprint of_node(const Scalar& node, const std::array<Fingerprint, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (node->op) {
    case Op::number:
      return of_number(node->value);
    case Op::leaf:
    case Op::slot:
      return mix(node->hash, reinterpret_cast<std::uintptr_t>(node.get())) % prime;
    case Op::label:
      return a;
    case Op::negate:
      return negated(a);
    case Op::add:
      return plus(a, b);
    case Op::subtract:
      return plus(a, negated(b));
    case Op::multiply:
      return times(a, b);
    case Op::divide:
      return b == 0 ? mix(2, a) % prime : times(a, power(b, prime - 2));
    case Op::select:
      return plus(c, times(mix(3, a), plus(b, negated(c))));
    case Op::call:
      return mix(mix(mix(4, node->function - math_functions().data()), a), b) % prime;
    default:
      return mix(mix(mix(5, static_cast<int>(node->op)), a), b) % prime;
  }
}

}  // namespace

std::vector<Fingerprint> fingerprints(std::span<const Scalar> roots) {
  return map_nodes<Fingerprint>(Graph(roots), of_node);
}

Fingerprint negated(Fingerprint value) { return value == 0 ? 0 : prime - value; }

bool are_equivalent(std::span<const Scalar> a, std::span<const Scalar> b) {
  return fingerprints(a) == fingerprints(b);
}

}  // namespace kiln::form
