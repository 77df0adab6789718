#pragma once
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kiln/fem/function_space.hpp"
#include "kiln/io/vtk_grid.hpp"

namespace kiln::fem {
struct FunctionSymbol;
struct NumbersSymbol;
}  // namespace kiln::fem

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
  [[nodiscard]] const std::string& name() const noexcept;
  /// A field or a component, which shares the values.
  [[nodiscard]] Function sub(int index) const;
  /// The same values in a vector of their own; of a view, in its collapsed space.
  [[nodiscard]] Function copy() const;

  /// Sets the values from an expression of the same shape, which may name this function.
  /// Where it is discontinuous, a shared node takes it from the first element of the whole mesh. It
  /// may lie on another mesh that covers this one. Collective; throws if a value is not finite.
  void interpolate(const Expr& value) const;
  /// The same from one call, which gives the entries of the value at each place in turn.
  template <std::invocable<std::span<const Position>> Values>
  void interpolate(const Values& values) const {
    interpolate_from(values);
  }
  /// The entries of the value at a point. Collective; throws if it is outside the mesh.
  [[nodiscard]] std::vector<double> at(const Position& point) const;

  /// Writes the values to one file, from which `load` reads them on any number of ranks, for the
  /// same mesh and elements. An earlier file stays whole until the new one is. Collective.
  void save(const std::string& path) const;
  void load(const std::string& path) const;
  /// The same with the file's bytes, which rank 0 alone gets and gives. Messages call them `name`.
  [[nodiscard]] std::string to_bytes() const;
  void from_bytes(std::string_view bytes, const std::string& name) const;

  operator Expr() const;
  [[nodiscard]] Expr operator[](int index) const { return Expr(*this)[index]; }
  [[nodiscard]] Expr operator()(Side side) const { return Expr(*this)(side); }

  /// Kiln's own view of it.
  Function(std::shared_ptr<const fem::FunctionSymbol> symbol, FunctionSpace view)
      : symbol_(std::move(symbol)), space_(std::move(view)) {}

 private:
  void interpolate_from(
      const std::function<std::vector<double>(std::span<const Position>)>& values) const;

  std::shared_ptr<const fem::FunctionSymbol> symbol_;
  FunctionSpace space_;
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
  std::shared_ptr<fem::NumbersSymbol> symbol_;
};

/// One expression for each group of elements, and `otherwise` elsewhere. Where groups overlap the
/// later holds. Plain numbers are data, and need no build. Collective; throws if an element has
/// none.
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

/// The entries of any expression at each point, point by point. All ranks give the same points.
[[nodiscard]] std::vector<double> probe(const Expr& value, std::span<const Position> points);

using NamedFields = std::vector<std::pair<std::string, Expr>>;

/// Expressions on one mesh, by name, at the highest order of their functions and the geometry.
/// Those that are constant in each element are cell data. If another is discontinuous, the cells
/// share no points. Vectors and tensors of two dimensions are given three. Collective.
[[nodiscard]] VtkGrid vtk_grid(const NamedFields& fields);
/// Writes that as `write_vtu` does. Returns the file to open.
std::string write(const std::string& path, const NamedFields& fields);

/// A ".pvd" file that lists a VTU file for each time, and is whole after each `write`.
class Series {
 public:
  /// With `resumes`, the steps of an earlier file stay, as far as they lie before the first new
  /// one.
  explicit Series(std::string path, bool resumes = false);

  /// Times increase. Collective.
  void write(double time, const NamedFields& fields);

 private:
  std::string path_;
  bool resumes_;
  std::vector<std::pair<double, std::string>> steps_;  ///< With their lines in the file.
};

}  // namespace kiln::fe
