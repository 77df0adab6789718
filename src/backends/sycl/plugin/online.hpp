#pragma once
#include <sycl/sycl.hpp>

#include "backends/sycl/plugin.hpp"

namespace kiln::backend::sycl_plugin {

/// Runs `work`, and turns SYCL's exceptions into Kiln's.
template <class Work>
auto guarded(const char* action, Work work) {
  try {
    return work();
  } catch (const sycl::exception& error) {
    if (error.code() == sycl::errc::build) {
      throw Error(ErrorKind::compilation, std::string(error.what()).substr(0, 20'000));
    }
    throw Error(error.code() == sycl::errc::memory_allocation ? ErrorKind::out_of_memory
                                                              : ErrorKind::device,
                std::string("the sycl device failed to ") + action + ": " + error.what());
  }
}

/// Null if this release of DPC++ lacks the extension.
[[nodiscard]] std::shared_ptr<const OnlineBuilder> make_online_builder(sycl::device device,
                                                                       sycl::context context);

}  // namespace kiln::backend::sycl_plugin
