#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common/command.hpp"

namespace kiln::test {

using Words = std::vector<std::string>;

inline const std::string bend = "examples/meshes/bend.msh";
inline const std::string block = "examples/meshes/block.msh";
inline const std::string plate = "examples/meshes/plate.msh";

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline nlohmann::json solve(const Words& words) {
  const Outcome outcome = run_kiln(Words{"solve", "--json"} + words);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

inline double error_of(const Words& words) {
  return solve(words + Words{"--rtol", "1e-13"})["l2_error"];
}

inline testing::AssertionResult refused(const Words& words, const Words& message, int status = 2) {
  const Outcome outcome = run_kiln(Words{"solve"} + words);
  for (const std::string& part : message) {
    if (outcome.status != status || !outcome.out.empty() ||
        outcome.err.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "status " << outcome.status << ", looking for \""
                                         << part << "\" in: " << outcome.err << outcome.out;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace kiln::test
