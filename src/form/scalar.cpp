#include "form/scalar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "support/fail.hpp"

namespace kiln::form {
namespace {

std::uint64_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

bool is_same(const Node& a, const Node& b) {
  if (a.hash != b.hash || a.op != b.op || a.operands != b.operands || a.function != b.function ||
      a.group != b.group || a.index != b.index ||
      std::bit_cast<std::uint64_t>(a.value) != std::bit_cast<std::uint64_t>(b.value)) {
    return false;
  }
  return !a.leaf || (a.leaf->has_source_of(*b.leaf) && a.leaf->entry == b.leaf->entry &&
                     a.leaf->axes == b.leaf->axes && a.leaf->side == b.leaf->side);
}

/// The living nodes.
class Interned {
 public:
  static Interned& instance() {
    static auto* const table = new Interned;  // Static expressions may outlive any other object.
    return *table;
  }

  Scalar find_or_add(Node node) {
    const std::uint64_t key = key_of(node);
    Scalar result;  // Outlives the lock, which its deleter takes.
    const std::lock_guard lock(mutex_);
    for (auto [at, end] = nodes_.equal_range(key); at != end; ++at) {
      if (is_same(*at->second.node, node) && (result = at->second.owner.lock())) return result;
    }
    result = Scalar(new Node(std::move(node)), destroy);
    nodes_.emplace(key, Entry{result.get(), result});
    return result;
  }

 private:
  struct Entry {
    const Node* node;
    std::weak_ptr<const Node> owner;
  };

  static std::uint64_t key_of(const Node& node) {
    std::uint64_t key = mix(node.hash, node.group);
    for (const Scalar& operand : node.operands) key = mix(key, bits_of(operand.get()));
    if (!node.leaf) return key;
    const Leaf& leaf = *node.leaf;
    return mix(key, bits_of(leaf.symbol ? leaf.symbol->identity : leaf.domain->identity));
  }

  void forget(const Node* node) {
    const std::lock_guard lock(mutex_);
    auto at = nodes_.equal_range(key_of(*node)).first;
    while (at != nodes_.end() && at->second.node != node) ++at;
    if (at != nodes_.end()) nodes_.erase(at);
  }

  /// Operands that die with a node wait in a list, so that a deep graph needs no deep stack.
  static void destroy(const Node* node) {
    thread_local std::vector<const Node*>* waiting = nullptr;
    if (waiting != nullptr) return waiting->push_back(node);
    std::vector<const Node*> list{node};
    waiting = &list;
    while (!list.empty()) {
      const Node* next = list.back();
      list.pop_back();
      instance().forget(next);
      delete next;
    }
    waiting = nullptr;
  }

