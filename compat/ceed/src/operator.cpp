// Putting operators together, and what can be asked of them.
#include "operator.hpp"

#include <algorithm>

using namespace kiln::ceed;

namespace {

/// Sets a count that all fields share, or throws if it differs.
template <class T>
void agree_on(T& known, T unset, T given, const char* what, const std::string& name) {
  check(known == unset || known == given, CEED_ERROR_DIMENSION,
        "'{}' has {} {}, but what was set before it has {}", name, given, what, known);
  known = given;
}

void check_field(const CeedOperatorField_private& field, bool is_at_points) {
  const auto& [name, size, mode] = *field.declared;
  const bool is_weight = mode == CEED_EVAL_WEIGHT;
  check(field.restriction && field.basis && field.vector, CEED_ERROR_MINOR,
        "the restriction, basis or vector of '{}' is null; there are stand-ins such as "
        "CEED_BASIS_NONE",
        name);
  check(is_weight == field.restriction->is_stand_in() &&
            is_weight == (field.vector == CEED_VECTOR_NONE),
        CEED_ERROR_INCOMPATIBLE, "'{}' {} a restriction and a vector", name,
        is_weight ? "holds weights, so it cannot have" : "needs");
  check((mode == CEED_EVAL_NONE) == field.basis->is_stand_in(), CEED_ERROR_INCOMPATIBLE,
        "'{}' has the evaluation mode '{}', so it {} CEED_BASIS_NONE", name, CeedEvalModes[mode],
        mode == CEED_EVAL_NONE ? "needs" : "cannot have");
  if (is_weight) return;
  const RestrictionShape& shape = *field.restriction;
  check(
      shape.type != CEED_RESTRICTION_POINTS || (is_at_points && mode == CEED_EVAL_NONE),
      CEED_ERROR_UNSUPPORTED,
      "'{}' has a restriction at points, which needs CeedOperatorCreateAtPoints and CEED_EVAL_NONE",
      name);
  const CeedInt given = mode == CEED_EVAL_NONE ? shape.components : field.basis->size_of(mode);
  check(given == size, CEED_ERROR_DIMENSION,
        "the QFunction's field '{}' has size {}, but its restriction and basis give {}", name, size,
        given);
  check(!field.is_passive() || field.vector->length() >= shape.size, CEED_ERROR_DIMENSION,
        "the vector of '{}' has {} entries, but its restriction needs {}", name,
        field.vector->length(), shape.size);
  if (mode == CEED_EVAL_NONE) return;
  const int nodes = field.basis->get().nodes_per_element();
  check(shape.components == field.basis->components && shape.nodes == nodes, CEED_ERROR_DIMENSION,
        "the restriction of '{}' has {} nodes and {} components, but its basis has {} and {}", name,
        shape.nodes, shape.components, nodes, field.basis->components);
}

void check_is_sum(CeedOperator op) {
  check(op->is_sum, CEED_ERROR_MINOR, "this needs an operator from CeedOperatorCreateComposite");
}

void check_open(CeedOperator op) {
  check(!op->is_frozen, CEED_ERROR_MAJOR, "the operator is in use, so it cannot be changed");
}

}  // namespace

OperatorRef kiln::ceed::make_operator(Ceed ceed, CeedQFunction function) {
  check_real(function, "the QFunction");
  check(function->ceed->device == ceed->device, CEED_ERROR_INCOMPATIBLE,
        "the QFunction belongs to a Ceed on {}, not on {}", function->ceed->device.name(),
        ceed->device.name());
  OperatorRef result = make<CeedOperator_private>(ceed);
  result->function = function;
  return result;
}

void CeedOperator_private::check_has_fields() const {
  check(function != nullptr, CEED_ERROR_MINOR, "{} has no QFunction or fields of its own",
        is_sum ? "a composite operator" : "an element inverse");
}

void CeedOperator_private::set_field(const std::string& field_name, CeedElemRestriction restriction,
                                     CeedBasis basis, CeedVector vector) {
  check_has_fields();
  check_open(this);
  inputs.resize(function->inputs.size());
  outputs.resize(function->outputs.size());
  for (const bool is_output : {false, true}) {
    const auto& declared = is_output ? function->outputs : function->inputs;
    const auto found = std::ranges::find(declared, field_name, &CeedQFunctionField_private::name);
    if (found == declared.end()) continue;
    CeedOperatorField_private field{*found, restriction, basis, vector};
    check_field(field, is_at_points);
    if (!restriction->is_stand_in())
      agree_on(elements, -1, restriction->elements, "elements", field_name);
    if (!is_at_points) {
      agree_on(points, 0,
               basis->is_stand_in() ? restriction->nodes : basis->get().points_per_element(),
               "points in an element", field_name);
    }
    if (field.is_active()) {
      agree_on<CeedSize>(is_output ? output_size : input_size, -1, restriction->size,
                         "entries in its active vector", field_name);
    }
    (is_output ? outputs : inputs)[found - declared.begin()] =
        &fields.emplace_back(std::move(field));
    return;
  }
  throw Failure(CEED_ERROR_INCOMPLETE,
                fmt::format("the QFunction '{}' has no field '{}'", function->name, field_name));
}

