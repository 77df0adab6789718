#pragma once
#include <string_view>

#include "mirror.hpp"

struct CeedVector_private final : CeedObject_private {
  CeedVector_private(Ceed owner, CeedSize length)
      : CeedObject_private(owner), array(owner, length * sizeof(double), {"CeedVector", "array"}) {}
  std::string describe() override { return listing(0, length(), 1, "%12.8f"); }
  void check_unlocked() const override { array.check_unlocked("destroy"); }

  [[nodiscard]] CeedSize length() const noexcept { return array.bytes() / sizeof(double); }
  [[nodiscard]] double* on_host(kiln::ceed::Access access) {
    return static_cast<double*>(array.on_host(access));
  }
  void fill(double value);
  [[nodiscard]] std::string listing(CeedSize start, CeedSize stop, CeedSize step,
                                    const char* format);

  kiln::ceed::Mirror array;
};

namespace kiln::ceed {

using VectorRef = Ref<CeedVector_private>;

[[nodiscard]] VectorRef make_vector(Ceed ceed, CeedSize length);

/// The first `count` entries, for kernels of `user`; a longer vector's others keep their values.
/// Throws, naming the vector as `role`, if it is missing, too short or on another device.
[[nodiscard]] Buffer<double> entries(Ceed user, CeedVector vector, CeedSize count, Access access,
                                     std::string_view role);

/// The same for a result that replaces the whole vector: any entries past `count` become zero.
[[nodiscard]] Buffer<double> result_entries(Ceed user, CeedVector vector, std::size_t count,
                                            std::string_view role);

/// Replaces each entry that is not close to zero by its reciprocal.
void invert_entries(CeedVector vector);

}  // namespace kiln::ceed
