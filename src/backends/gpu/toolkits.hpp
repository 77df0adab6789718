#pragma once
// Where the vendors' libraries are. A `stem` is such as "libnvrtc.so", and any version will do.
// Each function gives a path, or an empty string, and loads nothing.
#include <string>
#include <string_view>

namespace kiln::backend::gpu {

/// The copy that this process has loaded.
[[nodiscard]] std::string loaded_library(std::string_view stem);

/// In an installed toolkit, else the copy that is loaded, else in a Python environment.
[[nodiscard]] std::string find_cuda_library(std::string_view stem);

/// Beside the HIP runtime that is loaded, since two runtimes know nothing of each other's memory
/// and streams; else in an installed ROCm, else in a Python environment.
[[nodiscard]] std::string find_rocm_library(std::string_view stem);

}  // namespace kiln::backend::gpu
