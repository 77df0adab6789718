#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kiln/fem/function.hpp"
#include "kiln/la/sparse.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln::fe {

/// Fixes a space, a field or a component on a group of any dimension. The value is evaluated at
/// each solve; a scalar stands for all components. Of a Nedelec field it fixes the tangential part,
/// and of a Raviart-Thomas field the normal part. Making one is collective.
class Dirichlet {
 public:
  Dirichlet(const FunctionSpace& space, const Expr& value, const std::string& group = "all");
  Dirichlet(const FunctionSpace& space, const Expr& value, Region region);
  /// Fixes a vector's part along the outward normal of some faces, and leaves the rest free. The
  /// value is that part, or a vector that has it. Faces that meet at over 40 degrees each fix one.
  [[nodiscard]] static Dirichlet normal(const FunctionSpace& space, const Expr& value,
                                        const std::string& group);
  [[nodiscard]] static Dirichlet normal(const FunctionSpace& space, const Expr& value,
                                        Region region);

  [[nodiscard]] const FunctionSpace& space() const noexcept;
  [[nodiscard]] const Expr& value() const noexcept;
  [[nodiscard]] const Region& region() const noexcept;
  [[nodiscard]] bool is_normal() const noexcept;

 private:
  friend class Constraints;
  Dirichlet(const FunctionSpace& space, const Expr& value, Region region, std::string group,
            bool along_normal);
  [[nodiscard]] Dirichlet zero_in(const FunctionSpace& view) const;

  struct State;
  std::shared_ptr<const State> state_;
};

/// Conditions as a solver takes them. Some nodes may have axes of their own: along a normal, or
/// those of a rotated periodic pair's source. Solvers work on vectors in those axes.
class Constraints {
 public:
  /// Where conditions meet, the later holds. Collective.
  Constraints(const FunctionSpace& space, std::vector<Dirichlet> conditions);

  [[nodiscard]] const FunctionSpace& space() const noexcept;
  [[nodiscard]] const std::vector<Dirichlet>& conditions() const noexcept;
  /// The same places held at zero, in a space of other orders; or the same groups, on another mesh.
  [[nodiscard]] Constraints on(const FunctionSpace& other) const;
  /// The same for one field of a mixed space, in its collapsed space.
  [[nodiscard]] Constraints of_field(int field) const;

  /// The entries that are fixed, in order.
  [[nodiscard]] std::span<const std::int32_t> fixed() const noexcept;
  /// Evaluates the conditions, and sets those entries of a vector in the nodes' axes. Collective;
  /// throws if a value is not finite, or if the two faces of a periodic pair are given different
  /// ones.
  void impose(const Memory& values) const;

  /// Joins vectors in the nodes' axes: the space's copies, and the nodes of rotated pairs.
  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept;

  /// Whether any rank has such nodes. If not, the calls below change nothing.
  [[nodiscard]] bool has_axes() const noexcept;
  /// The orthogonal matrix Q of `from_axes`, with a block for each node, and 1 for other entries.
  [[nodiscard]] Sparse axes() const;
  /// In place, for double or float: a function's values into the nodes' axes and back, and a load
  /// into them, which sums it over the rotated pairs. Collective.
  void to_axes(const Memory& values) const;
  void from_axes(const Memory& values) const;
  void load_to_axes(const Memory& load) const;
  /// An operator of the space, on vectors in the nodes' axes. At a node with axes, its diagonal
  /// leaves out what couples the components.
  [[nodiscard]] LinearOperator in_axes(const LinearOperator& a) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace kiln::fe
