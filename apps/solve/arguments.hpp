#pragma once
#include <string>
#include <vector>

#include "kiln/model/conduction.hpp"

namespace kiln::solve {

/// The options of `kiln solve`, as they were typed.
struct Arguments {
  std::string mesh;
  std::vector<std::string> diffusivity, reaction, source;
  std::vector<std::string> dirichlet, neumann, robin;
  std::vector<std::string> probes;
  std::string exact;
  fe::Conduction problem;  ///< With the options that need no reading.
  std::string device;
  std::string output;
  bool json = false;

  [[nodiscard]] fe::Conduction read() const;
};

}  // namespace kiln::solve
