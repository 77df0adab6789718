#pragma once
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/patterns.hpp"

namespace kiln::test {

class PatternTest : public DeviceTest {
 protected:
  void SetUp() override;
  /// After a test on `check:0`, compiles for CUDA the kernels that it made.
  void TearDown() override;

  /// The `check` device is too slow for large cases.
  [[nodiscard]] bool is_slow() const { return device().backend() == "check"; }

  /// Whether a CPU is running a GPU's schedules, which it does slowly.
  [[nodiscard]] static bool is_posing() { return std::getenv("KILN_PATTERN_SCHEDULE") != nullptr; }

  template <class T>
  [[nodiscard]] View<T> view_of(const std::vector<T>& values) const {
    return View<T>::wrap(device().upload(values), "values", {std::ssize(values)});
  }

 private:
  std::optional<ScratchFolder> kernels_;
  std::optional<ScopedVariable> dumping_;
};

template <class T, int Rank>
auto on_host(const View<T, Rank>& view) {
  const auto mirror = create_mirror(view);
  deep_copy(mirror, view);
  return mirror;
}

/// The entries, by rows.
template <class T, int Rank>
auto values_of(const View<T, Rank>& view) {
  std::vector<std::remove_const_t<T>> values(view.size());
  typename View<T, Rank>::Extents extents{};
  for (int d = 0; d < Rank; ++d) extents[d] = view.extent(d);
  deep_copy(View<std::remove_const_t<T>, Rank>::wrap(host_device(), "host", values.data(), extents),
            view);
  return values;
}

}  // namespace kiln::test
