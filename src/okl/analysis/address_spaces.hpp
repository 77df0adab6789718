#pragma once
#include <map>
#include <unordered_map>
#include <vector>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// The number of pointers that nest in a type, through any array extents.
[[nodiscard]] std::size_t pointer_levels(const Type* type);

/// For each pointer level of a field, the one space that it reaches in the whole program, as far as
/// that is known.
using FieldSpaces = std::map<const Field*, std::vector<AddressSpace>>;

/// Works out which of one function's pointers must point into the same address space, and which
/// space that is where the function alone decides it. It expects no references.
///
/// Each level of each pointer is an unknown, and each copy of a pointer equates two of them. A call
/// takes fresh unknowns, tied as the callee's are, so that a helper can serve several spaces.
class SpaceAnalysis {
 public:
  using Unknown = std::size_t;
  /// An unknown for each pointer level of a type, outermost first.
  using Shape = std::vector<Unknown>;
  using Callees = std::unordered_map<const Function*, SpaceAnalysis>;

  /// Throws a located error if a pointer would have to point into two spaces.
  SpaceAnalysis(const Program& program, const Function& function, const Callees& callees,
                const FieldSpaces& known);

  /// Adds what this function and its callees decide of fields to `known`.
  void add_field_spaces(FieldSpaces& known) const;

  /// The levels of the result, then those of each parameter.
  [[nodiscard]] const Shape& signature() const { return signature_; }
  [[nodiscard]] const Shape& shape_of(const Variable* variable) const {
    return shapes_.at(variable);
  }
  /// For a cast, the levels of its result; for a call, the callee's signature as it is used there.
  [[nodiscard]] const Shape& shape_of(const Expr* expr) const { return shapes_.at(expr); }

  /// The spaces of `shape`, when those of the signature are `given`.
  [[nodiscard]] std::vector<AddressSpace> resolve(const Shape& shape,
                                                  const std::vector<AddressSpace>& given) const;

 private:
  Unknown fresh(AddressSpace space = AddressSpace::generic);
  Shape fresh(const Type* type, AddressSpace space = AddressSpace::generic);
  [[nodiscard]] Unknown root(Unknown unknown) const;
  void equate(const Shape& a, const Shape& b, Place place);

  Shape variable(const Variable* variable);
  Shape field(const Field* field);
  Shape value(const Expr* expr);
  /// The space that an object is in, then the levels of its type.
  Shape object(const Expr* expr);
  Shape cast(const Expr& expr);
  Shape call(const Expr& expr);
  Shape list(const Expr& expr);
  Shape binary(const Expr& expr);

  struct Node {
    Unknown parent;
    std::size_t size;
    AddressSpace space;
  };

  const Program& program_;
  const Callees& callees_;
  const FieldSpaces& known_;
  std::vector<Node> nodes_;
  std::unordered_map<const void*, Shape> shapes_;
  std::map<const Field*, Shape> fields_;
  Shape signature_;
};

}  // namespace kiln::okl
