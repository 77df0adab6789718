#include <span>

#include "c_values.hpp"

using occa::c::borrowed;
using occa::c::guarded;
using occa::c::handle;
using occa::c::object;
using occa::c::owned;
using occa::c::text;

namespace {

occa::kernelArg argument(const occaType& value) {
  switch (occa::c::type_of(value)) {
    case OCCA_NULL:
    case OCCA_MEMORY:
      return handle<occa::memory>(value);
    case OCCA_PTR:
      return value.value.ptr;
    case OCCA_STRUCT:
      return occa::kernelArg::fromBytes(value.value.ptr, value.bytes);
    default:
      return occa::c::with_number(value, [](auto number) { return occa::kernelArg(number); });
  }
}

void run(occaKernel kernel, std::span<const occaType> values) {
  std::vector<occa::kernelArg> arguments;
  std::vector<const occa::kernelArg*> addresses;
  arguments.reserve(values.size());
  addresses.reserve(values.size());
  for (const occaType& value : values)
    addresses.push_back(&arguments.emplace_back(argument(value)));
  occa::detail::launch(handle<occa::kernel>(kernel), addresses.data(), addresses.size());
}

std::size_t argument_count(int count) {
  if (count < 0)
    throw occa::exception("a kernel cannot be run with a negative number of arguments");
  return count;
}

occa::scopeKernelArg scope_variable(const std::string& name, const occaType& value) {
  if (value.type == OCCA_MEMORY || value.type == OCCA_NULL)
    return {name, handle<occa::memory>(value)};
  if (value.type == OCCA_PTR) return {name, static_cast<void*>(value.value.ptr)};
  return occa::c::with_number(value,
                              [&](auto number) { return occa::scopeKernelArg(name, number); });
}

void add_to_scope(occaScope scope, const char* name, const occaType& value, bool is_const) {
  occa::scopeKernelArg variable = scope_variable(text(name), value);
  variable.isConst = is_const;
  object<occa::scope>(scope).add(variable);
}

occaDim from_dim(const occa::dim& extents) { return {extents.x, extents.y, extents.z}; }
occa::dim to_dim(const occaDim& extents) { return {extents.x, extents.y, extents.z}; }

}  // namespace

bool occaKernelIsInitialized(occaKernel kernel) {
  return guarded([&] { return handle<occa::kernel>(kernel).isInitialized(); });
}

occaJson occaKernelGetProperties(occaKernel kernel) {
  return guarded([&] { return borrowed(handle<occa::kernel>(kernel).properties()); });
}

occaDevice occaKernelGetDevice(occaKernel kernel) {
  return guarded([&] { return owned(handle<occa::kernel>(kernel).getDevice()); });
}

const char* occaKernelName(occaKernel kernel) {
  return guarded([&] { return handle<occa::kernel>(kernel).name().c_str(); });
}

const char* occaKernelSourceFilename(occaKernel kernel) {
  return guarded([&] { return handle<occa::kernel>(kernel).sourceFilename().c_str(); });
}

const char* occaKernelBinaryFilename(occaKernel kernel) {
  return guarded([&] { return handle<occa::kernel>(kernel).binaryFilename().c_str(); });
}

const char* occaKernelHash(occaKernel kernel) {
  return guarded(
      [&] { return occa::c::duplicate(handle<occa::kernel>(kernel).hash().getString()); });
}

const char* occaKernelFullHash(occaKernel kernel) {
  return guarded(
      [&] { return occa::c::duplicate(handle<occa::kernel>(kernel).hash().getFullString()); });
}

int occaKernelMaxDims(occaKernel kernel) {
  return guarded([&] { return handle<occa::kernel>(kernel).maxDims(); });
}

occaDim occaKernelMaxOuterDims(occaKernel kernel) {
  return guarded([&] { return from_dim(handle<occa::kernel>(kernel).maxOuterDims()); });
}

occaDim occaKernelMaxInnerDims(occaKernel kernel) {
  return guarded([&] { return from_dim(handle<occa::kernel>(kernel).maxInnerDims()); });
}

void occaKernelSetRunDims(occaKernel kernel, occaDim outerDims, occaDim innerDims) {
  guarded([&] { handle<occa::kernel>(kernel).setRunDims(to_dim(outerDims), to_dim(innerDims)); });
}

void occaKernelPushArg(occaKernel kernel, occaType arg) {
  guarded([&] { handle<occa::kernel>(kernel).pushArg(argument(arg)); });
}

void occaKernelClearArgs(occaKernel kernel) {
  guarded([&] { handle<occa::kernel>(kernel).clearArgs(); });
}

void occaKernelRunFromArgs(occaKernel kernel) {
  guarded([&] { handle<occa::kernel>(kernel).run(); });
}

void occaKernelRunWithArgs(occaKernel kernel, int argc, const occaType* args) {
  guarded([&] { run(kernel, {args, argument_count(argc)}); });
}

void occaKernelRunList(const occaType* values, size_t count) {
  occaKernelRunWithArgs(values[0], static_cast<int>(count) - 1, values + 1);
}

void occaKernelVaRun(occaKernel kernel, int argc, va_list args) {
  guarded([&] {
    std::vector<occaType> values(argument_count(argc));
    for (occaType& value : values) value = va_arg(args, occaType);
    run(kernel, values);
  });
}

occaScope occaCreateScope(occaJson props) {
  return guarded([&] { return owned(occa::scope(occa::c::props(props))); });
}

void occaScopeAdd(occaScope scope, const char* name, occaType value) {
  guarded([&] { add_to_scope(scope, name, value, false); });
}

void occaScopeAddConst(occaScope scope, const char* name, occaType value) {
  guarded([&] { add_to_scope(scope, name, value, true); });
}

occaKernelBuilder occaCreateKernelBuilder(const char* kernelSource, const char* kernelName) {
  return guarded([&] { return owned(occa::kernelBuilder(text(kernelSource), text(kernelName))); });
}

void occaKernelBuilderRun(occaKernelBuilder kernelBuilder, occaScope scope) {
  guarded([&] { object<occa::kernelBuilder>(kernelBuilder).run(object<occa::scope>(scope)); });
}

void occaKernelRunN(occaKernel kernel, int argc, ...) {
  va_list args;
  va_start(args, argc);
  occaKernelVaRun(kernel, argc, args);
  va_end(args);
}
