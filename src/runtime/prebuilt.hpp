#pragma once
// The kernels that are built with Kiln, by backends/prebuild, and linked into it.
#include <optional>

#include "runtime/program.hpp"
#include "runtime/source.hpp"

namespace kiln::detail {

/// What is linked in: a sealed count, and as many pairs of a name and a sealed program.
[[nodiscard]] std::string_view prebuilt_pack();

/// Its name there. Sources with the same tokens are the same, whatever their macros and files.
[[nodiscard]] std::string prebuilt_name(const ExpandedSource& source, std::string_view target);

/// Nothing if Kiln has no such program, or if the options ask for another translation or compiler.
[[nodiscard]] std::optional<Compiled> find_prebuilt(const ExpandedSource& source,
                                                    const BuildOptions& options,
                                                    const backend::Compiler& compiler);

}  // namespace kiln::detail
