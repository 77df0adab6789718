#include "common/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace kiln::test {
namespace {

std::vector<std::string> listed_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

}  // namespace

std::vector<std::string> backends_under_test() {
  std::vector<std::string> chosen = listed_in("KILN_TEST_BACKENDS");
  if (!chosen.empty()) return chosen;
  std::vector<std::string> names = backend_names();
  std::erase_if(names, [](const std::string& name) {
    return name == "sycl" || name == "opencl" || name == "omp-target" || name == "check";
  });
  return names;
}

bool is_expected(const std::string& name) {
  const std::vector<std::string> expected = listed_in("KILN_EXPECT_BACKENDS");
  return std::ranges::find(expected, name) != expected.end();
}

void DeviceTest::SetUp() {
  try {
    device_.emplace(GetParam());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected(GetParam())) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::string backend_test_name(const testing::TestParamInfo<std::string>& instance) {
  std::string name = instance.param;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

}  // namespace kiln::test
