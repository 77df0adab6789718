#include "engine/diagnosis.hpp"

#include <algorithm>

#include "engine/evaluation.hpp"
#include "engine/generator/point.hpp"
#include "okl/check_accesses.hpp"
#include "runtime/source.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

bool source_has_name(const PointFunction& function) {
  const detail::ExpandedSource expanded = detail::expand(function.source, function.options);
  return std::ranges::any_of(expanded.tokens.tokens,
                             [&](const okl::Token& token) { return token.is(function.name); });
}

/// Empty unless the compiler's `message` is about a misfit.
std::string misfit_in(const Definition& all, const Source& generated, std::string_view message) {
  const PointFunction& function = all.function;
  const auto mentions = [&](std::string_view text) { return message.find(text) != message.npos; };
  if (!mentions(generated.name + ":")) return {};
  if (mentions("kiln_context_has_the_same_size")) {
    return fmt::format("the context of '{}' has {} bytes, so {} must have a type '{}' of that size",
                       function.name, function.context.size(), function.source.name,
                       function.context_type);
  }
  if (mentions(fmt::format("'{}' takes", function.name))) {
    return fmt::format(
        "'{}' in {} must take a pointer for {}each of {} input(s), then each of {} "
        "output(s)",
        function.name, function.source.name,
        function.context_type.empty() ? "" : "the context, then ", all.in.fields.size(),
        all.out.fields.size());
  }
  if (source_has_name(function)) return {};
  return fmt::format("{} has no function '{}'", function.source.name, function.name);
}

}  // namespace

bool check_point_function(const Definition& all) {
  if (all.function.name.starts_with("kiln_")) return true;
  if (all.function.host) return false;
  std::vector<okl::Operand> operands;
  if (!all.function.context_type.empty()) operands.push_back({"the context"});
  for (const FieldList* side : {&all.in, &all.out}) {
    for (std::size_t i = 0; i < side->fields.size(); ++i) {
      const Field& field = side->fields[i];
      operands.push_back(
          {fmt::format("{} (the {})", all.name_of(*side, i), name_of(field.evaluation)),
           field.size(), side == &all.out, field.is_active()});
    }
  }
  Code code;
  code.line("typedef {} real;", to_string(type_of(all.precision)));
  const Generated call = with_point_function(std::move(code), all);
  return okl::check_accesses(detail::expand(call.source, call.options).tokens, "kiln_point",
                             operands);
}

Kernel build_operator_kernel(const Device& device, const Definition& all,
                             const Generated& generated) {
  try {
    return device.build(generated.source, "kiln_operator", generated.options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::compilation) throw;
    const std::string misfit = misfit_in(all, generated.source, error.what());
    if (misfit.empty()) throw;
    fail(error.kind(), "{}\n{}", misfit, error.what());
  }
}

}  // namespace kiln::engine
