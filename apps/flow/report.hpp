#pragma once
#include <string>
#include <vector>

#include "flow/layer.hpp"
#include "flow/march.hpp"

namespace kiln::flow {

struct Report {
  std::string device;
  int ranks = 1;
  std::size_t dofs = 0;
  Outcome outcome;
  std::vector<WallPoint> wall;
  double seconds = 0;
};

void print_json(const Plate& plate, const Marching& marching, const Report& report);
void print_text(const Plate& plate, const Marching& marching, const Report& report);

}  // namespace kiln::flow
