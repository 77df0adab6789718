#pragma once
// The kernels that a host thread has built for each use of KILN_LAMBDA. It needs no lock.
#include <memory>
#include <string>
#include <vector>

#include "patterns/generator.hpp"
#include "patterns/workspace.hpp"

namespace kiln::patterns {

/// One kernel of a body, and the calls that it suits.
class Variant {
 public:
  Variant(const detail::Call& call, const Usage& usage, const Shape& shape, const Traits& traits,
          const std::shared_ptr<detail::DeviceState>& device);

  [[nodiscard]] bool suits(const detail::Call& call, const Shape& shape, const Traits& traits,
                           const detail::DeviceState* device) const;

  Program program;  ///< Without its text.
  Kernel kernel;

 private:
  struct ViewKey {
    std::size_t capture;
    int unit_dimension;
    Index scratch_capacity;  // 0 for device memory.
    std::string label;       // For the `check` device.
  };

  void build(const detail::Call& call, const Usage& usage, const Shape& shape,
             const Device& device);

  const detail::DeviceState* device_;  // The kernel keeps it alive.
  detail::Pattern pattern_;
  bool is_league_;
  Shape shape_;
  Traits traits_;
  std::vector<ViewKey> views_;
  std::vector<const detail::TypeInfo*> reducers_;
};

struct SiteCache {
  explicit SiteCache(const detail::Site& site) : usage(site) {}

  /// Builds the kernel if there is none for this call.
  const Variant& variant_for(const detail::Call& call, const Shape& shape, const Traits& traits,
                             const std::shared_ptr<detail::DeviceState>& device);

  Usage usage;
  std::vector<std::unique_ptr<Variant>> variants;  ///< From the last used.
};

struct ThreadCache {
  [[nodiscard]] static ThreadCache& own();
  [[nodiscard]] SiteCache& of(detail::Site& site);

  std::vector<std::unique_ptr<SiteCache>> sites;  ///< By id.
  Workspaces workspaces;
};

}  // namespace kiln::patterns
