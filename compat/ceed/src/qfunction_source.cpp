// A QFunction as one of Kiln's point functions: its file, and a call of it for a single point.
#include <filesystem>

#include "embedded/ceed.hpp"
#include "qfunction.hpp"

namespace kiln::ceed {
namespace {

/// `pattern` for each field, with its index as {0} and its size as {1}.
std::string each(const std::vector<CeedQFunctionField>& fields, const char* pattern) {
  std::string text;
  for (std::size_t i = 0; i < fields.size(); ++i)
    text += fmt::format(fmt::runtime(pattern), i, fields[i]->size);
  return text;
}

Source read_source(CeedQFunction function) {
  if (function->gallery_call) return {"gallery.h", embedded::gallery_h};
  std::error_code error;
  for (const std::string& root : function->ceed->jit.include_paths) {
    const auto path = std::filesystem::path(root) / function->path;
    if (std::filesystem::is_regular_file(path, error)) return Source::from_file(path);
  }
  if (std::filesystem::is_regular_file(function->path, error))
    return Source::from_file(function->path);
  throw Error(
      ErrorKind::io,
      fmt::format("cannot find '{}', the source of the QFunction '{}'; compile with absolute "
                  "paths, or name the folder with CeedAddJitSourceRoot",
                  function->path, function->name));
}

std::string adapter(CeedQFunction function) {
  const bool is_host = function->ceed->is_host();
  const std::string call =
      fmt::format("{}, 1, kiln_in, kiln_out)",
                  function->gallery_call
                      ? function->gallery_call()
                      : function->name + (is_host ? "(kiln_host->kiln_data" : "(kiln_context"));
  return fmt::format(
      R"(

#line 1 "the call of {0}"
typedef struct {{ void* kiln_data; int kiln_status; }} kiln_host_context;
inline void kiln_qfunction(void* kiln_context{1}{2}) {{
  const double* kiln_in[] = {{{3}0}};
  double* kiln_out[] = {{{4}0}};
  {5}
}}
)",
      function->gallery_call ? "a gallery function" : function->name,
      each(function->inputs, ", const double* kiln_in{0}"),
      each(function->outputs, ", double* kiln_out{0}"), each(function->inputs, "kiln_in{0}, "),
      each(function->outputs, "kiln_out{0}, "),
      is_host ? fmt::format("kiln_host_context* kiln_host = (kiln_host_context*)kiln_context;\n"
                            "  const int kiln_status = {};\n"
                            "  if (kiln_status != 0) kiln_host->kiln_status = kiln_status;",
                            call)
              : call + ";");
}

}  // namespace

PointFunction inlined_function(CeedQFunction function) {
  PointFunction result{read_source(function), "kiln_qfunction", function->ceed->jit, "void"};
  result.writes_context = true;
  result.source.text += adapter(function);
  BuildOptions& options = result.options;
  options.headers["ceed/types.h"] =
      fmt::format("#define CEED_RUNNING_JIT_PASS 1\n#line 1\n{}", embedded::types_h);
  for (const char* name : {"ceed.h", "ceed/ceed.h", "ceed/backend.h"}) options.headers[name] = "";
  options.forced_includes.emplace_back("ceed/types.h");
  return result;
}

PointFunction pointer_function(CeedQFunction function) {
  PointFunction result{{"", ""}, "kiln_qfunction", {}, "void"};
  result.writes_context = true;
  result.host = [kept = QFunctionRef(function)](void* context, std::int32_t points,
                                                const double* const* in, double* const* out) {
    kept->call(context, points, in, out);
  };
  return result;
}

const Kernel& batch_kernel(CeedQFunction function) {
  if (function->kernel) return function->kernel;
  PointFunction point = inlined_function(function);
  const auto& inputs = function->inputs;
  const auto& outputs = function->outputs;
  point.source.text += fmt::format(
      R"(@kernel void kiln_batch(const int kiln_n, char* kiln_context{}{}) {{
  for (long kiln_p = 0; kiln_p < kiln_n; ++kiln_p; @tile(128, @outer, @inner)) {{
{}{}    kiln_qfunction(kiln_context{}{});
{}  }}
}}
)",
      each(inputs, ", const double* kiln_x{0}"), each(outputs, ", double* kiln_y{0}"),
      each(inputs,
           "    double kiln_a{0}[{1} + !{1}];\n    for (long kiln_k = 0; kiln_k < {1}; ++kiln_k) "
           "kiln_a{0}[kiln_k] = kiln_x{0}[kiln_k * kiln_n + kiln_p];\n"),
      each(outputs, "    double kiln_b{0}[{1} + !{1}] = {{0}};\n"), each(inputs, ", kiln_a{0}"),
      each(outputs, ", kiln_b{0}"),
      each(outputs,
           "    for (long kiln_k = 0; kiln_k < {1}; ++kiln_k) "
           "kiln_y{0}[kiln_k * kiln_n + kiln_p] = kiln_b{0}[kiln_k];\n"));
  // On a CPU it only ever runs a few points, so it is built for a short wait.
  if (function->ceed->is_host()) point.options.flags.emplace_back("-O1");
  return function->kernel = function->ceed->device.build(point.source, "kiln_batch", point.options);
}

}  // namespace kiln::ceed
