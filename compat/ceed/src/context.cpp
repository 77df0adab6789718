// QFunctions' contexts and their named fields.
#include "context.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

using namespace kiln::ceed;

namespace {

std::size_t bytes_of(CeedContextFieldType type) {
  if (type == CEED_CONTEXT_FIELD_BOOL) return sizeof(bool);
  return type == CEED_CONTEXT_FIELD_INT32 ? sizeof(std::int32_t) : sizeof(double);
}

/// The context's own field of the label's name, once it is known to match and to fit.
const CeedContextFieldLabel_private& field_of(CeedQFunctionContext context,
                                              CeedContextFieldLabel label,
                                              CeedContextFieldType type) {
  check(label != nullptr, CEED_ERROR_MINOR, "the label is null: no field has the name asked for");
  CeedContextFieldLabel own = context->find(label->name);
  check(own != nullptr, CEED_ERROR_INCOMPATIBLE, "the context has no field '{}'", label->name);
  check(own->type == type && own->count == label->count, CEED_ERROR_INCOMPATIBLE,
        "the field '{}' holds {} of {}, not {} of {}", own->name, own->count,
        CeedContextFieldTypes[own->type], label->count, CeedContextFieldTypes[type]);
  const std::size_t size = context->data.bytes();
  check(own->offset <= size && own->count <= (size - own->offset) / bytes_of(type),
        CEED_ERROR_DIMENSION, "the field '{}', at byte {}, does not fit the context's {} bytes",
        own->name, own->offset, size);
  return *own;
}

void add_field(CeedQFunctionContext context, CeedContextFieldLabel_private field) {
  check(context->find(field.name) == nullptr, CEED_ERROR_INCOMPATIBLE,
        "the context has a field '{}' already", field.name);
  context->labels.push_back(&context->fields.emplace_back(std::move(field)));
}

/// The interface passes the address of a pointer as `void*`.
void put_pointer(void* result, const void* pointer) {
  if (result != nullptr) std::memcpy(result, &pointer, sizeof pointer);
}

}  // namespace

CeedQFunctionContext_private::~CeedQFunctionContext_private() {
  if (finalizer == nullptr || !data.is_set()) return;
  guard(ceed, [&] { finalizer(data.surrender(finalizer_memory)); });
}

std::string CeedQFunctionContext_private::describe() {
  std::string text = fmt::format("CeedQFunctionContext\n  Context Data Size: {}\n", data.bytes());
  for (const auto& field : fields) {
    text += fmt::format("  Labeled {} field: {}\n", CeedContextFieldTypes[field.type], field.name);
  }
  return text;
}

CeedContextFieldLabel CeedQFunctionContext_private::find(const std::string& name) const {
  const auto found = std::ranges::find(labels, name, &CeedContextFieldLabel_private::name);
  return found == labels.end() ? nullptr : *found;
}

void CeedQFunctionContext_private::write(CeedContextFieldLabel label, CeedContextFieldType type,
                                         const void* values) {
  const auto& field = field_of(this, label, type);
  const std::size_t bytes = field.count * bytes_of(type);
  // Setting the value that is there, as time steppers often do, needs no new copy on the device.
  if (std::memcmp(static_cast<char*>(data.on_host(Access::read)) + field.offset, values, bytes) ==
      0)
    return;
  std::memcpy(static_cast<char*>(data.on_host(Access::modify)) + field.offset, values, bytes);
}

const void* CeedQFunctionContext_private::read(CeedContextFieldLabel label,
                                               CeedContextFieldType type, std::size_t* count) {
  const auto& field = field_of(this, label, type);
  put(count, field.count);
  return static_cast<char*>(data.lock(CEED_MEM_HOST, Access::read)) + field.offset;
}

int CeedQFunctionContextCreate(Ceed ceed, CeedQFunctionContext* context) {
  return guard(ceed, [&] { *context = new CeedQFunctionContext_private(ceed); });
}

int CeedQFunctionContextSetData(CeedQFunctionContext context, CeedMemType where, CeedCopyMode mode,
                                size_t bytes, void* data) {
  return guard(context, [&] {
    // Unlike a vector's, a context's new data never goes into what was borrowed before.
    context->data.reset(bytes, data);
    context->data.set(where, mode, data);
  });
}

