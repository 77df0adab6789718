#include "okl/accesses/knowledge.hpp"

#include <cmath>

namespace kiln::okl::accesses {
namespace {

bool is_real(const Type* type) { return type->is_scalar() && is_floating(type->scalar); }

Known pointer_arithmetic(Op op, const Known& left, const Type* a, const Known& right,
                         const Type* b) {
  if (!a->points()) return op == Op::add ? pointer_arithmetic(op, right, b, left, a) : Known{};
  if (!left.is(Known::address) || !is_complete(a->element)) return {};
  const auto bytes = static_cast<std::int64_t>(size_of(a->element));
  if (!b->points() && !is_comparison(op)) {
    return advanced(left, right, op == Op::add ? bytes : -bytes);
  }
  if (!right.is(Known::address) || right.object != left.object || !left.offset || !right.offset ||
      bytes == 0) {
    return {};
  }
  const Value distance{ScalarKind::int64, (*left.offset - *right.offset) / bytes};
  if (op == Op::subtract) return {Known::number, distance};
  return {Known::number,
          apply(op, {ScalarKind::int64, *left.offset}, {ScalarKind::int64, *right.offset})
              .value_or(Value{})};
}

}  // namespace

Known converted(const Known& known, const Type* from, const Type* to) {
  if (to->is_pointer()) return known.is(Known::address) ? known : Known{};
  if (!to->is_scalar() || known.is(Known::address)) return {};
  if (known.is(Known::number)) return {Known::number, convert(known.value, to->scalar)};
  return known.varies() && is_real(from) && !is_real(to) ? Known{} : known;
}

Known mixed(const Known& left, const Known& right) {
  if (left.is_fixed() && right.is_fixed()) return {Known::fixed};
  const bool is_known = (left.is_fixed() || left.varies()) && (right.is_fixed() || right.varies());
  return {is_known ? Known::varied : Known::nothing};
}

Known combined(Op op, const Known& left, const Type* a, const Known& right, const Type* b) {
  if (a->points() || b->points()) return pointer_arithmetic(op, left, a, right, b);
  if (left.is(Known::number) && right.is(Known::number)) {
    const std::optional<Value> result = apply(op, left.value, right.value);
    return result ? Known{Known::number, *result} : Known{};
  }
  if (left.is_fixed() && right.is_fixed()) return {Known::fixed};
  // In `(k < 2) & (u > 0)`, one integer may settle the result.
  if (!is_real(a) && !is_real(b)) return {};
  const bool is_scaled = left.is(Known::linear) && right.is_fixed();
  if (((op == Op::add || op == Op::subtract) && left.is_linear() && right.is_linear()) ||
      (op == Op::multiply && (is_scaled || (left.is_fixed() && right.is(Known::linear)))) ||
      (op == Op::divide && is_scaled)) {
    return {Known::linear};
  }
  return mixed(left, right);
}

Known advanced(Known address, const Known& count, std::int64_t bytes) {
  if (!address.is(Known::address) || !address.offset)
    return address.is(Known::address) ? address : Known{};
  const double offset = static_cast<double>(*address.offset) +
                        static_cast<double>(count.value.integer) * static_cast<double>(bytes);
  address.offset.reset();
  if (count.is(Known::number) && std::abs(offset) < 0x1p52) {
    address.offset = static_cast<std::int64_t>(offset);
  }
  return address;
}

std::int64_t touched_bytes(const Type* type) {
  if (type->is_vector()) return std::int64_t{type->lanes} * size_of(type->scalar);
  return is_complete(type) ? static_cast<std::int64_t>(size_of(type)) : 0;
}

Known Memory::allocate(Known::Kind initial) {
  objects_.push_back({initial, {}});
  return {Known::address, {}, static_cast<int>(objects_.size()) - 1, 0};
}

Known Memory::load(const Known& address, const Type* type) const {
  if (!address.is(Known::address) || !address.offset) return {};
  const Object& object = objects_[address.object];
  const auto found = object.cells.find(*address.offset);
  if (found == object.cells.end()) {
    const bool fits = object.initial == Known::fixed ? type->is_scalar() : is_real(type);
    return {fits ? object.initial : Known::nothing};
  }
  const Cell& cell = found->second;
  return cell.scalar == type->scalar && cell.bytes == touched_bytes(type) ? cell.content : Known{};
}

void Memory::store(const Known& address, const Type* type, const Known& value) {
  auto& [initial, cells] = objects_[address.object];
  initial = Known::nothing;
  journal_.emplace_back(address.object, address.offset);
  if (!address.offset) return cells.clear();
  const std::int64_t bytes = touched_bytes(type);
  auto first = cells.lower_bound(*address.offset);
  if (first != cells.begin() &&
      std::prev(first)->first + std::prev(first)->second.bytes > *address.offset) {
    --first;
  }
  cells.erase(first, cells.lower_bound(*address.offset + bytes));
  if (!value.is(Known::nothing)) cells[*address.offset] = {bytes, type->scalar, value};
}

void Memory::forget_since(std::size_t time) {
  for (; time < journal_.size(); ++time) {
    const auto& [object, offset] = journal_[time];
    if (offset) objects_[object].cells.erase(*offset);
  }
}

bool Memory::collect_since(std::size_t time, std::set<Entry>& seen) const {
  const std::size_t before = seen.size();
  seen.insert(journal_.begin() + static_cast<std::ptrdiff_t>(time), journal_.end());
  return seen.size() > before;
}

}  // namespace kiln::okl::accesses
