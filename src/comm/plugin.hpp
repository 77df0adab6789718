#pragma once
// Plug-ins hold the calls to libraries whose ABI differs from site to site. Each is a file
// libkiln_<name>.so that exports `extern "C" const Table* kiln_<name>_plugin()`, where the table
// starts with an int that equals `Table::current_version`. A plug-in uses none of Kiln's compiled
// code, so it can be built again alone.
#include <string_view>

namespace kiln::comm {

/// Looks at `KILN_<NAME>_PLUGIN`, then beside Kiln's library or program. Throws
/// `ErrorKind::unavailable` with the reason. Loading a plug-in again is cheap.
[[nodiscard]] const void* load_plugin(std::string_view name, int version);

template <class Table>
[[nodiscard]] const Table& plugin(std::string_view name) {
  return *static_cast<const Table*>(load_plugin(name, Table::current_version));
}

}  // namespace kiln::comm
