// An operator's view, and an estimate of its cost.
#include "operator.hpp"

using namespace kiln::ceed;

namespace {

std::string describe_side(const std::vector<CeedOperatorField>& fields, bool are_outputs) {
  std::string text = fmt::format("{} {} field{}:\n", fields.size(),
                                 are_outputs ? "output" : "input", fields.size() > 1 ? "s" : "");
  for (std::size_t i = 0; i < fields.size(); ++i) {
    text += fmt::format("  {} field {}:\n", are_outputs ? "Output" : "Input", i);
    if (fields[i] == nullptr) {
      text += "    Not set\n";
      continue;
    }
    const auto& [name, size, mode] = *fields[i]->declared;
    text += fmt::format("    Name: \"{}\"\n    Size: {}\n    EvalMode: {}\n", name, size,
                        CeedEvalModes[mode]);
    if (fields[i]->basis->is_stand_in()) text += "    No basis\n";
    if (!fields[i]->is_passive())
      text += fields[i]->is_active() ? "    Active vector\n" : "    No vector\n";
  }
  return text;
}

std::string body_of(CeedOperator op, bool has_fields) {
  std::string text;
  for (std::size_t i = 0; i < op->parts.size(); ++i) {
    CeedOperator part = op->parts[i];
    text += fmt::format("SubOperator{} {}{}{}{}\n{}", part->is_at_points ? " AtPoints" : "", i,
                        part->name.empty() ? "" : " - ", part->name, has_fields ? ":" : "",
                        body_of(part, has_fields));
  }
  if (op->function && has_fields) {
    const std::size_t count = op->inputs.size() + op->outputs.size();
    text += fmt::format("{} elements with {} each\n{} field{}\n", std::max(op->elements, 0),
                        op->is_at_points ? fmt::format("{} max points",
                                                       op->point_lists ? op->point_lists->nodes : 0)
                                         : fmt::format("{} quadrature points", op->points),
                        count, count > 1 ? "s" : "");
    text += describe_side(op->inputs, false) + describe_side(op->outputs, true);
  }
  return indented(text, 1);
}

/// Multiplications and additions of a basis on all elements, with no use of symmetry.
CeedSize basis_flops(CeedOperator op, const CeedOperatorField_private& field, CeedSize all_points) {
  const CeedEvalMode mode = field.declared->mode;
  if (mode == CEED_EVAL_NONE || mode == CEED_EVAL_WEIGHT) return 0;
  const kiln::Basis& basis = field.basis->get();
  if (!basis.is_tensor() || op->is_at_points)
    return 2 * all_points * basis.nodes_per_element() * field.declared->size;
  CeedSize count = 0;
  CeedSize values = basis.nodes_per_element();
  for (int axis = 0; axis < basis.dimension(); ++axis) {
    count += 2 * values * basis.rule().size();
    values = values / (basis.order() + 1) * basis.rule().size();
  }
  if (basis.is_collocated()) count = 0;
  if (mode == CEED_EVAL_GRAD) count += 2 * values * basis.rule().size() * basis.dimension();
  return count * op->elements * field.basis->components;
}

CeedSize flops_of(CeedOperator op) {
  op->check_has_fields();
  check(op->function->flops >= 0, CEED_ERROR_INCOMPLETE,
        "'{}' needs CeedQFunctionSetUserFlopsEstimate", op->function->name);
  const CeedSize all_points = op->is_at_points
                                  ? op->point_lists->size_by_element() / op->point_lists->components
                                  : CeedSize{op->elements} * op->points;
  CeedSize count = all_points * op->function->flops;
  for (CeedOperatorField input : op->inputs) count += basis_flops(op, *input, all_points);
  for (CeedOperatorField output : op->outputs) {
    count += basis_flops(op, *output, all_points) + output->restriction->size_by_element();
  }
  return count;
}

}  // namespace

std::string CeedOperator_private::outline(bool has_fields) {
  return fmt::format("{}CeedOperator{}{}{}\n{}", is_sum ? "Composite " : "",
                     is_at_points ? " AtPoints" : "", shown_name().empty() ? "" : " - ",
                     shown_name(), body_of(this, has_fields));
}

int CeedOperatorViewTerse(CeedOperator op, FILE* stream) {
  return guard(op, [&] { fputs(indented(op->outline(false), op->tabs).c_str(), stream); });
}

int CeedOperatorGetFlopsEstimate(CeedOperator op, CeedSize* flops) {
  return guard(op, [&] {
    CeedSize count = 0;
    for (CeedOperator term : op->terms()) count += flops_of(term);
    put(flops, count);
  });
}
