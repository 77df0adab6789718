#include "bench/bakeoff/problem.hpp"

namespace kiln::bench {

std::optional<Problem> Problem::named(std::string_view name) {
  if (name.size() != 3 || !(name.starts_with("bp") || name.starts_with("bk")) || name[2] < '1' ||
      name[2] > '6') {
    return std::nullopt;
  }
  return Problem{.number = name[2] - '0', .element_local = name[1] == 'k'};
}

std::vector<std::string> Problem::names() {
  return {"bp1", "bp2", "bp3", "bp4", "bp5", "bp6", "bk1", "bk2", "bk3", "bk4", "bk5", "bk6"};
}

std::string Problem::name() const { return (element_local ? "bk" : "bp") + std::to_string(number); }

Quadrature Problem::rule() const {
  return is_collocated() ? Quadrature::lobatto(points_1d()) : Quadrature::gauss(points_1d());
}

int Problem::element_nodes() const { return power(order + 1, dimension); }

int Problem::element_points() const { return power(points_1d(), dimension); }

int Problem::values_per_point() const {
  return (has_stiffness() ? dimension * (dimension + 1) / 2 : 0) + (has_mass() ? 1 : 0);
}

double Problem::least_bytes(std::int64_t elements, std::int64_t dofs, int scalar_bytes) const {
  const int point_bytes = element_points() * values_per_point() * scalar_bytes;
  const int index_bytes = element_local ? 0 : element_nodes() * 4;
  return static_cast<double>(elements * (point_bytes + index_bytes) + 2 * dofs * scalar_bytes);
}

double Problem::flops(std::int64_t elements) const {
  const int nodes = order + 1;
  const int points = points_1d();
  int multiply_adds = 0;  // From the nodes to the points; the way back costs the same.
  for (int axis = 0; axis < dimension; ++axis) {
    if (!is_collocated()) multiply_adds += power(points, axis + 1) * power(nodes, dimension - axis);
    if (has_stiffness()) multiply_adds += element_points() * points;
  }
  const int at_point =
      (has_stiffness() ? dimension * (2 * dimension - 1) : 0) + (has_mass() ? 1 : 0);
  return static_cast<double>(elements) * components() *
         (4.0 * multiply_adds + at_point * element_points());
}

}  // namespace kiln::bench
