#include "solvers/equations/de_rham.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kiln/la/algebra.hpp"
#include "la/sparse.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

bool is_nedelec(const fe::FunctionSpace& space) {
  return space.fields()[0].family == fe::Family::nedelec;
}

/// The DoFs that the basis functions of one element have in another.
class LocalInterpolation {
 public:
  LocalInterpolation(const fem::FieldLayout& from, const fem::FieldLayout& to, Shape cell)
      : from_(from),
        element_(to.map->element(cell)),
        weights_(element_.interpolation_matrix()),
        table_(from.map->element(cell).tabulate(element_.interpolation_points())) {
    if (from.components == 1) derivative_ = weights_ * reference_derivative();
  }

  /// As [column][row], before the rows are turned to those that cells share.
  [[nodiscard]] DenseMatrix on(std::int32_t element) const {
    if (from_.components > 1) return of_vectors(element);
    if (!from_.map->has_rows()) return derivative_.transposed();
    DenseMatrix gathered = DenseMatrix::identity(derivative_.columns);
    for (int j = 0; j < gathered.rows; ++j) {
      from_.map->to_element(element,
                            std::span(gathered.entries).subspan(j * gathered.rows, gathered.rows));
    }
    return gathered * derivative_.transposed();
  }

 private:
  /// Piola's maps commute with the gradient and the curl, so these need no geometry.
  [[nodiscard]] DenseMatrix reference_derivative() const {
    if (element_.family() == fe::Family::nedelec) return table_.derivatives;
    const int dimension = element_.cell().dimension, points = weights_.columns / dimension;
    DenseMatrix curl{{}, weights_.columns, table_.derivatives.columns};
    for (int row = 0; row < curl.rows; ++row) {
      const int i = row / points, next = (i + 1) % 3, last = (i + 2) % 3;
      for (int dof = 0; dof < curl.columns; ++dof) {
        const auto d = [&](int component, int axis) {
          return table_.derivatives((component * dimension + axis) * points + row % points, dof);
        };
        curl.entries.push_back(dimension == 3 ? d(last, next) - d(next, last)
                               : i == 0       ? d(0, 1)
                                              : -d(0, 0));
      }
    }
    return curl;
  }

  [[nodiscard]] DenseMatrix of_vectors(std::int32_t element) const {
    const Mesh& mesh = from_.map->mesh();
    const int components = from_.components, dofs = weights_.rows, points = table_.values.rows;
    DenseMatrix result{{}, table_.values.columns * components, dofs};
    result.entries.resize(static_cast<std::size_t>(result.rows) * dofs);
    for (int q = 0; q < points; ++q) {
      const fe::Frame tangents = mesh.tangents(element, element_.interpolation_points()[q]);
      for (int c = 0; c < components; ++c) {
        fe::Point direction{};
        direction.at(c) = 1;
        const fe::Point pulled = pull_back(element_.mapping(), tangents, direction);
        for (int i = 0; i < dofs; ++i) {
          double weight = 0;
          for (int a = 0; a < element_.components(); ++a)
            weight += weights_(i, a * points + q) * pulled.at(a);
          for (int j = 0; j < table_.values.columns && weight != 0; ++j) {
            result.entries[(j * components + c) * dofs + i] += weight * table_.values(q, j);
          }
        }
      }
    }
    return result;
  }

  const fem::FieldLayout& from_;
  fe::Element element_;
  DenseMatrix weights_;
  fe::Table table_;
  DenseMatrix derivative_;
};

