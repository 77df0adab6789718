#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "kiln/element/element.hpp"

namespace kiln::form {
struct Domain;
struct Node;
struct Symbol;
/// A number in a form's graph. Nodes are interned: equal expressions are one object.
using Scalar = std::shared_ptr<const Node>;

/// What an expression was made from, which folding may hide: `0 * v` still has a mesh and a space.
struct Scope {
  std::shared_ptr<const Domain> domain;
  std::shared_ptr<const Symbol> test;
  std::shared_ptr<const Symbol> trial;
};
}  // namespace kiln::form

namespace kiln::fe {

/// The lengths of a tensor's axes; none for a scalar.
using Extents = std::vector<int>;

/// An element on cells of whatever shape.
struct ElementKind {
  Family family = Family::lagrange;
  int order = 1;
  Extents shape;  ///< Of a Lagrange element's value. The vector families leave it empty.

  bool operator==(const ElementKind&) const = default;
};

[[nodiscard]] ElementKind lagrange(int order, Extents shape = {});
[[nodiscard]] ElementKind discontinuous(int order, Extents shape = {});
[[nodiscard]] ElementKind nedelec(int order);
[[nodiscard]] ElementKind raviart_thomas(int order);

/// The two elements at an interior face.
enum class Side : std::uint8_t { plus, minus };

/// A scalar, vector or tensor at a point of a mesh. It never changes, and copies are cheap.
class Expr {
 public:
  static constexpr int max_entries = 1 << 16;

  Expr(double value = 0);

  [[nodiscard]] const Extents& shape() const noexcept { return shape_; }

  /// An entry of a vector, or a row of a matrix.
  [[nodiscard]] Expr operator[](int index) const;
  [[nodiscard]] Expr operator()(int row, int column) const;
  /// As one of the elements at a face sees it.
  [[nodiscard]] Expr operator()(Side side) const;

  /// Kiln's own view of it, with the last axis fastest.
  [[nodiscard]] const std::vector<form::Scalar>& entries() const noexcept { return entries_; }
  [[nodiscard]] const form::Scope& scope() const noexcept { return scope_; }
  Expr(Extents shape, std::vector<form::Scalar> entries, form::Scope scope = {});

 private:
  Extents shape_;
  std::vector<form::Scalar> entries_;
  form::Scope scope_;
};

}  // namespace kiln::fe
