#include <algorithm>
#include <iterator>

#include "engine/generator/point.hpp"
#include "engine/reals.hpp"
#include "kiln/derivative.hpp"
#include "kiln/operator.hpp"
#include "okl/differentiate.hpp"
#include "runtime/source.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {

// The function is called through one of Kiln's, which settles overloads and conversions just as an
// operator's call does.
Derivative differentiate(const PointFunction& function, const std::vector<Field>& inputs,
                         const std::vector<Field>& outputs, Precision precision) {
  using Role = okl::Dependence::Role;
  require(!function.host, "'{}' is a host function, which has no source to differentiate",
          function.name);
  require(!function.writes_context, "'{}' writes its context, so it cannot be differentiated",
          function.name);
  require(std::ranges::any_of(inputs, &Field::is_active) &&
              std::ranges::any_of(outputs, &Field::is_active),
          "'{}' needs an active input and an active output to be differentiated", function.name);

  PointFunction result{Source("<derivative of " + function.name + ">", ""),
                       "kiln_d_" + function.name, function.options, function.context_type,
                       function.context};
  BuildOptions options = function.options;
  const std::string file = engine::include_name(function.source.name);
  options.headers[file] = function.source.text;
  engine::Code code;
  code.line("typedef {} real;\n#include \"{}\"", to_string(engine::type_of(precision)), file);

  std::vector<okl::Dependence> roles;
  std::vector<std::string> parameters, arguments;
  const auto add = [&](okl::Dependence role, const std::string& type, const std::string& name) {
    roles.push_back(role);
    parameters.push_back(type + "* " + name);
    arguments.push_back(name);
  };
  if (function.context_type == "void") {
    add({}, "const char", "kiln_context");
    arguments.back() = "(void*)kiln_context";
  } else if (!function.context_type.empty()) {
    // Printing resolves typedefs, but a struct keeps its name.
    result.context_type = "kiln_Context_" + function.name;
    code.line("typedef struct {{ {} value; }} {};", function.context_type, result.context_type);
    add({}, "const " + result.context_type, "kiln_context");
    arguments.back() = "&kiln_context->value";
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    add({inputs[i].is_active() ? Role::varied : Role::fixed, inputs[i].size()}, "const real",
        fmt::format("kiln_in{}", i));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    add({outputs[i].is_active() ? Role::result : Role::discarded, outputs[i].size()}, "real",
        fmt::format("kiln_out{}", i));
  }
  const std::string caller = "kiln_call_" + function.name;
  code.line("inline void {}({}) {{\n  {}({});\n}}", caller, join(parameters, ", "), function.name,
            join(arguments, ", "));

  okl::Differential differential =
      okl::differentiate(detail::expand(Source(result.source.name, code.text()), options).tokens,
                         caller, roles, result.name);
  result.source.text = std::move(differential.source);
  result.options.defines.clear();
  result.options.forced_includes.clear();
  return {std::move(result), differential.flops};
}

Operator Operator::linearize(const Memory& u) const {
  engine::check_vector("the state at which to linearize", u, input_size(),
                       engine::type_of(options().precision), device());
  std::vector<Operator> terms;
  for (const Operator& part : parts()) {
    std::vector<Field> in, out;
    for (const Field& field : part.inputs()) {
      if (field.is_active()) in.push_back({field.evaluation, field.restriction, field.basis, u});
      in.push_back(field);
    }
    std::ranges::copy_if(part.outputs(), std::back_inserter(out), &Field::is_active);
    // A term such as a load does not depend on the state.
    if (in.size() == part.inputs().size() || out.empty()) continue;
    const PointFunction function =
        differentiate(part.function(), part.inputs(), part.outputs(), part.options().precision)
            .function;
    const std::optional<ElementPoints>& own_points = part.points();
    terms.push_back(own_points ? Operator(function, in, out, *own_points, part.options())
                               : Operator(function, in, out, part.options()));
    if (!function.context_type.empty()) terms.back().bind_context(part.context());
  }
  require(!terms.empty(),
          "an operator needs an active input and an active output to be linearized");
  return terms.size() == 1 ? terms[0] : sum(terms);
}

}  // namespace kiln
