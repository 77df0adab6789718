// Vectors and matrices as PETSc spreads them over ranks.
#include "kiln/solvers/distributed.hpp"

#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "kiln/solvers/problems.hpp"
#include "kiln/vectors.hpp"

namespace kiln::python {
namespace {

using fe::LinearProblem;
using fe::OwnedOperator;
using Input = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Output = nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Vector>
auto span_of(const Vector& vector) {
  return std::span(vector.data(), vector.size());
}

auto arrays_of(const fe::OwnedRows& rows) {
  return std::tuple(array_of<std::int64_t>(rows.starts), array_of<std::int64_t>(rows.columns),
                    array_of<double>(rows.values));
}

/// The right side for `a`: the fixed values, and the load less what those contribute.
void lift(const OwnedOperator& a, const LinearProblem& problem, const Memory& load,
          const Output& result) {
  const nb::gil_scoped_release unlocked;
  const fe::Constraints& constraints = problem.constraints();
  const Memory side = a.whole().allocate_vector(), image = a.whole().allocate_vector();
  side.zero();
  constraints.impose(side);
  a.whole().apply(side, image);
  side.copy_from(load);
  constraints.load_to_axes(side);
  VectorKernels(side.device()).axpy(-1, image, side);
  constraints.impose(side);
  a.take(side, span_of(result));
}

}  // namespace

void bind_distributed(FormScope& scope) {
  nb::class_<OwnedOperator>(scope, "OwnedOperator")
      .def(nb::new_([](const LinearProblem& problem, bool is_inverse) {
             const nb::gil_scoped_release unlocked;
             const fe::Constraints& constraints = problem.constraints();
             return OwnedOperator(is_inverse ? problem.preconditioner()
                                             : constraints.in_axes(problem.matrix().engine()),
                                  constraints.fixed());
           }),
           "problem"_a, "is_inverse"_a)
      .def_prop_ro("sizes",
                   [](const OwnedOperator& self) {
                     return std::pair(self.layout().owned.size(), self.layout().size);
                   })
      .def(
          "apply",
          [](const OwnedOperator& self, const Input& x, const Output& y) {
            unlocked([&] { self.apply(span_of(x), span_of(y)); });
          },
          "x"_a, "y"_a.noconvert())
      .def(
          "diagonal",
          [](const OwnedOperator& self, const Output& result) {
            unlocked([&] { self.diagonal(span_of(result)); });
          },
          "result"_a.noconvert())
      .def("lift", lift, "problem"_a, "load"_a, "result"_a.noconvert())
      .def("put", [](const OwnedOperator& self, const LinearProblem& problem, const Input& x,
                     const Memory& values) {
        const nb::gil_scoped_release unlocked;
        self.put(span_of(x), values);
        problem.constraints().from_axes(values);
      });
  scope
      .def_static(
          "owned_entries",
          [](const fe::FunctionSpace& space) {
            return array_of<std::int32_t>(unlocked([&] { return fe::layout_of(space).owned; }));
          })
      .def_static("owned_rows",
                  [](const fe::Matrix& a) {
                    return arrays_of(unlocked([&] { return fe::owned_rows(a); }));
                  })
      .def_static("constrained_rows", [](const LinearProblem& problem) {
        return arrays_of(
            unlocked([&] { return fe::owned_rows(problem.matrix(), problem.constraints()); }));
      });
}

}  // namespace kiln::python
