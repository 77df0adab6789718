#pragma once
#include "backends/sycl/plugin.hpp"

namespace kiln::backend::sycl_plugin {

[[nodiscard]] std::unique_ptr<Compiler> make_icpx(std::string_view dpcpp_root);
[[nodiscard]] std::unique_ptr<Module> load_shared_object(const std::string& code);

/// Builds OKL online if the device can, and all else with `icpx`.
[[nodiscard]] std::unique_ptr<Compiler> prefer_online(std::shared_ptr<const OnlineBuilder> online,
                                                      std::unique_ptr<Compiler> icpx);

/// Loads what either has built.
[[nodiscard]] std::unique_ptr<Module> load_code(const std::string& code,
                                                const OnlineBuilder* online);

}  // namespace kiln::backend::sycl_plugin
