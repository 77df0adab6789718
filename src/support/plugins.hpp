#pragma once
#include <string>
#include <string_view>

namespace kiln {

/// The path of one of Kiln's own plug-ins, such as "libkiln_sycl.so", in the tree that holds this
/// code. Empty if it was not built.
[[nodiscard]] std::string find_plugin(std::string_view file);

}  // namespace kiln
