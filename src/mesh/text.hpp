#pragma once
#include <algorithm>
#include <cctype>
#include <string_view>

namespace kiln::meshing {

inline bool equal_but_for_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  });
}

}  // namespace kiln::meshing
