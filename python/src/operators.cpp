// Point functions and operators.
#include "bindings.hpp"
#include "kiln/forms.hpp"

namespace kiln::python {
namespace {

Memory vector_for(const Operator& a, std::size_t size) {
  if (a.options().precision == Precision::fp32) return a.device().allocate<float>(size);
  return a.device().allocate<double>(size);
}

int active_components(const Operator& a, const std::vector<Field>& (Operator::*side)() const) {
  for (const Operator& part : a.parts()) {
    for (const Field& field : (part.*side)()) {
      if (field.restriction && field.is_active()) return field.restriction->components();
    }
  }
  return 1;
}

void apply_operator(const Operator& a, nb::handle x, nb::handle y, bool adds) {
  Loan loan(a.device());
  const Memory input = loan.borrow(x, false, input_components(a));
  const Memory output = loan.borrow(y, true, output_components(a));
  const nb::gil_scoped_release unlocked;
  adds ? a.apply_add(input, output) : a.apply(input, output);
}

nb::object matvec(const Operator& a, nb::handle x) {
  check_rows(x, input_components(a));
  const nb::object y = nb::cast(vector_for(a, a.output_size()));
  apply_operator(a, nb::cast(upload(a.device(), x, dtype_of(a.options().precision))), y, false);
  return download(nb::cast<Memory>(y));
}

nb::object assemble(const Operator& a) {
  const nb::module_ sparse = nb::module_::import_("scipy.sparse");
  std::vector<std::int32_t> rows, columns;
  Memory values;
  {
    const nb::gil_scoped_release unlocked;
    rows.resize(a.coo_size());
    columns.resize(rows.size());
    values = vector_for(a, rows.size());
    a.coo_pattern(rows, columns);
    a.coo_values(values);
  }
  const nb::tuple places =
      nb::make_tuple(array_of<std::int32_t>(rows), array_of<std::int32_t>(columns));
  return sparse.attr("csr_array")(nb::make_tuple(download(values), places),
                                  "shape"_a = nb::make_tuple(a.output_size(), a.input_size()));
}

void bind_fields(nb::module_& module) {
  nb::class_<PointData>(module, "PointData",
                        "Values stored at a space's points, such as geometric factors.")
      .def(
          "__init__",
          [](PointData* self, const MeshSpace& space, int components, nb::handle dtype) {
            new (self) PointData(space.space, components, {.precision = precision_from(dtype)});
          },
          "space"_a, "components"_a = 1, "dtype"_a = nb::none())
      .def_ro("values", &PointData::values, "In an order of Kiln's choosing.");
  const nb::class_<Field> field(module, "Field", "One argument of a point function.");
  module.def(
      "value", [](const MeshSpace& active) { return value(active.space); }, "active"_a,
      "A number for each component, of the vector that the operator is given.");
  module.def("value", nb::overload_cast<const Function&>(&value), "fixed"_a,
             "The same of a function.");
  module.def(
      "gradient", [](const MeshSpace& active) { return gradient(active.space); }, "active"_a,
      "Derivatives along the reference element's axes, as `[axis][component]`.");
  module.def("gradient", nb::overload_cast<const Function&>(&gradient), "fixed"_a,
             "The same of a function.");
  module.def("stored", nb::overload_cast<const PointData&>(&stored), "data"_a,
             "Point data, read or written as it is.");
  module.def("weight", nb::overload_cast<>(&weight), "The quadrature weight.");
}

void bind_forms(nb::module_& module) {
  module.def(
      "helmholtz",
      [](const MeshSpace& space, const Function& geometry, const Coefficient& diffusivity,
         const Coefficient& reaction, nb::handle dtype) {
        const OperatorOptions options{.precision = precision_from(dtype)};
        const nb::gil_scoped_release unlocked;
        return helmholtz(space.space, geometry, {diffusivity, reaction}, options);
      },
      "space"_a, "geometry"_a, "diffusivity"_a = 1.0, "reaction"_a = 0.0, "dtype"_a = nb::none(),
      "(k grad u, grad v) + (c u, v). A coefficient is a number or an expression in x, y and z.");
  module.def(
      "load",
      [](const MeshSpace& space, const Function& geometry, const Coefficient& f) -> Memory {
        Buffer<double> result = space.space.device().allocate<double>(space.space.size());
        result.zero();
        add_load(space.space, geometry, f, result);
        return result;
      },
      "space"_a, "geometry"_a, "f"_a, Unlocked(),
      "The vector of (f, v), for each basis function v.");
  module.def(
      "integrate",
      [](const Function& geometry, const Coefficient& f, const std::optional<Function>& u) {
        return u ? integrate(geometry, *u, f) : integrate(geometry, f);
      },
      "geometry"_a, "f"_a, "u"_a = nb::none(), Unlocked(),
      "The integral of f, an expression in x, y, z and, if it is given, u.");
}

}  // namespace

int input_components(const Operator& a) { return active_components(a, &Operator::inputs); }
int output_components(const Operator& a) { return active_components(a, &Operator::outputs); }

Precision precision_from(nb::handle dtype) {
  const ElementType type = element_type_from(dtype);
  if (type != ElementType::float32 && type != ElementType::float64) {
    refuse("an operator works in float64 or float32");
  }
  return type == ElementType::float32 ? Precision::fp32 : Precision::fp64;
}

nb::object dtype_of(Precision precision) {
  return dtype_of(precision == Precision::fp32 ? ElementType::float32 : ElementType::float64);
}

void bind_operators(nb::module_& module) {
  bind_fields(module);
  nb::class_<PointFunction>(
      module, "PointFunction",
      "A C function that turns the inputs at one point into the outputs there.")
      .def(
          "__init__",
          [](PointFunction* self, const std::string& text, const std::string& name,
             const Macros& defines, const Paths& include_paths, const std::string& context_type,
             nb::handle context) {
            new (self) PointFunction{
                {"<" + name + ">", text},
                name,
                build_options(defines, include_paths),
                context_type,
                context.is_none() ? std::vector<std::byte>() : context_from(context, context_type)};
          },
          "text"_a, "name"_a, "defines"_a = Macros(), "include_paths"_a = Paths(),
          "context_type"_a = "", "context"_a = nb::none(),
          "It takes a `const real*` for each input, then a `real*` for each output. With a "
          "context, "
          "a `const context_type*` comes first. The context is a number for double, float, int or "
          "long, and otherwise bytes or a NumPy record or array.");

  nb::class_<Operator>(module, "Operator",
                       "A matrix-free operator. SciPy's solvers take it as a matrix.")
      .def(
          "__init__",
          [](Operator* self, const PointFunction& function, const std::vector<Field>& inputs,
             const std::vector<Field>& outputs, nb::handle dtype, bool deterministic) {
            new (self)
                Operator(function, inputs, outputs,
                         {.precision = precision_from(dtype), .deterministic = deterministic});
          },
          "function"_a, "inputs"_a, "outputs"_a, "dtype"_a = nb::none(), "deterministic"_a = false)
      .def_prop_ro("device", [](const Operator& self) { return self.device(); })
      .def_prop_ro(
          "shape",
          [](const Operator& self) { return std::pair(self.output_size(), self.input_size()); })
      .def_prop_ro("dtype", [](const Operator& self) { return dtype_of(self.options().precision); })
      .def("apply", apply_operator, "x"_a = nb::none(), "y"_a = nb::none(), nb::kw_only(),
           "add"_a = false, "Sets y, or adds to it, in the device's memory and without waiting.")
      .def("matvec", matvec, "x"_a, "The product with a host array, copied both ways.")
      .def("__matmul__", matvec)
      .def(
          "__add__",
          [](const Operator& a, const Operator& b) {
            return Operator::sum({a, b});
          },
          nb::is_operator())
      .def(
          "diagonal",
          [](const Operator& self) {
            Memory result = vector_for(self, self.output_size());
            self.diagonal(result);
            return result;
          },
          Unlocked(), "The diagonal, found without assembly.")
      .def(
          "linearize",
          [](const Operator& self, nb::handle u) {
            const Memory state = Loan(self.device()).keep(u, input_components(self));
            const nb::gil_scoped_release unlocked;
            return self.linearize(state);
          },
          "u"_a, "The Jacobian, derived from the point function. It reads `u` at each apply.")
      .def("assemble", assemble, "The matrix, as a `scipy.sparse.csr_array`.")
      .def(
          "set_context",
          [](const Operator& self, nb::handle value) {
            const std::vector<std::byte> bytes = context_from(value, self.function().context_type);
            const nb::gil_scoped_release unlocked;
            self.set_context_bytes(bytes);
          },
          "value"_a, "Replaces the point function's context, with no new build.")
      .def(
          "tune", [](const Operator& self) { return self.tune().to_string(); }, Unlocked(),
          "Times variants of the kernel, and remembers the fastest.");
  bind_forms(module);
}

}  // namespace kiln::python
