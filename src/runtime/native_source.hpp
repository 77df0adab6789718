#pragma once
#include "runtime/source.hpp"

namespace kiln::detail {

/// Puts the defines and forced includes before a native source, and pastes in the headers held in
/// memory. Its compiler reads the headers on disk, so the fingerprint covers every file that an
/// `#include` line could reach through the source's folder, the include paths and `-I` flags.
[[nodiscard]] ExpandedSource expand_native(const Source& source, const BuildOptions& options);

}  // namespace kiln::detail
