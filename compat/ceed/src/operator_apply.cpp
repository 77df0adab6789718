// Applying operators.
#include <algorithm>

#include "operator.hpp"
#include "sums.hpp"

using namespace kiln::ceed;

namespace {

bool is_vector(CeedVector vector) { return vector != nullptr && !vector->is_stand_in(); }

kiln::Memory copy_of(const kiln::Memory& values) {
  kiln::Memory copy = values.device().allocate<double>(values.size_bytes() / sizeof(double));
  copy.copy_from(values);
  return copy;
}

/// One operator that is no sum. An input that is also an output is read as it was before the call.
void apply_term(CeedOperator op, CeedVector x, CeedVector y, bool adds) {
  Ceed ceed = op->ceed;
  const kiln::Operator& made = op->prepare(y);
  const auto input_size = static_cast<CeedSize>(made.input_size());
  kiln::Memory input =
      entries(ceed, input_size > 0 ? x : nullptr, input_size, Access::read, "the input");
  const auto is_written = [&](CeedVector vector) {
    return vector == y || std::ranges::any_of(op->outputs, [&](CeedOperatorField output) {
             return output->vector == vector;
           });
  };
  if (!input.empty() && is_written(x)) input = copy_of(input);
  for (std::size_t i = 0; i < op->inputs.size(); ++i) {
    CeedOperatorField_private& field = *op->inputs[i];
    if (!field.bound.empty() && is_written(field.vector))
      made.bind_input(i, field.bound = copy_of(field.bound));
  }

  Sums sums(ceed);
  const auto destination = [&](const CeedOperatorField_private* field, CeedVector vector,
                               std::size_t size, std::string_view role) {
    if (field != nullptr && field->packing)
      return field->values_in(vector, adds ? Access::modify : Access::overwrite);
    return adds ? entries(ceed, size > 0 ? vector : nullptr, static_cast<CeedSize>(size),
                          Access::modify, role)
                : result_entries(ceed, vector, size, role);
  };
  const CeedOperatorField_private* active = nullptr;
  for (std::size_t i = 0; i < op->outputs.size(); ++i) {
    CeedOperatorField_private& field = *op->outputs[i];
    if (field.is_active()) active = &field;
    if (!field.is_passive()) continue;
    auto values = destination(&field, field.vector, field.size(), field.declared->name);
    if (adds) values = sums.place_for(values);
    if (values.address() != field.bound.address()) made.bind_output(i, field.bound = values);
  }
  const bool is_passive_too =
      made.output_size() == 0 && std::ranges::any_of(op->outputs, [&](CeedOperatorField output) {
        return output->vector == y;
      });
  const kiln::Buffer<double> output =
      is_passive_too ? kiln::Buffer<double>()
                     : destination(active, y, made.output_size(), "the output");
  // Two vectors may have borrowed one array.
  if (input.overlaps(output)) input = copy_of(input);
  if (adds) {
    made.apply_add(input, sums.place_for(output));
    sums.finish();
  } else {
    made.apply(input, output);
  }
  op->check_status();
}

/// Says whether there were any.
bool clear_passive_outputs(const std::vector<CeedOperator>& terms) {
  bool found = false;
  for (CeedOperator term : terms) {
    for (CeedOperatorField output : term->outputs) {
      if (!output->is_passive()) continue;
      output->vector->fill(0);
      found = true;
    }
  }
  return found;
}

enum class Update : std::uint8_t { overwrite, add, add_to_active };

void apply_terms(CeedOperator op, CeedVector x, CeedVector y, Update update, CeedRequest* request) {
  put(request, nullptr);
  if (!op->is_sum && update != Update::add_to_active)
    return apply_term(op, x, y, update == Update::add);
  const std::vector<CeedOperator> terms = op->terms();
  VectorRef input = x;
  if (is_vector(x) && x == y) {
    input = make_vector(op->ceed, x->length());
    entries(op->ceed, input, x->length(), Access::overwrite, "the input")
        .copy_from(entries(op->ceed, x, x->length(), Access::read, "the input"));
  }
  const bool has_passive = update != Update::add && clear_passive_outputs(terms);
  bool adds = update != Update::overwrite || has_passive || terms.empty();
  if (adds && update == Update::overwrite && is_vector(y)) y->fill(0);
  for (CeedOperator term : terms) apply_term(term, input, y, std::exchange(adds, true));
}

}  // namespace

int CeedOperatorApply(CeedOperator op, CeedVector x, CeedVector y, CeedRequest* request) {
  return guard(op, [&] { apply_terms(op, x, y, Update::overwrite, request); });
}

int CeedOperatorApplyAdd(CeedOperator op, CeedVector x, CeedVector y, CeedRequest* request) {
  return guard(op, [&] { apply_terms(op, x, y, Update::add, request); });
}

int CeedOperatorApplyAddActive(CeedOperator op, CeedVector x, CeedVector y, CeedRequest* request) {
  return guard(op, [&] { apply_terms(op, x, y, Update::add_to_active, request); });
}
