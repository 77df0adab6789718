#pragma once
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "common/command.hpp"

namespace kiln::test {

/// A command line: the words of `text`, and then `more`, which may hold spaces.
[[nodiscard]] std::vector<std::string> line(const std::string& text,
                                            const std::vector<std::string>& more = {});

/// The numbers at the top of the JSON object that a successful run has printed, and its arrays.
[[nodiscard]] std::map<std::string, std::vector<double>> report_of(const Outcome& outcome);

/// Whether a run has failed with `status`, and said `message`.
[[nodiscard]] testing::AssertionResult says(const Outcome& outcome, const std::string& message,
                                            int status = 2);

/// The bytes of an array in a .vti file.
[[nodiscard]] std::string image_bytes(const std::string& path, const std::string& name);

template <class Real>
[[nodiscard]] std::vector<double> image_values(const std::string& path, const std::string& name) {
  const std::string bytes = image_bytes(path, name);
  std::vector<Real> values(bytes.size() / sizeof(Real));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  return {values.begin(), values.end()};
}

/// The largest difference, over the largest expected value. It is NaN if any value is.
[[nodiscard]] double distance(const std::vector<double>& found,
                              const std::vector<double>& expected);

}  // namespace kiln::test