/// A DoF depends on its entity's closure alone, so the first cell that has it gives its whole row.
/// Only free and owned entries get one.
Sparse interpolation_rows(const System& from, const System& to) {
  const fem::FieldLayout &source = from.layout(), &target = to.layout();
  const Mesh& mesh = to.space().mesh();
  constexpr std::int32_t unseen = -1, left_out = -2;
  std::vector<std::int32_t> cells(to.space().vector_size(), unseen);
  for (const std::int32_t i : to.fixed()) cells[i] = left_out;
  for (const std::int32_t i : to.constraints().gather_scatter().copies()) cells[i] = left_out;
  for (std::int32_t element = 0; element < target.map->element_count(); ++element) {
    for (const std::int32_t i : target.map->nodes(element)) {
      if (cells[i] == unseen) cells[i] = element;
    }
  }
  std::map<Shape, LocalInterpolation> locals;
  for (const ElementBlock& block : mesh.blocks())
    locals.try_emplace(block.shape, source, target, block.shape);

  std::vector<std::vector<std::pair<std::int32_t, double>>> rows(cells.size());
  in_parallel(target.map->element_count(), 256, [&](std::int64_t first, std::int64_t end) {
    for (auto element = static_cast<std::int32_t>(first); element < end; ++element) {
      const auto nodes = target.map->nodes(element);
      if (std::ranges::none_of(nodes, [&](std::int32_t i) { return cells[i] == element; }))
        continue;
      DenseMatrix local = locals.at(mesh.shape(element)).on(element);
      for (int j = 0; j < local.rows; ++j) {
        target.map->from_element(element,
                                 std::span(local.entries).subspan(j * nodes.size(), nodes.size()));
      }
      for (int i = 0; i < local.columns; ++i) {
        if (cells[nodes[i]] != element || !rows[nodes[i]].empty()) continue;
        double largest = 0;
        for (int j = 0; j < local.rows; ++j) largest = std::max(largest, std::abs(local(j, i)));
        for (int j = 0; j < local.rows; ++j) {
          if (std::abs(local(j, i)) <= 1e-12 * largest) continue;
          const std::int32_t node = source.map->nodes(element)[j / source.components];
          rows[nodes[i]].emplace_back(source.entry(node, j % source.components), local(j, i));
        }
      }
    }
  });
  return by_rows(static_cast<std::int32_t>(rows.size()),
                 static_cast<std::int32_t>(from.space().vector_size()),
                 [&](std::int32_t i, RowWriter& writer) {
                   for (const auto& [column, value] : rows[i]) writer.add(column, value);
                 });
}

}  // namespace

fe::FunctionSpace potentials_of(const fe::FunctionSpace& space) {
  const int order = space.fields()[0].order;
  const bool is_scalar = is_nedelec(space) || space.mesh().dimension() == 2;
  return space.with_fields({is_scalar ? fe::lagrange(order) : fe::nedelec(order)});
}

fe::Expr field_of(const fe::Expr& potential, const fe::FunctionSpace& space) {
  return is_nedelec(space) ? grad(potential) : curl(potential);
}

LinearOperator interpolation(const System& from, const System& to) {
  const Device& device = to.space().device();
  Sparse rows = interpolation_rows(from, to);
  if (from.constraints().has_axes()) {
    rows = product(BlockSparse{rows}, BlockSparse{from.constraints().axes()}).nodes;
  }
  const auto one_way = [&](const Sparse& matrix, const System& input, const System& output) {
    const auto apply = [local = sparse_operator(device, matrix), output](const Memory& x,
                                                                         const Memory& y) {
      local.apply(x, y);
      output.constraints().gather_scatter().sum(y);
    };
    return LinearOperator(device, output.space().vector_size(), input.space().vector_size(), apply)
        .with_gather_scatter(output.constraints().gather_scatter(),
                             input.constraints().gather_scatter());
  };
  std::vector<unsigned char> is_fixed(rows.column_count);
  for (const std::int32_t j : from.fixed()) is_fixed[j] = 1;
  for (std::size_t k = 0; k < rows.values.size(); ++k) {
    if (is_fixed[rows.columns[k]] != 0) rows.values[k] = 0;
  }
  return one_way(rows, from, to).with_transpose(one_way(transposed(rows), to, from));
}

}  // namespace kiln::solvers
