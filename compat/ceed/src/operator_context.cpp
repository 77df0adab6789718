// The named fields of contexts, reached through an operator and all its parts.
#include "operator.hpp"

using namespace kiln::ceed;

namespace {

void collect(CeedOperator op, const std::string& name, std::vector<CeedQFunctionContext>& found) {
  for (CeedOperator part : op->parts) collect(part, name, found);
  if (op->function && op->function->context && op->function->context->find(name) != nullptr) {
    found.push_back(op->function->context);
  }
}

/// The contexts that have the label's field; at least one.
std::vector<CeedQFunctionContext> holders(CeedOperator op, CeedContextFieldLabel label) {
  check(label != nullptr, CEED_ERROR_MINOR, "the label is null: no field has the name asked for");
  std::vector<CeedQFunctionContext> found;
  collect(op, label->name, found);
  check(!found.empty(), CEED_ERROR_INCOMPATIBLE, "no context of this operator has a field '{}'",
        label->name);
  return found;
}

void mark_stale(CeedOperator op) {
  op->are_point_matrices_stale = true;
  for (CeedOperator part : op->parts) mark_stale(part);
}

}  // namespace

int CeedOperatorGetContext(CeedOperator op, CeedQFunctionContext* context) {
  return guard(op, [&] {
    op->check_has_fields();
    *context = op->function->context.share();
  });
}

int CeedOperatorGetContextFieldLabel(CeedOperator op, const char* name,
                                     CeedContextFieldLabel* label) {
  return guard(op, [&] {
    std::vector<CeedQFunctionContext> found;
    collect(op, text_of(name), found);
    put(label, found.empty() ? nullptr : found.front()->find(text_of(name)));
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_OPERATOR_FIELDS(Name, Type, tag)                                                     \
  int CeedOperatorSetContext##Name(CeedOperator op, CeedContextFieldLabel label, Type* values) {  \
    return guard(op, [&] {                                                                        \
      for (CeedQFunctionContext context : holders(op, label)) context->write(label, tag, values); \
      mark_stale(op);                                                                             \
    });                                                                                           \
  }                                                                                               \
  int CeedOperatorGetContext##Name##Read(CeedOperator op, CeedContextFieldLabel label,            \
                                         size_t* count, const Type** values) {                    \
    return guard(op, [&] { put(values, holders(op, label).front()->read(label, tag, count)); });  \
  }                                                                                               \
  int CeedOperatorRestoreContext##Name##Read(CeedOperator op, CeedContextFieldLabel label,        \
                                             const Type** values) {                               \
    return guard(op, [&] {                                                                        \
      holders(op, label).front()->data.unlock(Access::read);                                      \
      put(values, nullptr);                                                                       \
    });                                                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_OPERATOR_FIELDS(Double, double, CEED_CONTEXT_FIELD_DOUBLE)
KILN_OPERATOR_FIELDS(Int32, int32_t, CEED_CONTEXT_FIELD_INT32)
KILN_OPERATOR_FIELDS(Boolean, bool, CEED_CONTEXT_FIELD_BOOL)
