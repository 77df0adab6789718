#pragma once
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln::la {

/// The roles of entries.okl.
enum Role : unsigned char { fixed_entry, owned_entry, ghost_entry };

/// The role of each entry of the vectors of `a`. Collective.
[[nodiscard]] std::vector<unsigned char> roles_of(const LinearOperator& a,
                                                  std::span<const std::int32_t> fixed);
[[nodiscard]] std::vector<unsigned char> roles_of(const GatherScatter& joined, std::size_t size,
                                                  std::span<const std::int32_t> fixed);

/// How the entries of a vector divide among the components of its nodes.
struct Components {
  int count = 1;
  bool are_interleaved = true;
};

/// One component, unless `a` was made from an operator on a space with more. Collective.
[[nodiscard]] Components components_of(const LinearOperator& a);

[[nodiscard]] Comm comm_of(const LinearOperator& a);

/// The `groups` of a pass over `size` entries. The order of a sum follows from it, so on a CPU it
/// does not depend on the threads.
[[nodiscard]] int group_count(const Device& device, std::int64_t size);

/// The kernels of a file that builds on entries.okl.
class EntryKernels {
 public:
  EntryKernels(Device device, Precision precision, std::string_view name, std::string_view text,
               Defines defines = {});

  [[nodiscard]] Kernel operator[](std::string_view kernel) const {
    return device_.build(source_, kernel, options_);
  }

 private:
  Device device_;
  Source source_;
  BuildOptions options_;
};

}  // namespace kiln::la
