// Expressions and forms, as kiln.fe lowers UFL's to them.
#include <algorithm>

#include "bindings.hpp"
#include "kiln/fem/function.hpp"
#include "kiln/form/form.hpp"

namespace kiln::python {
namespace {

using fe::Expr;
using fe::Form;
using fe::Measure;

/// An operator of `kiln::fe` by its name, or else one of the functions that `call` knows.
Expr apply(std::string_view name, const std::vector<Expr>& operands) {
  static const std::map<std::string_view, Expr (*)(const Expr&)> unary{
      {"abs", fe::abs}, {"perp", fe::perp}, {"transpose", fe::transpose}, {"tr", fe::tr},
      {"det", fe::det}, {"inv", fe::inv}, {"cofac", fe::cofac}, {"dev", fe::dev},
      {"skew", fe::skew}, {"sym", fe::sym}, {"grad", fe::grad}, {"div", fe::div},
      {"curl", fe::curl}, {"nabla_grad", fe::nabla_grad}, {"nabla_div", fe::nabla_div},
      {"variable", fe::variable}, {"!", fe::operator!} };
  static const std::map<std::string_view, Expr (*)(const Expr&, const Expr&)> folds{
      {"+", fe::operator+ },
       {"*", fe::operator* },
        {"/", fe::operator/ }, {"pow", fe::pow}, {"inner", fe::inner}, {"outer", fe::outer},
         {"dot", fe::dot}, {"cross", fe::cross}, {"diff", fe::diff}, {"==", fe::eq}, {"!=", fe::ne},
         {"<", fe::operator<},
          {"<=", fe::operator<= },
           {">", fe::operator> },
            {">=", fe::operator>= }, {"&&", fe::operator&& }, {"||", fe::operator|| } };
  if (name == "stack") return fe::as_tensor(operands);
  Expr first = operands.at(0);
  if (const auto found = unary.find(name); found != unary.end()) return found->second(first);
  if (const auto found = folds.find(name); found != folds.end()) {
    for (std::size_t i = 1; i < operands.size(); ++i) first = found->second(first, operands[i]);
    return first;
  }
  if (name == "plus" || name == "minus")
    return first(name == "plus" ? fe::Side::plus : fe::Side::minus);
  if (name == "conditional") return fe::conditional(first, operands.at(1), operands.at(2));
  if (name == "derivative") return fe::derivative(first, operands.at(1), operands.at(2));
  return fe::call(name, operands);
}

Expr reshaped(const Expr& value, const fe::Extents& shape) {
  return {shape, value.entries(), value.scope()};
}

Expr numbers(const fe::Extents& shape, const std::vector<double>& values) {
  return reshaped(fe::as_tensor({values.begin(), values.end()}), shape);
}

Expr geometry(std::string_view name, const Mesh& mesh) {
  static const std::map<std::string_view, Expr (*)(const Mesh&)> quantities{
      {"spatial_coordinate", fe::spatial_coordinate},
      {"facet_normal", fe::facet_normal},
      {"cell_normal", fe::cell_normal},
      {"cell_volume", fe::cell_volume},
      {"cell_diameter", fe::cell_diameter},
      {"circumradius", fe::circumradius},
      {"facet_area", fe::facet_area},
      {"shortest_edge", fe::shortest_edge},
      {"longest_edge", fe::longest_edge}};
  return quantities.at(name)(mesh);
}

Measure measure_of(Measure::Kind kind, const Mesh& mesh,
                   const std::optional<std::variant<std::string, Region>>& place, int degree,
                   bool is_lobatto) {
  Measure measure = Measure{kind}(mesh);
  if (place) measure = std::visit(measure, *place);
  if (degree >= 0) measure = measure.with_rule(degree);
  if (is_lobatto) measure.scheme = fe::Scheme::lobatto;
  return measure;
}

Form sum_of(const std::vector<Form>& forms) {
  std::vector<fe::Integral> integrals;
  for (const Form& form : forms) {
    integrals.insert(integrals.end(), form.integrals().begin(), form.integrals().end());
  }
  return Form(std::move(integrals));
}

/// A form whose terms are all zero gets the test and the trial function of these spaces.
Form or_zero(const Form& form, const std::vector<fe::FunctionSpace>& spaces) {
  const auto is_zero = [](const fe::Integral& term) { return fe::as_number(term.integrand) == 0; };
  if (spaces.empty() || !std::ranges::all_of(form.integrals(), is_zero)) return form;
  const Expr v = fe::test(spaces[0]);
  const Expr product = spaces.size() > 1 ? fe::outer(v, fe::trial(spaces[1])) : v;
  return fe::inner(fe::zero(product.shape()), product) * fe::dx;
}

}  // namespace

void bind_language(FormScope& scope) {
  nb::class_<Expr>(scope, "Expr")
      .def_prop_ro("shape", &Expr::shape)
      .def("reshaped", reshaped)
      .def("entry", [](Expr self, const std::vector<int>& place) {
        for (const int index : place) self = self[index];
        return self;
      });
  nb::class_<Form>(scope, "Form")
      .def(nb::new_(&sum_of))
      .def("or_zero", or_zero)
      .def("lhs", fe::lhs)
      .def("rhs", fe::rhs)
      .def("scaled", [](const Form& self, const Expr& factor) { return factor * self; })
      .def("derivative", nb::overload_cast<const Form&, const Expr&, const Expr&>(fe::derivative))
      .def("replaced",
           nb::overload_cast<const Form&, const std::vector<std::pair<Expr, Expr>>&>(fe::replace));
  nb::enum_<Measure::Kind>(scope, "MeasureKind")
      .value("cells", Measure::Kind::cells)
      .value("boundary", Measure::Kind::boundary)
      .value("interior_faces", Measure::Kind::interior_faces);
  nb::class_<Measure>(scope, "Measure")
      .def(nb::new_(&measure_of), "kind"_a, "mesh"_a, "place"_a.none(), "degree"_a, "is_lobatto"_a)
      .def("integral", [](const Measure& self, const Expr& integrand) { return integrand * self; });
  scope.def_static("apply", apply).def_static("numbers", numbers).def_static("geometry", geometry);
}

}  // namespace kiln::python