void CeedOperator_private::freeze() {
  if (is_frozen) return;
  for (CeedOperator part : parts) {
    part->freeze();
    const std::string which = part->name.empty() ? "a sub-operator" : part->name;
    if (part->input_size >= 0)
      agree_on<CeedSize>(input_size, -1, part->input_size, "entries in its input", which);
    if (part->output_size >= 0)
      agree_on<CeedSize>(output_size, -1, part->output_size, "entries in its output", which);
  }
  if (function) {
    inputs.resize(function->inputs.size());
    outputs.resize(function->outputs.size());
    for (const CeedQFunctionField_private& declared : function->fields) {
      check(std::ranges::find(fields, &declared, &CeedOperatorField_private::declared) !=
                fields.end(),
            CEED_ERROR_INCOMPLETE, "the field '{}' of '{}' was not set", declared.name,
            function->name);
    }
    check(elements >= 0, CEED_ERROR_INCOMPLETE,
          "the operator of '{}' has no field with a restriction", function->name);
    check(!is_at_points || point_lists, CEED_ERROR_INCOMPLETE,
          "the operator needs CeedOperatorAtPointsSetPoints");
    function->is_frozen = true;
  }
  is_frozen = true;
}

std::vector<CeedOperator> CeedOperator_private::terms() {
  freeze();
  if (!is_sum) return {this};
  std::vector<CeedOperator> all;
  for (CeedOperator part : parts) std::ranges::copy(part->terms(), std::back_inserter(all));
  return all;
}

const CeedOperatorField_private& CeedOperator_private::active_field(bool is_output) {
  check_has_fields();
  freeze();
  const auto& side = is_output ? outputs : inputs;
  const auto found = std::ranges::find_if(side, &CeedOperatorField_private::is_active);
  check(found != side.end(), CEED_ERROR_INCOMPLETE, "the operator of '{}' has no active {}",
        function->name, is_output ? "output" : "input");
  return **found;
}

int CeedOperatorCreate(Ceed ceed, CeedQFunction function, CeedQFunction derivative,
                       CeedQFunction transposed_derivative, CeedOperator* op) {
  (void)derivative, (void)transposed_derivative;
  return guard(ceed, [&] { *op = make_operator(ceed, function).share(); });
}

int CeedOperatorCreateAtPoints(Ceed ceed, CeedQFunction function, CeedQFunction derivative,
                               CeedQFunction transposed_derivative, CeedOperator* op) {
  const int code = CeedOperatorCreate(ceed, function, derivative, transposed_derivative, op);
  if (code == CEED_ERROR_SUCCESS) (*op)->is_at_points = true;
  return code;
}

int CeedOperatorCreateComposite(Ceed ceed, CeedOperator* op) {
  return guard(ceed, [&] {
    *op = new CeedOperator_private(ceed);
    (*op)->is_sum = true;
  });
}

int CeedOperatorSetField(CeedOperator op, const char* name, CeedElemRestriction restriction,
                         CeedBasis basis, CeedVector vector) {
  return guard(op, [&] { op->set_field(text_of(name), restriction, basis, vector); });
}

int CeedOperatorAtPointsSetPoints(CeedOperator op, CeedElemRestriction lists,
                                  CeedVector coordinates) {
  return guard(op, [&] {
    check_real(lists, "the points' restriction");
    check_real(coordinates, "the points' vector");
    check(op->is_at_points && lists->type == CEED_RESTRICTION_POINTS, CEED_ERROR_MINOR,
          "the operator and the restriction must both have been created at points");
    op->point_lists = lists;
    op->point_coordinates = coordinates;
    op->made.reset();
    op->point_matrices = nullptr;
  });
}

int CeedOperatorAtPointsGetPoints(CeedOperator op, CeedElemRestriction* lists,
                                  CeedVector* coordinates) {
  return guard(op, [&] {
    check(op->is_at_points, CEED_ERROR_MINOR,
          "this needs an operator from CeedOperatorCreateAtPoints");
    if (lists != nullptr) *lists = op->point_lists.share();
    if (coordinates != nullptr) *coordinates = op->point_coordinates.share();
  });
}

int CeedOperatorCompositeAddSub(CeedOperator op, CeedOperator part) {
  return guard(op, [&] {
    check_is_sum(op);
    check_open(op);
    check_real(part, "the sub-operator");
    check(part != op, CEED_ERROR_MINOR, "an operator cannot be a part of itself");
    // So that no sum can come to hold itself.
    if (part->is_sum) part->freeze();
    op->kept_parts.emplace_back(part);
    op->parts.push_back(part);
  });
}

int CeedOperatorCompositeGetSubByName(CeedOperator op, const char* name, CeedOperator* part) {
  return guard(op, [&] {
    check_is_sum(op);
    const auto found = std::ranges::find(op->parts, text_of(name), &CeedOperator_private::name);
    put(part, found == op->parts.end() ? nullptr : *found);
  });
}

int CeedOperatorCompositeSetSequential(CeedOperator op, bool is_sequential) {
  return guard(op, [&] {
    check_is_sum(op);
    op->is_sequential = is_sequential;
  });
}

