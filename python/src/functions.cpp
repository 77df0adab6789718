// Spaces, functions and constants, and their values at points and in files.
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "kiln/fem/function.hpp"
#include "kiln/vectors.hpp"

namespace kiln::python {
namespace {

using fe::Expr;
using fe::FunctionSpace;

FunctionSpace make_space(const Mesh& mesh,
                         const std::vector<std::tuple<fe::Family, int, fe::Extents>>& fields,
                         const Device& device, bool is_periodic) {
  std::vector<fe::ElementKind> kinds;
  kinds.reserve(fields.size());
  for (const auto& [family, order, shape] : fields) kinds.push_back({family, order, shape});
  const nb::gil_scoped_release unlocked;
  return {mesh, kinds, {device, is_periodic}};
}

/// With each unknown counted once.
double dot(const FunctionSpace& space, const Memory& x, const Memory& y) {
  const Memory owned = space.device().allocate<double>(space.vector_size());
  owned.copy_from(x);
  space.gather_scatter().clear_copies(owned);
  return space.mesh().comm().sum(VectorKernels(space.device()).dot(owned, y));
}

fe::Function make_function(const FunctionSpace& space, nb::handle values, const std::string& name) {
  if (values.is_none()) return fe::Function(space, name);
  const Memory shared = Loan(space.device()).keep(values);
  if (shared.element_type() != ElementType::float64) refuse("a function's values are float64");
  return {space, Buffer<double>(shared), name};
}

/// From a vector of the collapsed space. Copies take their owners' values.
void assign(const fe::Function& function, const Memory& source) {
  const FunctionSpace& space = function.space();
  if (space.whole() == space) {
    if (source.address() != function.values().address()) function.values().copy_from(source);
  } else {
    std::vector<double> whole = function.values().download();
    const std::vector<double> part = Buffer<double>(source).download();
    const std::vector<std::int32_t> entries = space.entries();
    for (std::size_t i = 0; i < entries.size(); ++i) whole[entries[i]] = part.at(i);
    function.values().write(whole);
  }
  space.gather_scatter().copy_from_owners(function.values());
}

void interpolate_values(const fe::Function& function, nb::handle values_at) {
  function.interpolate([&](std::span<const Position> places) {
    const nb::gil_scoped_acquire locked;
    return places.empty() ? std::vector<double>() : numbers_from(values_at(rows_of(places)));
  });
}

Array<double> probe(const Expr& value, nb::handle rows) {
  const std::vector<Position> places = positions_from(rows);
  std::vector<double> values;
  {
    const nb::gil_scoped_release unlocked;
    values = fe::probe(value, places);
  }
  return array_of<double>(values);
}

void bind_space(FormScope& scope) {
  nb::enum_<fe::Family>(scope, "Family")
      .value("lagrange", fe::Family::lagrange)
      .value("discontinuous_lagrange", fe::Family::discontinuous_lagrange)
      .value("nedelec", fe::Family::nedelec)
      .value("raviart_thomas", fe::Family::raviart_thomas);
  nb::class_<FunctionSpace>(scope, "FunctionSpace")
      .def(nb::new_(&make_space))
      .def_prop_ro("size", &FunctionSpace::size)
      .def_prop_ro("vector_size", &FunctionSpace::vector_size)
      .def_prop_ro("device", &FunctionSpace::device, nb::rv_policy::copy)
      .def("sub", &FunctionSpace::sub)
      .def("entries",
           [](const FunctionSpace& self) { return array_of<std::int32_t>(self.entries()); })
      .def(
          "argument",
          [](const FunctionSpace& self, bool is_trial) {
            return is_trial ? fe::trial(self) : fe::test(self);
          },
          "is_trial"_a)
      .def("dot", dot, Unlocked());
}

}  // namespace

void bind_functions(FormScope& scope) {
  bind_space(scope);
  nb::class_<fe::Function>(scope, "Function")
      .def(nb::new_(&make_function), "space"_a, "values"_a.none(), "name"_a)
      .def_prop_ro("values", [](const fe::Function& self) -> Memory { return self.values(); })
      .def_prop_ro("name", &fe::Function::name)
      .def_prop_ro("expr", [](const fe::Function& self) -> Expr { return self; })
      .def("sub", &fe::Function::sub)
      .def("copy", &fe::Function::copy, Unlocked())
      .def("assign", assign, Unlocked())
      .def(
          "interpolate",
          [](const fe::Function& self, const Expr& value) { self.interpolate(value); }, Unlocked())
      .def("interpolate_values", interpolate_values, Unlocked())
      .def("save", &fe::Function::save, Unlocked())
      .def("load", &fe::Function::load, Unlocked());
  nb::class_<fe::Constant>(scope, "Constant")
      .def(nb::init<fe::Extents, std::vector<double>>())
      .def_prop_ro("expr", [](const fe::Constant& self) -> Expr { return self; })
      .def("set",
           [](const fe::Constant& self, const std::vector<double>& values) { self.set(values); })
      .def(
          "view",
          [](const fe::Constant& self) {
            return Array<double>(const_cast<double*>(self.values().data()), {self.values().size()});
          },
          nb::rv_policy::reference_internal);
  nb::class_<fe::Series>(scope, "Series")
      .def(nb::init<std::string, bool>())
      .def("write", &fe::Series::write, Unlocked());
  scope
      .def_static("by_material", fe::by_material, "mesh"_a, "values"_a, "otherwise"_a.none(),
                  Unlocked())
      .def_static("probe", probe)
      .def_static("write", fe::write, Unlocked());
}

}  // namespace kiln::python
