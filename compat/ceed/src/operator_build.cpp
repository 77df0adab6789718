// From a CeedOperator to Kiln's operator, with its QFunction inlined wherever that is right.
#include <algorithm>

#include "operator.hpp"

using namespace kiln::ceed;

namespace {

/// The basis whose rule the operator has: that of the weights, if they are used. Null if none.
const kiln::Basis* leading_basis(CeedOperator op) {
  const kiln::Basis* leader = nullptr;
  for (const CeedOperatorField_private& field : op->fields) {
    if (field.declared->mode == CEED_EVAL_WEIGHT) return &field.basis->get();
    if (!field.basis->is_stand_in() && (leader == nullptr || field.is_active()))
      leader = &field.basis->get();
  }
  return leader;
}

/// Point data is written once, with the mesh's basis, and read many times with the solution's. That
/// is most likely the one of highest order on the same points.
kiln::Basis likely_reader(Ceed ceed, const kiln::Basis& writer) {
  const std::scoped_lock lock(ceed->bases_mutex);
  const kiln::Basis* best = &writer;
  for (CeedBasis candidate : ceed->bases) {
    const kiln::Basis& basis = candidate->get();
    if (basis.is_tensor() == writer.is_tensor() && basis.dimension() == writer.dimension() &&
        basis.points_per_element() == writer.points_per_element() &&
        basis.rule() == writer.rule() && basis.nodes_per_element() > best->nodes_per_element()) {
      best = &basis;
    }
  }
  return *best;
}

/// libCEED asks only that the counts of points agree.
kiln::Basis on_rule_of(const kiln::Basis& leader, const kiln::Basis& basis) {
  if (!basis.is_tensor() || !leader.is_tensor() || basis.rule() == leader.rule() ||
      basis.rule().size() != leader.rule().size()) {
    return basis;
  }
  return kiln::Basis::from_matrices(basis.dimension(), leader.rule(), basis.interpolation(),
                                    basis.derivative());
}

/// Whether the field has its whole vector to itself, and the caller cannot see the array.
bool may_pack(CeedOperator op, const CeedOperatorField_private& field, bool is_output,
              CeedVector y) {
  if (field.is_active() && !is_output) return false;
  CeedVector vector = field.is_active() ? y : static_cast<CeedVector>(field.vector);
  if (vector == nullptr || vector->is_stand_in() || vector->length() != field.size() ||
      vector->ceed->device != op->ceed->device || !vector->array.can_pack(is_output)) {
    return false;
  }
  return std::ranges::none_of(op->outputs, [&](CeedOperatorField other) {
    return other != &field &&
           (other->is_active() ? y : static_cast<CeedVector>(other->vector)) == vector;
  });
}

/// Packs the point data that allows it at the first call. A field whose vector no longer does goes
/// back to the plain order for good.
void settle_layouts(CeedOperator op, CeedVector y) {
  const bool is_first = !std::exchange(op->are_layouts_settled, true);
  const kiln::Basis* leader = is_first && !op->is_at_points ? leading_basis(op) : nullptr;
  for (const bool is_output : {false, true}) {
    for (CeedOperatorField field : is_output ? op->outputs : op->inputs) {
      if (leader != nullptr && field->declared->mode == CEED_EVAL_NONE &&
          may_pack(op, *field, is_output, y)) {
        field->packing = field->restriction->packing(likely_reader(op->ceed, *leader));
      } else if (field->packing && !may_pack(op, *field, is_output, y)) {
        field->packing.reset();
        op->made.reset();
      }
    }
  }
}

kiln::Field without_values(CeedOperator op, const CeedOperatorField_private& field) {
  kiln::Field result{evaluation_of(field.declared->mode)};
  if (!field.restriction->is_stand_in())
    result.restriction = field.packing ? field.packing->packed : field.restriction->get();
  if (field.basis->is_stand_in()) return result;
  result.basis =
      op->is_at_points ? field.basis->get() : on_rule_of(*leading_basis(op), field.basis->get());
  return result;
}

std::vector<kiln::Field> translate(CeedOperator op, bool are_outputs) {
  std::vector<kiln::Field> result;
  for (CeedOperatorField field : are_outputs ? op->outputs : op->inputs) {
    kiln::Field& made = result.emplace_back(without_values(op, *field));
    if (!field->is_passive()) continue;
    const Access access =
        are_outputs && !field->vector->array.is_set() ? Access::overwrite : Access::read;
    made.values = field->bound = field->values_in(field->vector, access);
  }
  return result;
}

kiln::Memory coordinates_of(CeedOperator op) {
  return entries(op->ceed, op->point_coordinates, op->point_lists->size, Access::read,
                 "the points' coordinates");
}

void build(CeedOperator op, bool is_inlined) {
  kiln::PointFunction function =
      is_inlined ? inlined_function(op->function) : pointer_function(op->function);
  const kiln::OperatorOptions options{.deterministic = op->ceed->resource.is_deterministic &&
                                                       !op->ceed->is_host()};
  const std::vector<kiln::Field> inputs = translate(op, false);
  const std::vector<kiln::Field> outputs = translate(op, true);
  const kiln::Operator made =
      op->is_at_points ? kiln::Operator(std::move(function), inputs, outputs,
                                        {op->point_lists->get(), coordinates_of(op)}, options)
                       : kiln::Operator(std::move(function), inputs, outputs, options);
  if (is_inlined && op->ceed->is_host()) {
    made.bind_context(op->ceed->device.wrap_bytes(&op->host_context, sizeof op->host_context));
    (void)made.resources();  // A failure to compile must show while there is still a way out.
  }
  op->made = made;
  op->is_inlined = is_inlined;
}

/// On a CPU the compiled function is the truth. It serves until a kernel would pay, and for good
/// wherever the text might differ from it.
void build_on_host(CeedOperator op) {
  if (!op->made) build(op, false);
  CeedQFunction function = op->function;
  if (op->is_inlined || function->needs_pointer || op->ceed->resource.is_checking ||
      function->vector_length != 1 || !op->made.value().deserves_kernel()) {
    return;
  }
  try {
    build(op, true);
  } catch (const kiln::Error& error) {
    op->ceed->debug(fmt::format("'{}' is not inlined: {}", function->name, error.what()));
    function->needs_pointer = true;
    build(op, false);
  }
}

}  // namespace

