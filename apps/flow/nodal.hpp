#pragma once
#include <span>

#include "kiln/fe.hpp"
#include "kiln/patterns.hpp"
#include "kiln/vectors.hpp"

// Spectral elements have their points at their nodes, so that masses act entry by entry.
namespace kiln::flow {

/// The measure whose points are the nodes of a space.
[[nodiscard]] fe::Measure at_nodes(const fe::FunctionSpace& space,
                                   const fe::Measure& where = fe::dx);

/// Of a scalar's or a vector's entries.
[[nodiscard]] fe::Expr sum_of(const fe::Expr& value);
/// Whether they are all the plain number 0.
[[nodiscard]] bool is_zero(const fe::Expr& value);

template <class Real = double>
[[nodiscard]] View<Real> entries(const Memory& vector) {
  return View<Real>::wrap(vector, "entries",
                          {static_cast<Index>(vector.size_bytes() / sizeof(Real))});
}

struct Term {
  double factor;
  Memory vector;
};

/// y = the sum of the terms. It may be the vector of one of the first three.
void combine(const Memory& y, std::span<const Term> terms);
inline void combine(const Memory& y, std::initializer_list<Term> terms) {
  combine(y, std::span(terms));
}

/// y = x + weights z, entry by entry, with the factors of x and z.
template <class Real = double, class Result = double>
void add_weighted(const Memory& y, const Term& x, const Memory& weights, const Term& z) {
  if (y.empty()) return;
  const View<Result> to = entries<Result>(y);
  const View<double> from = entries(x.vector);
  const View<Real> w = entries<Real>(weights), more = entries<Real>(z.vector);
  const double a = x.factor, b = z.factor;
  parallel_for(to.size(), KILN_LAMBDA((to, from, w, more, a, b),
                                      (int i) { to(i) = a * from(i) + b * (w(i) * more(i)); }));
}

/// The mass matrix of a space with constraints.
struct Masses {
  explicit Masses(const fe::Constraints& of);

  /// Gives the nodes that rotated periodic pairs tie their whole load.
  void join(const Memory& load) const;
  /// y = x + the function that has this load, with their factors. The load is overwritten.
  void add_function(const Memory& y, const Term& x, const Term& load) const;
  /// The sum over all unknowns of x y, for vectors in the nodes' axes.
  [[nodiscard]] double dot(const Memory& x, const Memory& y) const;

  fe::Constraints constraints;
  VectorKernels vectors;
  Buffer<double> diagonal, inverse;
  Buffer<double> owned;  ///< 1, or 0 at the copies of other entries.
};

}  // namespace kiln::flow
