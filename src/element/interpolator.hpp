#pragma once
#include <span>
#include <vector>

#include "element/collapse.hpp"
#include "kiln/element/element.hpp"

namespace kiln::fe {

/// A linear map for many cells at once, such as that from an element's DoFs to its values at some
/// points. Tensor elements at a grid of points are taken one axis at a time. Threads may share one.
class Interpolator {
 public:
  explicit Interpolator(DenseMatrix matrix);
  /// One component of an element, differentiated some times along each reference axis.
  Interpolator(const Element& element, std::span<const Point> points, int component = 0,
               const Index& derivative = {});
  /// The Lagrange element whose nodes lie at `line` along each edge.
  Interpolator(Shape cell, std::span<const double> line, std::span<const Point> points);

  /// From [column][lane] to [row][lane]. A factor of zero takes nothing, not even a NaN.
  void operator()(const double* in, std::size_t lanes, double* out) const;

 private:
  struct Factor {
    DenseMatrix matrix;
    /// Of a Lagrange element's table: what each row adds up to, and the column of its greatest
    /// entry. The row then acts on the differences from that node, so that a coordinate is exact on
    /// a face where it is constant, and a derivative loses nothing to a mesh's distance from 0.
    double row_sum = 0;
    std::vector<int> pivots;
  };

  void add_nodal(DenseMatrix table, bool is_derivative);
  void set_tensor(int dimension, std::span<const double> line, std::span<const Point> points,
                  const Index& derivative);

  /// Their Kronecker product, in which the first runs fastest.
  std::vector<Factor> factors_;
};

/// The spacing whose `line_nodes` these are. Throws if there is none.
[[nodiscard]] Spacing spacing_of(std::span<const double> line);
/// The nodes of the Lagrange element that has `line` along each edge.
[[nodiscard]] std::vector<Point> nodes_from_line(Shape cell, std::span<const double> line);

}  // namespace kiln::fe
