#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace kiln::ceed {
namespace {

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i] - b[i])) largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

/// Compilers round differently. `shaken` is the answer to inputs that are off by 1e-12, which shows
/// how much rounding can matter where terms cancel.
bool agree(const std::vector<double>& truth, const std::vector<double>& shaken,
           const std::vector<double>& other) {
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (std::isfinite(truth[i]) != std::isfinite(other[i])) return false;
  }
  const double size = largest_difference(truth, std::vector<double>(truth.size()));
  return largest_difference(truth, other) <= 1e-12 * size + largest_difference(truth, shaken);
}

}  // namespace

Trial::Outcome Trial::run(CeedQFunction function, Arrays& inputs, bool is_inlined) {
  const Device& device = function->ceed->device;
  if (context_copy_.size_bytes() != context_.size())
    context_copy_ = device.allocate_bytes(context_.size());
  void* context = context_copy_.address();
  if (context != nullptr) std::memcpy(context, context_.data(), context_.size());

  Outcome outcome;
  for (CeedQFunctionField field : function->outputs)
    outcome.outputs.emplace_back(std::size_t{1} * field->size * points_);
  if (is_inlined) {
    HostContext host{context};
    std::vector<Argument> arguments{points_, device.wrap_bytes(&host, sizeof host)};
    for (Arrays* side : {&inputs, &outcome.outputs}) {
      for (std::vector<double>& array : *side)
        arguments.emplace_back(device.wrap(array.data(), array.size()));
    }
    batch_kernel(function).launch(arguments);
    outcome.status = host.status;
  } else {
    std::array<double*, CEED_FIELD_MAX> in{}, out{};
    for (std::size_t i = 0; i < inputs.size(); ++i) in[i] = inputs[i].data();
    for (std::size_t i = 0; i < outcome.outputs.size(); ++i) out[i] = outcome.outputs[i].data();
    outcome.status = function->function(context, points_, in.data(), out.data());
  }
  outcome.wrote_context =
      context != nullptr && std::memcmp(context, context_.data(), context_.size()) != 0;
  return outcome;
}

bool Trial::passes(CeedQFunction function) {
  std::string_view context;
  if (function->context) {
    Mirror& data = function->context->data;
    context = {static_cast<const char*>(data.on_host(Access::read)), data.bytes()};
  }
  const bool is_same_context = context == context_;
  if (!is_same_context) context_ = context;
  const Outcome truth = run(function, inputs_, false);
  if (truth.wrote_context || truth.status != 0) {
    function->ceed->debug(fmt::format(
        "'{}' writes to its context or fails, so its points must run in order", function->name));
    return false;
  }
  if (is_same_context && truth.outputs == accepted_) return true;

  const Outcome text = run(function, inputs_, true);
  Arrays off = inputs_;
  int count = 0;
  for (std::vector<double>& array : off) {
    for (double& value : array) value *= 1 + 1e-12 * std::sin(++count * 12.9898);
  }
  const Outcome shaken = text.outputs == truth.outputs ? truth : run(function, off, false);
  for (std::size_t i = 0; i < truth.outputs.size(); ++i) {
    if (text.status == 0 && !text.wrote_context &&
        agree(truth.outputs[i], shaken.outputs[i], text.outputs[i]))
      continue;
    fputs(
        fmt::format("Kiln: warning: the QFunction '{}' in {} gives another '{}' than the compiled "
                    "one, which Kiln now calls instead, more slowly. Has the file changed, or "
                    "does it depend on a global or a -D flag (see CeedAddJitDefine)?\n",
                    function->name, function->path, function->outputs[i]->name)
            .c_str(),
        stderr);
    return false;
  }
  accepted_ = truth.outputs;
  return true;
}

}  // namespace kiln::ceed
