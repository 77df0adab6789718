#pragma once
// What is known of a function's values and memory before it has any data.
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "okl/tree/type.hpp"

namespace kiln::okl::accesses {

struct Known {
  enum Kind : std::uint8_t {
    nothing,
    number,
    address,
    fixed,   ///< It does not depend on the active inputs.
    linear,  ///< It is linear in them.
    varied,  ///< It depends on them in another way.
  };
  Kind kind = nothing;
  Value value;                         ///< Of a number.
  int object = 0;                      ///< Of an address.
  std::optional<std::int64_t> offset;  ///< Of an address, in bytes.

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool is_fixed() const { return kind == number || kind == fixed; }
  [[nodiscard]] bool varies() const { return kind == linear || kind == varied; }
  [[nodiscard]] bool is_linear() const { return is(linear) || (is(number) && !value.is_true()); }
};

/// `known`, of the type `from`, as a `to`.
[[nodiscard]] Known converted(const Known& known, const Type* from, const Type* to);
/// The result of a function of the two that has no rule of its own.
[[nodiscard]] Known mixed(const Known& left, const Known& right);
/// `left op right`, for operands of the types `a` and `b`.
[[nodiscard]] Known combined(Op op, const Known& left, const Type* a, const Known& right,
                             const Type* b);
/// The address `count` steps of `bytes` further on.
[[nodiscard]] Known advanced(Known address, const Known& count, std::int64_t bytes);

/// The bytes that a load or a store of this type touches.
[[nodiscard]] std::int64_t touched_bytes(const Type* type);

/// Objects, with a journal of the stores to them. After code that may or may not have run, what it
/// stored is forgotten.
class Memory {
 public:
  /// A place that was stored to: an object, and an offset if that was known.
  using Entry = std::pair<int, std::optional<std::int64_t>>;

  /// The address of a new object, whose scalars are `initial` until it is stored to.
  Known allocate(Known::Kind initial = Known::nothing);

  [[nodiscard]] Known load(const Known& address, const Type* type) const;
  void store(const Known& address, const Type* type, const Known& value);

  [[nodiscard]] std::size_t now() const { return journal_.size(); }
  void forget_since(std::size_t time);
  /// Adds the stores since `time` to `seen`, and says whether any was new.
  bool collect_since(std::size_t time, std::set<Entry>& seen) const;

 private:
  struct Cell {
    std::int64_t bytes = 0;
    ScalarKind scalar = ScalarKind::none;
    Known content;
  };
  struct Object {
    Known::Kind initial = Known::nothing;
    std::map<std::int64_t, Cell> cells;  ///< By offset. They do not overlap.
  };

  std::vector<Object> objects_;
  std::vector<Entry> journal_;
};

}  // namespace kiln::okl::accesses
