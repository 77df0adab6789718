#pragma once
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kiln/fem/function_space.hpp"

namespace kiln::fe {

/// A vector on the device, and the space that gives it its meaning. Copies share the values.
class Function {
 public:
  /// Zero.
  explicit Function(const FunctionSpace& space, std::string name = {});
  /// Shares `values`, which has `space.vector_size()` entries.
  Function(const FunctionSpace& space, Buffer<double> values, std::string name = {});

  [[nodiscard]] const FunctionSpace& space() const noexcept;
  [[nodiscard]] const Buffer<double>& values() const noexcept;
  /// A field or a component, which shares the values.
  [[nodiscard]] Function sub(int index) const;
  /// The same values in a vector of their own; of a view, in its collapsed space.
  [[nodiscard]] Function copy() const;

  /// Sets the values from an expression of the same shape, which may name this function.
  void interpolate(const Expr& value) const;
  /// The entries of the value at a point. Collective; throws if it is outside the mesh.
  [[nodiscard]] std::vector<double> at(const Position& point) const;

  operator Expr() const;
  [[nodiscard]] Expr operator[](int index) const { return Expr(*this)[index]; }
  [[nodiscard]] Expr operator()(Side side) const { return Expr(*this)(side); }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Numbers that a form reads when it is assembled, so that new ones need no build. Copies share
/// them.
class Constant {
 public:
  explicit Constant(double value);
  Constant(Extents shape, std::vector<double> values);

  void set(double value) const;
  void set(std::span<const double> values) const;
  [[nodiscard]] std::span<const double> values() const noexcept;

  operator Expr() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// One expression for each group of elements, and `otherwise` elsewhere. Where groups overlap the
/// later holds. Plain numbers are data, and need no build.
[[nodiscard]] Expr by_material(const Mesh& mesh,
                               const std::vector<std::pair<std::string, Expr>>& values,
                               const std::optional<Expr>& otherwise = {});

[[nodiscard]] Expr spatial_coordinate(const Mesh& mesh);
[[nodiscard]] Expr facet_normal(const Mesh& mesh);
[[nodiscard]] Expr cell_normal(const Mesh& mesh);
[[nodiscard]] Expr cell_volume(const Mesh& mesh);
[[nodiscard]] Expr cell_diameter(const Mesh& mesh);
[[nodiscard]] Expr circumradius(const Mesh& mesh);
[[nodiscard]] Expr facet_area(const Mesh& mesh);
[[nodiscard]] Expr shortest_edge(const Mesh& mesh);
[[nodiscard]] Expr longest_edge(const Mesh& mesh);

/// The entries of any expression at each point, point by point. Collective.
[[nodiscard]] std::vector<double> probe(const Expr& value, std::span<const Position> points);

/// Writes expressions on one mesh, by name, as VTU. Returns the file to open. Collective.
std::string write(const std::string& path, const std::vector<std::pair<std::string, Expr>>& fields);

}  // namespace kiln::fe