  std::mutex mutex_;
  std::unordered_multimap<std::uint64_t, Entry> nodes_;
};

unsigned nonlinear_in(unsigned kinds) {
  return ((kinds & terms::with_test) != 0 ? terms::nonlinear_in_test : 0) |
         ((kinds & terms::with_trial) != 0 ? terms::nonlinear_in_trial : 0);
}

unsigned terms_of_product(unsigned a, unsigned b) {
  unsigned result = (a | b) & (terms::nonlinear_in_test | terms::nonlinear_in_trial);
  for (unsigned i = 0; i < 4; ++i) {
    for (unsigned j = 0; j < 4; ++j) {
      if ((a >> i & b >> j & 1U) != 0) result |= 1U << (i | j) | nonlinear_in(1U << (i & j));
    }
  }
  return result;
}

unsigned terms_of(const Node& node) {
  const auto of = [&](int i) { return node.operands.at(i) ? node.operands.at(i)->terms : 0; };
  switch (node.op) {
    case Op::number:
      return node.value == 0 ? 0 : terms::plain;
    case Op::leaf:
      if (node.leaf->has_role(Symbol::Role::test)) return terms::test;
      return node.leaf->has_role(Symbol::Role::trial) ? terms::trial : terms::plain;
    case Op::label:
    case Op::negate:
    case Op::add:
    case Op::subtract:
      return of(0) | of(1);
    case Op::multiply:
      return terms_of_product(of(0), of(1));
    case Op::divide:
      return of(0) | nonlinear_in(of(1));
    case Op::select:
      return nonlinear_in(of(0)) | of(1) | of(2);
    default:
      return terms::plain | nonlinear_in(of(0) | of(1));
  }
}

std::uint64_t hash_of(const Leaf& leaf) {
  std::uint64_t hash = leaf.symbol ? mix(1, static_cast<int>(leaf.symbol->role))
                                   : mix(2, static_cast<int>(leaf.quantity));
  hash = mix(mix(hash, leaf.entry), leaf.side ? static_cast<int>(*leaf.side) : 2);
  for (const int axis : leaf.axes) hash = mix(hash, axis);
  return hash;
}

Scalar intern(Node node) {
  node.hash =
      mix(mix(static_cast<int>(node.op), std::bit_cast<std::uint64_t>(node.value)), node.index);
  if (node.op == Op::slot) node.hash = mix(node.hash, node.group);
  if (node.function != nullptr) node.hash = mix(node.hash, node.function - math_functions().data());
  if (node.leaf) node.hash = hash_of(*node.leaf);
  if (node.leaf && node.leaf->domain) node.placed = node.leaf.get();
  for (const Scalar& operand : node.operands) {
    if (!operand) break;
    node.hash = mix(node.hash, operand->hash);
    if (node.placed == nullptr) node.placed = operand->placed;
  }
  node.terms = terms_of(node);
  return Interned::instance().find_or_add(std::move(node));
}

Scalar operation(Op op, const Scalar& a, const Scalar& b = {}, const Scalar& c = {}) {
  return intern({.op = op, .operands = {a, b, c}});
}

/// Between nodes of the same structure, the first symbols in which they differ decide. A node's own
/// address would depend on the thread that made it, and so would the text of a kernel.
bool precedes(const Node* a, const Node* b) {
  while (a->hash == b->hash) {
    const auto [mine, other] = std::ranges::mismatch(a->operands, b->operands);
    if (mine == a->operands.end() || !*mine || !*other) break;
    a = mine->get();
    b = other->get();
  }
  const auto rank = [](const Node* x) {
    const void* const symbol = x->leaf && x->leaf->symbol ? x->leaf->symbol->identity : nullptr;
    return std::tuple(x->hash, bits_of(symbol), bits_of(x));
  };
  return rank(a) < rank(b);
}

/// Numbers come first.
Scalar commuting(Op op, const Scalar& a, const Scalar& b) {
  const bool is_in_order = is_number(a) != is_number(b) ? is_number(a) : precedes(a.get(), b.get());
  return is_in_order ? operation(op, a, b) : operation(op, b, a);
}

bool is_negative(const Scalar& a) { return a->op == Op::negate || (is_number(a) && a->value < 0); }

bool is_comparison(const Scalar& a) {
  return a->op == Op::less || a->op == Op::less_equal || a->op == Op::equal;
}

Scalar whole_power(const Scalar& base, int exponent) {
  if (exponent < 0) return number(1) / whole_power(base, -exponent);
  if (exponent == 0) return number(1);
  const Scalar half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

}  // namespace

Scalar number(double value) { return intern({.value = value == 0 ? 0 : value}); }

Scalar leaf(Leaf description) {
  return intern({.op = Op::leaf, .leaf = std::make_unique<const Leaf>(std::move(description))});
}

Scalar slot(std::int64_t group, int index) {
  return intern({.op = Op::slot, .group = group, .index = index});
}

Scalar label(const Scalar& value, std::int64_t group, int index) {
  return intern({.op = Op::label, .operands = {value}, .group = group, .index = index});
}

// Signs move only where that keeps the sign of a zero, which atan2 and copysign can see.

Scalar operator-(const Scalar& a) {
  if (is_number(a)) return number(-a->value);
  return a->op == Op::negate ? a->operands[0] : operation(Op::negate, a);
}

Scalar operator+(const Scalar& a, const Scalar& b) {
  if (is_zero(a)) return b;
  if (is_zero(b)) return a;
  if (is_number(a) && is_number(b)) return number(a->value + b->value);
  if (a == b) return number(2) * a;
  if (is_negative(a) == is_negative(b)) return commuting(Op::add, a, b);
  const Scalar& plus = is_negative(a) ? b : a;
  const Scalar minus = -(is_negative(a) ? a : b);
  return plus == minus ? number(0) : operation(Op::subtract, plus, minus);
}

Scalar operator-(const Scalar& a, const Scalar& b) { return a + -b; }

Scalar operator*(const Scalar& a, const Scalar& b) {
  if (is_number(a) && is_number(b)) return number(a->value * b->value);
  if (is_zero(a) || is_number(b, 1)) return a;
  if (is_zero(b) || is_number(a, 1)) return b;
  if (is_negative(a)) return -(-a * b);
  if (is_negative(b)) return -(a * -b);
  if (is_number(b)) return b * a;
  if (is_number(a) && b->op == Op::multiply && is_number(b->operands[0])) {
    const double factor = a->value * b->operands[0]->value;
    const bool is_exact = std::fma(a->value, b->operands[0]->value, -factor) == 0;
    if (std::isnormal(factor) && is_exact) return number(factor) * b->operands[1];
  }
  return commuting(Op::multiply, a, b);
}

Scalar operator/(const Scalar& a, const Scalar& b) {
  if (is_number(a) && is_number(b)) return number(a->value / b->value);
  if (is_zero(a)) return a;
  if (is_negative(a)) return -(-a / b);
  if (is_negative(b)) return -(a / -b);
  int exponent = 0;
  if (is_number(b) && std::frexp(b->value, &exponent) == 0.5 && std::isnormal(1 / b->value)) {
    return number(1 / b->value) * a;
  }
  return operation(Op::divide, a, b);
}

Scalar call(std::string_view name, const Scalar& a, const Scalar& b) {
  const auto found = std::ranges::find(math_functions(), name, &MathFunction::name);
  require(found != math_functions().end() && found->arguments == (b ? 2 : 1),
          "there is no function '{}' of {} argument(s)", name, b ? 2 : 1);
  if (is_number(a) && (!b || is_number(b)))
    return number(found->evaluate(a->value, b ? b->value : 0));
  if (name == "pow" && is_number(b)) {
    const double exponent = b->value;
    if (std::abs(exponent) <= 16 && exponent == std::trunc(exponent)) {
      return whole_power(a, static_cast<int>(exponent));
    }
    if (exponent == 0.5) return call("sqrt", a);
  }
  return intern({.op = Op::call, .operands = {a, b}, .function = &*found});
}

Scalar compare(Op op, const Scalar& a, const Scalar& b) {
  if (is_number(a) && is_number(b)) {
    const double x = a->value, y = b->value;
    return number((op != Op::equal && x < y) || (op != Op::less && x == y) ? 1 : 0);
  }
  return op == Op::equal ? commuting(op, a, b) : operation(op, a, b);
}

Scalar select(const Scalar& condition, const Scalar& yes, const Scalar& no) {
  if (is_number(condition)) return is_zero(condition) ? no : yes;
  if (yes == no) return yes;
  if (is_comparison(condition) && is_number(yes, 1) && is_zero(no)) return condition;
  if (const auto& [test, first, second] = condition->operands;
      condition->op == Op::select && is_number(first) && is_number(second)) {
    return select(test, select(first, yes, no), select(second, yes, no));
  }
  return operation(Op::select, condition, yes, no);
}

Scalar with_operands(const Scalar& node, const std::array<Scalar, 3>& operands) {
  if (operands == node->operands) return node;
  const auto& [a, b, c] = operands;
  switch (node->op) {
    case Op::label:
      return label(a, node->group, node->index);
    case Op::negate:
      return -a;
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::call:
      return call(node->function->name, a, b);
    case Op::select:
      return select(a, b, c);
    default:
      return compare(node->op, a, b);
  }
}

}  // namespace kiln::form