kiln::Buffer<double> CeedOperatorField_private::values_in(CeedVector given, Access access) const {
  if (packing) return kiln::Buffer<double>(given->array.packed(*packing, access));
  return entries(restriction->ceed, given, size(), access, declared->name);
}

const kiln::Operator& CeedOperator_private::prepare(CeedVector y) {
  freeze();
  if (!function) return made.value();  // NOLINT(bugprone-unchecked-optional-access)
  settle_layouts(this, y);
  if (ceed->is_host() && function->function) {
    build_on_host(this);
  } else if (!made) {
    build(this, function->gallery_call || !function->path.empty());
  }
  const kiln::Operator& result = made.value();  // NOLINT(bugprone-unchecked-optional-access)

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    CeedOperatorField_private& field = *inputs[i];
    if (!field.is_passive()) continue;
    const auto values = field.values_in(field.vector, Access::read);
    if (values.address() != field.bound.address()) result.bind_input(i, field.bound = values);
  }
  if (is_at_points) result.bind_points(coordinates_of(this));
  const kiln::Memory context = function->context_on_device();
  if (is_inlined && ceed->is_host()) {
    host_context = {context.address()};
  } else if (context.address() != result.context().address() ||
             context.size_bytes() != result.context().size_bytes()) {
    result.bind_context(context);
  }
  return result;
}

kiln::Operator CeedOperator_private::structure() {
  freeze();
  if (function) settle_layouts(this, nullptr);
  if (made) return *made;
  const auto active = [&](bool are_outputs) {
    std::vector<kiln::Field> result;
    for (CeedOperatorField field : are_outputs ? outputs : inputs) {
      if (field->is_active()) result.push_back(without_values(this, *field));
    }
    return result;
  };
  if (!is_at_points) return {pointer_function(function), active(false), active(true)};
  return {pointer_function(function),
          active(false),
          active(true),
          {point_lists->get(), ceed->device.allocate<double>(point_lists->size)}};
}

void CeedOperator_private::check_status() {
  if (function) function->check_status(std::exchange(host_context.status, 0));
}
