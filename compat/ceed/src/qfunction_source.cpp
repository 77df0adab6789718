// A QFunction as one of Kiln's point functions: its file, and a call of it for a single point.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "embedded/ceed.hpp"
#include "kiln/runtime/self_contained.hpp"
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

std::string find_source(CeedQFunction function) {
  std::error_code error;
  for (const std::string& root : function->ceed->jit.include_paths) {
    const auto path = std::filesystem::path(root) / function->path;
    if (std::filesystem::is_regular_file(path, error)) return path;
  }
  if (std::filesystem::is_regular_file(function->path, error)) return function->path;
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

/// Gives a QFunction's file libCEED's types, with `CEED_RUNNING_JIT_PASS` left defined or not.
BuildOptions with_types(BuildOptions options, bool is_jit_pass) {
  options.headers["ceed/types.h"] =
      fmt::format("#define CEED_RUNNING_JIT_PASS 1\n#line 1\n{}\n{}", embedded::types_h,
                  is_jit_pass ? "" : "#undef CEED_RUNNING_JIT_PASS\n");
  for (const char* name : {"ceed.h", "ceed/ceed.h", "ceed/backend.h"}) options.headers[name] = "";
  options.forced_includes.emplace_back("ceed/types.h");
  return options;
}

[[noreturn]] void refuse(const std::string& reason) { throw Error(ErrorKind::compilation, reason); }

/// The program or shared library that holds the code at `address`.
std::string binary_of(const void* address) {
  Dl_info info{};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) {
    refuse("its compiled function was not built from that C file");
  }
  const std::string name = static_cast<const link_map*>(map)->l_name;
  return name.empty() ? "/proc/self/exe" : name;
}

/// The text as the caller's compiler saw it, if that can be known. It is kept, so that kernels
/// which are built later do not read the files again.
const std::string& checked_text(CeedQFunction function) {
  if (!function->checked_text.empty()) return function->checked_text;
  const std::string binary = binary_of(function->address);
  const Source call(fmt::format("<the call of {}>", function->name),
                    fmt::format(R"(#include "{}"
inline void kiln_call(void* kiln_context, const double* const* kiln_in,
                      double* const* kiln_out) {{
  {}(kiln_context, 1, kiln_in, kiln_out);
}})",
                                find_source(function), function->name));
  SelfContained found =
      self_contained(call, with_types({.include_paths = function->ceed->jit.include_paths}, false),
                     "kiln_call", {"CEED_RUNNING_JIT_PASS"});
  std::error_code error;
  const auto built = std::filesystem::last_write_time(binary, error);
  for (const std::string& file : found.files) {
    if (error || std::filesystem::last_write_time(file, error) > built || error) {
      refuse(fmt::format("{} may have changed since {} was built", file, binary));
    }
  }
  return function->checked_text = std::move(found.text);
}

}  // namespace

PointFunction inlined_function(CeedQFunction function) {
  PointFunction result{{"gallery.h", embedded::gallery_h},
                       "kiln_qfunction",
                       with_types(function->ceed->jit, true),
                       "void"};
  if (!function->gallery_call && function->ceed->is_host() && function->function) {
    result.source = {function->path, checked_text(function)};
    result.options = {};
  } else if (!function->gallery_call) {
    result.source = Source::from_file(find_source(function));
  }
  result.writes_context = true;
  result.source.text += adapter(function);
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
  return function->kernel = function->ceed->device.build(point.source, "kiln_batch", point.options);
}

}  // namespace kiln::ceed
