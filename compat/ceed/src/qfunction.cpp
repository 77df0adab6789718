// QFunctions: their fields, and running one by itself.
#include "qfunction.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "vector.hpp"

using namespace kiln::ceed;

namespace {

std::string describe_fields(const std::vector<CeedQFunctionField>& fields, bool are_outputs) {
  std::string text = fmt::format("  {} {} field{}:\n", fields.size(),
                                 are_outputs ? "output" : "input", fields.size() > 1 ? "s" : "");
  for (std::size_t i = 0; i < fields.size(); ++i) {
    text += fmt::format(
        "    {} field {}:\n      Name: \"{}\"\n      Size: {}\n      EvalMode: \"{}\"\n",
        are_outputs ? "Output" : "Input", i, fields[i]->name, fields[i]->size,
        CeedEvalModes[fields[i]->mode]);
  }
  return text;
}

void apply_to_vectors(CeedQFunction function, CeedInt points, CeedVector* inputs,
                      CeedVector* outputs) {
  Ceed ceed = function->ceed;
  check(points >= 0 && points % function->vector_length == 0, CEED_ERROR_DIMENSION,
        "'{}' takes a multiple of {} points, not {}", function->name, function->vector_length,
        points);
  function->is_frozen = true;
  const bool is_on_host = ceed->is_host() || (function->path.empty() && !function->gallery_call);
  std::vector<kiln::Argument> arguments{
      points, is_on_host ? kiln::Memory() : function->context_on_device()};
  std::vector<double*> arrays;
  for (const Access access : {Access::read, Access::overwrite}) {
    CeedVector* vector = access == Access::read ? inputs : outputs;
    for (CeedQFunctionField field : access == Access::read ? function->inputs : function->outputs) {
      arguments.emplace_back(
          entries(ceed, *vector, CeedSize{points} * field->size, access, field->name));
      if (is_on_host && points > 0) {
        const Access use = access == Access::read ? access : Access::modify;
        arrays.push_back(field->size == 0 ? nullptr : (*vector)->on_host(use));
      }
      ++vector;
    }
  }
  if (points == 0) return;
  if (!is_on_host) return batch_kernel(function).launch(arguments);
  const Access access = function->may_write_context ? Access::modify : Access::read;
  function->call(function->context ? function->context->data.on_host(access) : nullptr, points,
                 arrays.data(), arrays.data() + function->inputs.size());
}

}  // namespace

std::string CeedQFunction_private::describe() {
  return fmt::format("{} CeedQFunction - {}\n{}{}", gallery_call ? "Gallery" : "User", name,
                     describe_fields(inputs, false), describe_fields(outputs, true));
}

void CeedQFunction_private::add_field(bool is_output, CeedQFunctionField_private field) {
  std::vector<CeedQFunctionField>& side = is_output ? outputs : inputs;
  check(!is_frozen, CEED_ERROR_MAJOR, "'{}' is in use, so its fields cannot change", name);
  check(side.size() < CEED_FIELD_MAX, CEED_ERROR_UNSUPPORTED,
        "a QFunction has at most {} inputs and as many outputs", CEED_FIELD_MAX);
  check(std::ranges::find(fields, field.name, &CeedQFunctionField_private::name) == fields.end(),
        CEED_ERROR_MINOR, "'{}' has a field '{}' already", name, field.name);
  const int mode = field.mode;
  check(mode >= 0 && mode <= CEED_EVAL_WEIGHT && (mode & (mode - 1)) == 0, CEED_ERROR_MINOR,
        "{} is not a CeedEvalMode", mode);
  check(field.size >= 0, CEED_ERROR_DIMENSION, "the field '{}' cannot have size {}", field.name,
        field.size);
  check(mode != CEED_EVAL_WEIGHT || (field.size == 1 && !is_output), CEED_ERROR_DIMENSION,
        "the field '{}' holds weights, so it must be an input of size 1", field.name);
  side.push_back(&fields.emplace_back(std::move(field)));
}

void CeedQFunction_private::check_status(int status) const {
  check(status == 0, status, "the QFunction '{}' returned {}", name, status);
}

void CeedQFunction_private::call(void* context_data, CeedInt points, const double* const* in,
                                 double* const* out) const {
  check(function != nullptr, CEED_ERROR_INCOMPLETE, "the QFunction '{}' has no compiled function",
        name);
  const bool is_watched =
      ceed->resource.is_checking && !may_write_context && context_data != nullptr;
  const std::string_view bytes(static_cast<char*>(context_data),
                               is_watched ? context->data.bytes() : 0);
  const std::string before(bytes);
  check_status(function(context_data, points, in, out));
  check(bytes == before, CEED_ERROR_BACKEND,
        "Context data changed while accessed in read-only mode, by '{}'", name);
}

kiln::Memory CeedQFunction_private::context_on_device() const {
  if (!context) return {};
  return context->data.on_device(may_write_context ? Access::modify : Access::read);
}

