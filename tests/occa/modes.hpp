#pragma once
#include <occa.hpp>

#include "common/devices.hpp"

namespace kiln::test {

/// Runs each test on every back end, as an OCCA device.
class ModeTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFailure()) target.setup({{"mode", GetParam()}, {"device_id", 0}});
  }

  occa::device target;
};

/// The message of the `occa::exception` that `action` throws.
inline std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const occa::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

inline testing::AssertionResult mentions(const std::string& text,
                                         std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (text.find(word) == std::string::npos)
      return testing::AssertionFailure() << "no '" << word << "' in: " << text;
  }
  return testing::AssertionSuccess();
}

template <class T>
std::vector<T> download(const occa::memory& data) {
  std::vector<T> values(data.byte_size() / sizeof(T));
  data.copyTo(values.data(), occa::json());
  return values;
}

}  // namespace kiln::test
