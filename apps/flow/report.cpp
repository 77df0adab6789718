#include "flow/report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/command.hpp"

namespace kiln::flow {

void print_json(const Plate& plate, const Marching& marching, const Report& report) {
  const Outcome& outcome = report.outcome;
  std::vector<JsonObject> wall;
  wall.reserve(report.wall.size());
  for (const auto& [x, reynolds_x, skin_friction] : report.wall) {
    wall.push_back({{"x", x}, {"reynolds_x", reynolds_x}, {"skin_friction", skin_friction}});
  }
  using Member = JsonObject::Member;
  cli::print_json({{"device", report.device},
                   {"ranks", report.ranks},
                   {"mach", plate.mach},
                   {"reynolds", plate.reynolds},
                   {"mesh", plate.mesh()},
                   {"order", plate.order},
                   {"dofs", report.dofs},
                   {"scheme", marching.scheme},
                   {"converged", outcome.status == NewtonStatus::converged},
                   {"steps", outcome.steps},
                   {"linear_iterations", outcome.linear_iterations},
                   marching.scheme == "steady"
                       ? Member{"relative_residual", outcome.relative_residual}
                       : Member{"time", outcome.time},
                   {"drag_coefficient", outcome.drag},
                   {"friction_error", friction_error(report.wall)},
                   {"seconds", report.seconds},
                   {"wall", wall}});
}

void print_text(const Plate& plate, const Marching& marching, const Report& report) {
  const Outcome& outcome = report.outcome;
  fmt::print("device    {}{}\n", report.device,
             report.ranks > 1 ? fmt::format(", on {} ranks", report.ranks) : "");
  fmt::print("flow      Mach {:g}, Reynolds {:g}\n", plate.mach, plate.reynolds);
  fmt::print("mesh      {} elements of order {}, {} unknowns\n", plate.mesh(), plate.order,
             report.dofs);
  fmt::print("solver    {} steps, {} GMRES iterations, {}\n", outcome.steps,
             outcome.linear_iterations,
             marching.scheme == "steady"
                 ? fmt::format("relative residual {:.2e}", outcome.relative_residual)
                 : fmt::format("time {:g}", outcome.time));
  fmt::print("drag      {:.5g}; Blasius gives {:.5g}\n", outcome.drag,
             1.328 / std::sqrt(plate.reynolds));
  fmt::print("friction  within {:.2f}% of Blasius's over the middle half\n",
             100 * friction_error(report.wall));
  fmt::print("time      {:.2f} s\n\n{:>8}{:>12}{:>15}{:>12}\n", report.seconds, "x", "Re_x",
             "skin friction", "Blasius");
  double next = 0.1;
  for (const WallPoint& point : report.wall) {
    if (point.x < next) continue;
    next = std::floor(10 * point.x + 1) / 10;
    fmt::print("{:8.3f}{:12.4g}{:15.4e}{:12.4e}\n", point.x, point.reynolds_x, point.skin_friction,
               point.expected());
  }
}

}  // namespace kiln::flow