int CeedQFunctionContextTakeData(CeedQFunctionContext context, CeedMemType where, void* data) {
  return guard(context, [&] { put_pointer(data, context->data.take(where)); });
}

int CeedQFunctionContextGetData(CeedQFunctionContext context, CeedMemType where, void* data) {
  return guard(context, [&] { put_pointer(data, context->data.lock(where, Access::modify)); });
}

int CeedQFunctionContextGetDataRead(CeedQFunctionContext context, CeedMemType where, void* data) {
  return guard(context, [&] { put_pointer(data, context->data.lock(where, Access::read)); });
}

int CeedQFunctionContextRestoreData(CeedQFunctionContext context, void* data) {
  return guard(context, [&] {
    context->data.unlock(Access::modify);
    put_pointer(data, nullptr);
  });
}

int CeedQFunctionContextRestoreDataRead(CeedQFunctionContext context, void* data) {
  return guard(context, [&] {
    context->data.unlock(Access::read);
    put_pointer(data, nullptr);
  });
}

int CeedQFunctionContextSetDataDestroy(CeedQFunctionContext context, CeedMemType where,
                                       CeedQFunctionContextDataDestroyUser destroy) {
  return guard(context, [&] {
    context->finalizer = destroy;
    context->finalizer_memory = where;
  });
}

int CeedQFunctionContextGetContextSize(CeedQFunctionContext context, size_t* bytes) {
  return guard(context, [&] { put(bytes, context->data.bytes()); });
}

int CeedQFunctionContextHasValidData(CeedQFunctionContext context, bool* answer) {
  return guard(context, [&] { put(answer, context->data.is_set()); });
}

int CeedQFunctionContextGetState(CeedQFunctionContext context, uint64_t* state) {
  return guard(context, [&] { put(state, context->data.state()); });
}

int CeedQFunctionContextGetAllFieldLabels(CeedQFunctionContext context,
                                          const CeedContextFieldLabel** labels, CeedInt* count) {
  return guard(context, [&] {
    put(labels, context->labels.data());
    put(count, context->labels.size());
  });
}

int CeedQFunctionContextGetFieldLabel(CeedQFunctionContext context, const char* name,
                                      CeedContextFieldLabel* label) {
  return guard(context, [&] { put(label, context->find(text_of(name))); });
}

int CeedContextFieldLabelGetDescription(CeedContextFieldLabel label, const char** name,
                                        size_t* offset, size_t* count, const char** description,
                                        CeedContextFieldType* type) {
  return guard([&] {
    check(label != nullptr, CEED_ERROR_MINOR, "the label is null");
    put(name, label->name.c_str());
    put(offset, label->offset);
    put(count, label->count);
    put(description, label->description.c_str());
    put(type, label->type);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_CONTEXT_FIELDS(Name, Type, tag)                                                       \
  int CeedQFunctionContextRegister##Name(CeedQFunctionContext context, const char* name,           \
                                         size_t offset, size_t count, const char* description) {   \
    return guard(context, [&] {                                                                    \
      add_field(context, {text_of(name), text_of(description), tag, offset, count});               \
    });                                                                                            \
  }                                                                                                \
  int CeedQFunctionContextSet##Name(CeedQFunctionContext context, CeedContextFieldLabel label,     \
                                    Type* values) {                                                \
    return guard(context, [&] { context->write(label, tag, values); });                            \
  }                                                                                                \
  int CeedQFunctionContextGet##Name##Read(CeedQFunctionContext context,                            \
                                          CeedContextFieldLabel label, size_t* count,              \
                                          const Type** values) {                                   \
    return guard(context, [&] { put(values, context->read(label, tag, count)); });                 \
  }                                                                                                \
  int CeedQFunctionContextRestore##Name##Read(CeedQFunctionContext context, CeedContextFieldLabel, \
                                              const Type** values) {                               \
    return CeedQFunctionContextRestoreDataRead(context, values);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

KILN_CONTEXT_FIELDS(Double, double, CEED_CONTEXT_FIELD_DOUBLE)
KILN_CONTEXT_FIELDS(Int32, int32_t, CEED_CONTEXT_FIELD_INT32)
KILN_CONTEXT_FIELDS(Boolean, bool, CEED_CONTEXT_FIELD_BOOL)