int CeedOperatorSetName(CeedOperator op, const char* name) {
  return guard(op, [&] { op->name = text_of(name); });
}

int CeedOperatorCheckReady(CeedOperator op) {
  return guard(op, [&] { op->freeze(); });
}

int CeedOperatorGetActiveVectorLengths(CeedOperator op, CeedSize* input_size,
                                       CeedSize* output_size) {
  return guard(op, [&] {
    // Asking must not freeze a sum, so its parts are searched.
    CeedSize input = op->input_size, output = op->output_size;
    for (CeedOperator part : op->parts) {
      input = std::max(input, part->input_size);
      output = std::max(output, part->output_size);
    }
    put(input_size, input);
    put(output_size, output);
  });
}

int CeedOperatorGetFields(CeedOperator op, CeedInt* input_count, CeedOperatorField** inputs,
                          CeedInt* output_count, CeedOperatorField** outputs) {
  return guard(op, [&] {
    op->check_has_fields();
    op->freeze();
    put(input_count, op->inputs.size());
    put(inputs, op->inputs.data());
    put(output_count, op->outputs.size());
    put(outputs, op->outputs.data());
  });
}

int CeedOperatorGetFieldByName(CeedOperator op, const char* name, CeedOperatorField* field) {
  return guard(op, [&] {
    op->check_has_fields();
    put(field, nullptr);
    for (CeedOperatorField_private& known : op->fields) {
      if (known.declared->name == text_of(name)) put(field, &known);
    }
  });
}

int CeedOperatorFieldGetData(CeedOperatorField field, const char** name,
                             CeedElemRestriction* restriction, CeedBasis* basis,
                             CeedVector* vector) {
  return guard([&] {
    check(field != nullptr, CEED_ERROR_MINOR, "the field is null");
    put(name, field->declared->name.c_str());
    if (restriction != nullptr) *restriction = field->restriction.share();
    if (basis != nullptr) *basis = field->basis.share();
    if (vector != nullptr) *vector = field->vector.share();
  });
}

int CeedOperatorFieldGetName(CeedOperatorField field, const char** name) {
  return CeedOperatorFieldGetData(field, name, nullptr, nullptr, nullptr);
}

int CeedOperatorFieldGetElemRestriction(CeedOperatorField field, CeedElemRestriction* restriction) {
  return CeedOperatorFieldGetData(field, nullptr, restriction, nullptr, nullptr);
}

int CeedOperatorFieldGetBasis(CeedOperatorField field, CeedBasis* basis) {
  return CeedOperatorFieldGetData(field, nullptr, nullptr, basis, nullptr);
}

int CeedOperatorFieldGetVector(CeedOperatorField field, CeedVector* vector) {
  return CeedOperatorFieldGetData(field, nullptr, nullptr, nullptr, vector);
}

int CeedOperatorGetActiveElemRestrictions(CeedOperator op, CeedElemRestriction* input,
                                          CeedElemRestriction* output) {
  return guard(op, [&] {
    if (input != nullptr)
      *input = op->is_sum ? nullptr : op->active_field(false).restriction.share();
    if (output != nullptr)
      *output = op->is_sum ? nullptr : op->active_field(true).restriction.share();
  });
}

int CeedOperatorGetActiveBases(CeedOperator op, CeedBasis* input, CeedBasis* output) {
  return guard(op, [&] {
    if (input != nullptr) *input = op->is_sum ? nullptr : op->active_field(false).basis.share();
    if (output != nullptr) *output = op->is_sum ? nullptr : op->active_field(true).basis.share();
  });
}

int CeedOperatorGetActiveElemRestriction(CeedOperator op, CeedElemRestriction* restriction) {
  return CeedOperatorGetActiveElemRestrictions(op, restriction, nullptr);
}

int CeedOperatorGetActiveBasis(CeedOperator op, CeedBasis* basis) {
  return CeedOperatorGetActiveBases(op, basis, nullptr);
}

KILN_GETTER(CeedOperator, GetName, const char*, self->shown_name().c_str())
KILN_GETTER(CeedOperator, GetNumElements, CeedInt, std::max(self->elements, 0))
KILN_GETTER(CeedOperator, GetNumQuadraturePoints, CeedInt, self->points)
KILN_GETTER(CeedOperator, GetNumArgs, CeedInt, self->fields.size())
KILN_GETTER(CeedOperator, GetQFunction, CeedQFunction,
            (self->check_has_fields(), self->function.share()))
KILN_GETTER(CeedOperator, IsAtPoints, bool, self->is_at_points)
KILN_GETTER(CeedOperator, IsComposite, bool, self->is_sum)
KILN_GETTER(CeedOperator, IsImmutable, bool, self->is_frozen)
KILN_GETTER(CeedOperator, CompositeIsSequential, bool, (check_is_sum(self), self->is_sequential))
KILN_GETTER(CeedOperator, CompositeGetNumSub, CeedInt, (check_is_sum(self), self->parts.size()))
KILN_GETTER(CeedOperator, CompositeGetSubList, CeedOperator*,
            (check_is_sum(self), self->parts.data()))
