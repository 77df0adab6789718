#pragma once
// What the leaves of a form's graph stand for. The floor above derives from these, to keep the mesh
// or the values with them; this one tells them apart by address alone.
#include <memory>
#include <string>
#include <vector>

#include "kiln/form/expr.hpp"

namespace kiln::form {

struct Domain {
  virtual ~Domain() = default;

  int dimension = 3;
  int space_dimension = 3;
  /// Domains with the same are one mesh.
  const void* identity = nullptr;
};

struct Symbol {
  enum class Role : std::uint8_t {
    test,
    trial,
    function,
    constant,
    cell_values,  ///< The same throughout each cell, as a material's are.
  };

  virtual ~Symbol() = default;

  Role role = Role::constant;
  /// Symbols with the same, and the same role, are one: a space, a function or a constant.
  const void* identity = nullptr;
  std::shared_ptr<const Domain> domain;  ///< May be null for a constant.
  std::vector<fe::ElementKind> fields;   ///< Of an argument or a function.
  /// Of the value. That of several fields is a vector of all their entries.
  fe::Extents shape;
  std::string name;  ///< For messages.

  /// The test or trial function in the same space, for `derivative` and `adjoint`.
  [[nodiscard]] virtual std::shared_ptr<const Symbol> as(Role argument) const = 0;
};

[[nodiscard]] bool is_same(const Symbol& a, const Symbol& b);

enum class Geometric : std::uint8_t {
  coordinates,
  facet_normal,
  cell_normal,
  cell_volume,
  cell_diameter,
  circumradius,
  facet_area,
  shortest_edge,
  longest_edge,
};

[[nodiscard]] fe::Expr expr_of(const std::shared_ptr<const Symbol>& symbol);
[[nodiscard]] fe::Expr expr_of(Geometric quantity, const std::shared_ptr<const Domain>& domain);

}  // namespace kiln::form
