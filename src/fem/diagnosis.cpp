#include "fem/diagnosis.hpp"

#include <algorithm>

#include "runtime/source.hpp"
#include "support/fail.hpp"

namespace kiln::fem {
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

Kernel build_operator_kernel(const Definition& all, const Generated& generated) {
  try {
    return all.device.build(generated.source, "kiln_operator", generated.options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::compilation) throw;
    const std::string misfit = misfit_in(all, generated.source, error.what());
    if (misfit.empty()) throw;
    fail(error.kind(), "{}\n{}", misfit, error.what());
  }
}

}  // namespace kiln::fem
