#include "patterns/validate.hpp"

#include "embedded/patterns.hpp"
#include "okl/parser/parser.hpp"
#include "okl/tree/walk.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

void check_calls(const okl::Program& program) {
  for (const okl::Function* function : program.functions) {
    okl::for_each_expression(function->body, [&](const okl::Expr& expr) {
      if (expr.is(okl::ExprKind::external_call) || expr.is(okl::ExprKind::external)) {
        program.fail(expr.place, "a kernel does not have '{}'", expr.text);
      }
    });
  }
}

void check_layout(const okl::Program& program, const HostStruct& host) {
  for (const okl::Record* record : program.records) {
    if (record->name == host.name &&
        (record->size != host.type->size || record->alignment != host.type->alignment)) {
      program.fail(record->place,
                   "on the host '{}' has {} bytes aligned to {}, but in a kernel it has {} aligned "
                   "to {}; is it packed, or is this another struct of that name?",
                   host.name, host.type->size, host.type->alignment, record->size,
                   record->alignment);
    }
  }
}

}  // namespace

std::string prelude(bool has_wide_offsets, bool takes_simd, bool uses_atomics) {
  return fmt::format("typedef {} kiln_offset;\n#define KILN_SIMD {}\n#define KILN_ATOMICS {}\n{}",
                     has_wide_offsets ? "long" : "int", takes_simd ? "@simd" : "",
                     int{uses_atomics}, embedded::prelude_okl);
}

bool is_valid(const std::string& declarations) {
  try {
    okl::Program program;
    const bool uses_atomics = declarations.find("kiln_do_atomic") != std::string::npos;
    okl::parse(
        okl::preprocess({"kiln/patterns", prelude(true, false, uses_atomics) + declarations}, {}),
        program);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void validate(const std::string& code, const Context& context) {
  okl::Program program;
  try {
    okl::parse(okl::preprocess({"kiln/patterns", code}, {}), program);
    check_calls(program);
  } catch (const Error& error) {
    fail(error.kind(),
         "{}\n{}:{}: note: this body can use only what it captures, the types and constants that "
         "KILN_TEMPLATE_LAMBDA lists, what KILN_DECLARE declares, and the C++ of docs/patterns.md",
         error.what(), context.origin().file, context.origin().line);
  }
  for (const HostStruct& host : context.host_structs()) check_layout(program, host);
}

}  // namespace kiln::patterns
