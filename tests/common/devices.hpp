#pragma once
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "kiln/device.hpp"

namespace kiln::test {

/// The back ends that suites run on: the comma-separated `KILN_TEST_BACKENDS`, else all but the
/// three that compile slowly, which scripts/test-backends runs.
std::vector<std::string> backends_under_test();

/// Whether the comma-separated `KILN_EXPECT_BACKENDS` lists `name`, a back end or a compile-only
/// target such as "cuda:sm_90". Its absence is then a failure rather than a skip.
bool is_expected(const std::string& name);

/// Runs each test on every back end, and skips visibly where there is no device:
///
///   class Reduce : public kiln::test::DeviceTest {};
///   KILN_ON_EVERY_BACKEND(Reduce);
///   TEST_P(Reduce, Sums) { auto x = device().upload(values); ... }
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  [[nodiscard]] const Device& device() const { return *device_; }

 private:
  std::optional<Device> device_;
};

std::string backend_test_name(const testing::TestParamInfo<std::string>& instance);

}  // namespace kiln::test

#define KILN_ON_EVERY_BACKEND(Suite)                                                              \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite, testing::ValuesIn(kiln::test::backends_under_test()), \
                           kiln::test::backend_test_name)
