#pragma once
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "kiln/device.hpp"

namespace kiln {

/// Where compiled kernels are kept: the folder last given to `set_cache_folder`, else
/// `KILN_CACHE_DIR`, else `kiln` in the XDG cache folder. Empty if there is no home folder.
[[nodiscard]] std::string cache_folder();

/// Moves later builds of this process to another cache. An empty path restores the default.
void set_cache_folder(std::string path);

struct CacheContents {
  std::size_t binaries = 0;
  std::size_t bytes = 0;
};

[[nodiscard]] CacheContents cache_contents();

/// Removes the cache's binaries and nothing else, and returns what it removed.
CacheContents clear_cache();

/// What the cache holds for a build, which is compiled first if need be. It can be sent elsewhere.
[[nodiscard]] std::string cache_entry(const Device& device, const Source& source,
                                      const BuildOptions& options = {});

/// Stores what `cache_entry` gave, so that the same build needs no compiler here. Returns false,
/// having done nothing, if the bytes are damaged or of a later release.
bool add_cache_entry(std::string_view bytes);

/// Starts a build on another core. `Device::build` then waits for it, and reports any error.
/// Dropping the result cancels the build, or waits for it if it has begun. Ranks that share out
/// their compiling start nothing.
[[nodiscard]] std::shared_ptr<void> start_build(const Device& device, Source source,
                                                BuildOptions options = {});

/// How many times this process has run a back end's compiler.
[[nodiscard]] std::size_t compilation_count() noexcept;

}  // namespace kiln
