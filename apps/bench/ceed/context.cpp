#include "bench/ceed/context.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "cli/child_process.hpp"
#include "kiln/error.hpp"

namespace kiln::bench {

LibCeed::LibCeed(std::string install_prefix, std::string resource_name)
    : prefix(std::move(install_prefix)),
      resource(std::move(resource_name)),
      library("libCEED", {prefix + "/lib/libceed.so", prefix + "/lib64/libceed.so"}) {
  setenv("CEED_ERROR_HANDLER", "store", 1);  // By default libCEED aborts on an error.
  // These fill tables without a lock, so they must not be left to the threads.
  library.call("CeedRegisterAll");
  library.call("CeedQFunctionRegisterAll");

  // An unknown resource aborts whatever the handler is, so a child process tries it first.
  const auto try_resource = [&] {
    void* ceed = nullptr;
    return library.call("CeedInit", resource.c_str(), &ceed);
  };
  const bool is_usual = resource == gpu_resource || resource == cpu_resource;
  if (!is_usual && !cli::in_child_process(try_resource)) {
    throw Error(ErrorKind::invalid_argument, fmt::format("libCEED has no resource '{}'", resource));
  }
  const CeedContext trial(*this);
}

std::optional<LibCeed> open_libceed(const Options& options, const Device& device) {
  if (options.libceed.empty()) return std::nullopt;
  const char* usual = device.info().is_gpu ? LibCeed::gpu_resource : LibCeed::cpu_resource;
  return LibCeed(options.libceed,
                 options.libceed_resource.empty() ? usual : options.libceed_resource);
}

CeedContext::CeedContext(const LibCeed& libceed) : library_(libceed.library) {
  void* ceed = nullptr;
  if (library_.call("CeedInit", libceed.resource.c_str(), &ceed) != 0) {
    throw Error(ErrorKind::unavailable,
                fmt::format("libCEED cannot use {}: {}", libceed.resource, message(ceed)));
  }
  ceed_ = own("Ceed", ceed);
  // The folder that was compiled into the library is wrong once the installation has moved.
  call("CeedAddJitSourceRoot", ceed, (libceed.prefix + "/include/").c_str());
}

Handle CeedContext::vector(std::size_t size) const {
  return create("CeedVector", "", static_cast<std::ptrdiff_t>(size));
}

Handle CeedContext::vector(std::span<const double> values) const {
  Handle result = vector(values.size());
  call("CeedVectorSetArray", result.get(), host_memory, copy_values, values.data());
  return result;
}

Handle CeedContext::restriction(int element_size, int components, std::int64_t component_stride,
                                std::size_t size, std::span<const std::int32_t> offsets) const {
  return create("CeedElemRestriction", "", static_cast<int>(offsets.size() / element_size),
                element_size, components, static_cast<int>(component_stride),
                static_cast<std::ptrdiff_t>(size), host_memory, copy_values, offsets.data());
}

Handle CeedContext::tensor_basis(int dimension, int components, int order, int points,
                                 bool is_lobatto) const {
  return create("CeedBasis", "TensorH1Lagrange", dimension, components, order + 1, points,
                is_lobatto ? 1 : 0);
}

Handle CeedContext::operator_of(const Handle& function) const {
  void* const none = constant("CEED_QFUNCTION_NONE");
  return create("CeedOperator", "", function.get(), none, none);
}

void CeedContext::apply(const Handle& op, const Handle& input, const Handle& output) const {
  call("CeedOperatorApply", op.get(), input.get(), output.get(),
       constant("CEED_REQUEST_IMMEDIATE"));
}

Handle CeedContext::own(const std::string& type, void* object) const {
  const auto destroy = reinterpret_cast<int (*)(void**)>(library_.symbol(type + "Destroy"));
  return {object, [destroy](void* handle) { destroy(&handle); }};
}

std::string CeedContext::message(void* ceed) const {
  const char* text = "no reason given";
  if (ceed != nullptr) library_.call("CeedGetErrorMessage", ceed, &text);
  return text;
}

void CeedContext::fail() const {
  throw Error(ErrorKind::device, fmt::format("libCEED failed: {}", message(ceed_.get())));
}

}  // namespace kiln::bench
