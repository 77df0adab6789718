#pragma once
#include <functional>
#include <optional>

#include "context.hpp"
#include "kiln/point_function.hpp"

struct CeedQFunctionField_private {
  std::string name;
  CeedInt size;
  CeedEvalMode mode;
};

struct CeedQFunction_private final : CeedObject_private {
  using Function = std::function<int(void*, CeedInt, const double* const*, double* const*)>;

  explicit CeedQFunction_private(Ceed owner) : CeedObject_private(owner) {}
  std::string describe() override;

  void add_field(bool is_output, CeedQFunctionField_private field);
  /// Calls the caller's compiled function, and throws if that fails.
  void call(void* context_data, CeedInt points, const double* const* in, double* const* out) const;
  /// Throws unless the function returned 0.
  void check_status(int status) const;
  /// The context, up to date on the device; empty if there is none.
  [[nodiscard]] kiln::Memory context_on_device() const;

  std::string name;
  std::string path;  ///< Of its source; empty if there is none.
  Function function;
  const void* address = nullptr;  ///< Of `function`, if that is in C or C++.
  /// Set for the gallery's functions, which have no path: gives a call's first arguments.
  std::function<std::string()> gallery_call;
  CeedInt vector_length = 1;
  CeedSize flops = -1;

  std::deque<CeedQFunctionField_private> fields;
  std::vector<CeedQFunctionField> inputs, outputs;
  bool is_frozen = false;  ///< Whether the fields are in use, or were fixed by the gallery.

  kiln::ceed::Ref<CeedQFunctionContext_private> context;
  bool may_write_context = true;

  kiln::Kernel kernel;  ///< See `batch_kernel`.
  /// On a CPU: the text that stands in for the compiled function, or whether it has failed to.
  std::string checked_text;
  bool needs_pointer = false;
};

namespace kiln::ceed {

using QFunctionRef = Ref<CeedQFunction_private>;

[[nodiscard]] QFunctionRef make_gallery_function(Ceed ceed, const std::string& name);

/// On a CPU, the context that inlined code gets: it has a place for what the function returns.
struct HostContext {
  void* data = nullptr;
  int status = 0;
};

/// The QFunction's text, called for one point. Throws if the file cannot be read, or on a CPU if
/// it may compute something else than the compiled function.
[[nodiscard]] PointFunction inlined_function(CeedQFunction function);
/// The caller's compiled function.
[[nodiscard]] PointFunction pointer_function(CeedQFunction function);

/// A kernel of (points, context, inputs..., outputs...) that runs the text on a GPU's arrays.
[[nodiscard]] const Kernel& batch_kernel(CeedQFunction function);

}  // namespace kiln::ceed