int CeedQFunctionCreateInterior(Ceed ceed, CeedInt vector_length, CeedQFunctionUser compiled,
                                const char* place, CeedQFunction* function) {
  return guard(ceed, [&] {
    const std::string text = text_of(place);
    const std::size_t colon = text.rfind(':');
    check(text.empty() || colon != text.npos, CEED_ERROR_INCOMPLETE,
          "the source '{}' is not of the form path:name", text);
    check(vector_length > 0, CEED_ERROR_DIMENSION, "a vector length cannot be {}", vector_length);
    const QFunctionRef result = make<CeedQFunction_private>(ceed);
    result->name = text.substr(colon + 1);
    result->path = text.substr(0, colon);
    // The program may change its folder before the first use.
    std::error_code error;
    if (std::filesystem::exists(result->path, error))
      result->path = std::filesystem::absolute(result->path);
    if (compiled != nullptr) result->function = compiled;
    result->address = reinterpret_cast<const void*>(compiled);
    result->vector_length = vector_length;
    *function = result.share();
  });
}

int CeedQFunctionCreateInteriorByName(Ceed ceed, const char* name, CeedQFunction* function) {
  return guard(ceed, [&] { *function = make_gallery_function(ceed, text_of(name)).share(); });
}

int CeedQFunctionCreateIdentity(Ceed ceed, CeedInt size, CeedEvalMode input_mode,
                                CeedEvalMode output_mode, CeedQFunction* function) {
  return guard(ceed, [&] {
    const QFunctionRef result = make_gallery_function(ceed, "Identity");
    result->add_field(false, {"input", size, input_mode});
    result->add_field(true, {"output", size, output_mode});
    *function = result.share();
  });
}

int CeedQFunctionAddInput(CeedQFunction function, const char* name, CeedInt size,
                          CeedEvalMode mode) {
  return guard(function, [&] { function->add_field(false, {text_of(name), size, mode}); });
}

int CeedQFunctionAddOutput(CeedQFunction function, const char* name, CeedInt size,
                           CeedEvalMode mode) {
  return guard(function, [&] { function->add_field(true, {text_of(name), size, mode}); });
}

int CeedQFunctionSetContext(CeedQFunction function, CeedQFunctionContext context) {
  return guard(function, [&] { function->context = context; });
}

int CeedQFunctionSetContextWritable(CeedQFunction function, bool is_writable) {
  return guard(function, [&] { function->may_write_context = is_writable; });
}

int CeedQFunctionSetUserFlopsEstimate(CeedQFunction function, CeedSize flops) {
  return guard(function, [&] {
    check(flops >= 0, CEED_ERROR_INCOMPATIBLE, "a point cannot cost {} operations", flops);
    function->flops = flops;
  });
}

int CeedQFunctionApply(CeedQFunction function, CeedInt points, CeedVector* inputs,
                       CeedVector* outputs) {
  return guard(function, [&] { apply_to_vectors(function, points, inputs, outputs); });
}

int CeedQFunctionGetFields(CeedQFunction function, CeedInt* input_count,
                           CeedQFunctionField** inputs, CeedInt* output_count,
                           CeedQFunctionField** outputs) {
  return guard(function, [&] {
    function->is_frozen = true;
    put(input_count, function->inputs.size());
    put(inputs, function->inputs.data());
    put(output_count, function->outputs.size());
    put(outputs, function->outputs.data());
  });
}

int CeedQFunctionGetNumArgs(CeedQFunction function, CeedInt* input_count, CeedInt* output_count) {
  return guard(function, [&] {
    put(input_count, function->inputs.size());
    put(output_count, function->outputs.size());
  });
}

int CeedQFunctionFieldGetData(CeedQFunctionField field, const char** name, CeedInt* size,
                              CeedEvalMode* mode) {
  return guard([&] {
    check(field != nullptr, CEED_ERROR_MINOR, "the field is null");
    put(name, field->name.c_str());
    put(size, field->size);
    put(mode, field->mode);
  });
}

int CeedQFunctionFieldGetName(CeedQFunctionField field, const char** name) {
  return CeedQFunctionFieldGetData(field, name, nullptr, nullptr);
}

int CeedQFunctionFieldGetSize(CeedQFunctionField field, CeedInt* size) {
  return CeedQFunctionFieldGetData(field, nullptr, size, nullptr);
}

int CeedQFunctionFieldGetEvalMode(CeedQFunctionField field, CeedEvalMode* mode) {
  return CeedQFunctionFieldGetData(field, nullptr, nullptr, mode);
}

KILN_GETTER(CeedQFunction, GetName, const char*, self->name.c_str())
KILN_GETTER(CeedQFunction, GetKernelName, const char*, self->name.c_str())
KILN_GETTER(CeedQFunction, GetSourcePath, const char*, self->path.c_str())
KILN_GETTER(CeedQFunction, GetVectorLength, CeedInt, self->vector_length)
KILN_GETTER(CeedQFunction, GetFlopsEstimate, CeedSize, self->flops)
KILN_GETTER(CeedQFunction, IsContextWritable, bool, self->may_write_context)
KILN_GETTER(CeedQFunction, GetContext, CeedQFunctionContext, self->context.share())
