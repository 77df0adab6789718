// Derivatives of expressions, and their jumps.
#include <atomic>

#include "form/graph.hpp"
#include "form/tensor.hpp"
#include "kiln/form/algebra.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using form::describe;
using form::Scalar;

int dimension_of(const Expr& a, std::string_view user) {
  require(a.scope().domain != nullptr,
          "{} takes an expression on a mesh, and this one has only numbers and constants", user);
  return a.scope().domain->space_dimension;
}

/// The derivatives along each axis, as a first axis of the tensor.
Expr partials(const Expr& a, int dimension) {
  const form::Graph graph(a.entries());
  std::vector<Expr> slices;
  slices.reserve(dimension);
  for (int axis = 0; axis < dimension; ++axis)
    slices.emplace_back(a.shape(), along(graph, axis), a.scope());
  return as_tensor(slices);
}

/// `slices` is a tensor of `last` of tensors of `first`.
Expr with_axes_exchanged(const Expr& slices, Extents first, const Extents& last) {
  const int rows = form::entry_count(first), columns = form::entry_count(last);
  first.insert(first.end(), last.begin(), last.end());
  return form::tabulate(first, slices.scope(),
                        [&](int i) { return slices.entries()[i % columns * rows + i / columns]; });
}

Expr divergence(const Expr& a, bool is_first_axis) {
  require(!a.shape().empty(), "div takes a vector or a tensor, not a scalar");
  const int n = is_first_axis ? a.shape().front() : a.shape().back();
  require(!a.scope().domain || n == dimension_of(a, "div"), "div in {} dimensions cannot take {}",
          a.scope().domain ? dimension_of(a, "div") : n, describe(a.shape()));
  const Extents shape(a.shape().begin() + (is_first_axis ? 1 : 0),
                      a.shape().end() - (is_first_axis ? 0 : 1));
  const int count = form::entry_count(shape);
  Expr sum = zero(shape);
  for (int axis = 0; axis < n; ++axis) {
    const Expr slice = form::tabulate(shape, a.scope(), [&](int i) {
      return a.entries()[is_first_axis ? axis * count + i : i * n + axis];
    });
    sum = sum + Dx(slice, axis);
  }
  return sum;
}

}  // namespace

Expr Dx(const Expr& a, int axis) {  // NOLINT(readability-identifier-naming)
  const int dimension = a.scope().domain ? dimension_of(a, "Dx") : 3;
  require(axis >= 0 && axis < dimension, "Dx in {} dimensions has no axis {}", dimension, axis);
  return {a.shape(), along(form::Graph(a.entries()), axis), a.scope()};
}

Expr grad(const Expr& a) {
  const int dimension = dimension_of(a, "grad");
  return with_axes_exchanged(partials(a, dimension), a.shape(), {dimension});
}

Expr nabla_grad(const Expr& a) { return partials(a, dimension_of(a, "nabla_grad")); }

Expr div(const Expr& a) { return divergence(a, false); }

Expr nabla_div(const Expr& a) { return divergence(a, true); }

Expr curl(const Expr& a) {
  const int n = dimension_of(a, "curl");
  require(n > 1 && (a.shape() == Extents{n} || (n == 2 && a.shape().empty())),
          "curl in {} dimensions cannot take {}", n, describe(a.shape()));
  const Expr g = grad(a);
  if (a.shape().empty()) return as_vector({g[1], -g[0]});
  if (n == 2) return g(1, 0) - g(0, 1);
  return as_vector({g(2, 1) - g(1, 2), g(0, 2) - g(2, 0), g(1, 0) - g(0, 1)});
}

Expr variable(const Expr& a) {
  static std::atomic<std::int64_t> count = 0;
  const std::int64_t mark = ++count;
  return form::tabulate(a.shape(), a.scope(),
                        [&](int i) { return label(a.entries()[i], mark, i); });
}

Expr diff(const Expr& a, const Expr& by) {
  const form::Graph graph(a.entries());
  std::vector<Expr> slices;
  for (const Scalar& entry : by.entries()) {
    const form::Leaf* leaf = entry->leaf.get();
    const bool is_plain = leaf != nullptr && leaf->axes.empty();
    if (is_plain && !leaf->symbol && leaf->quantity == form::Geometric::coordinates) {
      slices.push_back(Dx(a, leaf->entry));
      continue;
    }
    require(
        entry->op == form::Op::label || (is_plain && leaf->symbol),
        "diff is with respect to a function, a constant, the coordinates, or what `variable` gave");
    const auto change = [&](const Scalar& node) {
      return node == entry ? form::number(1) : nullptr;
    };
    slices.emplace_back(a.shape(), tangents(graph, change), merged(a.scope(), by.scope()));
  }
  return with_axes_exchanged(as_tensor(slices), a.shape(), by.shape());
}

Expr jump(const Expr& a) { return a(Side::plus) - a(Side::minus); }

Expr jump(const Expr& a, const Expr& normal) {
  const Expr flux = a.shape().empty() ? a * normal : dot(a, normal);
  return flux(Side::plus) + flux(Side::minus);
}

Expr avg(const Expr& a) { return 0.5 * (a(Side::plus) + a(Side::minus)); }

}  // namespace kiln::fe
