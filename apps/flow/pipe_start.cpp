#include <numbers>
#include <random>

#include "flow/pipe.hpp"

namespace kiln::flow {
namespace {

using namespace fe;
using std::numbers::pi;

/// A blunt profile, with a wavy layer of streaks at the wall and noise from node to node.
Expr wave(const Pipe& pipe, const Expr& x, const Expr& r) {
  const Expr phase = 9 * atan2(x[1], x[0]) + 0.7 * pi * sin(8 * pi * x[2] / pipe.length);
  const Expr streaks = conditional(r > 0.93, call("clamp", {5 * sin(phase), -0.2, 0.2}), 0);
  const Expr noise = sin(dot(as_vector({12989.8, 78233.1, 37719.3}), x));
  return as_vector({0.05 * noise * noise, 0.1 * noise * noise * noise,
                    1.2 * (1 - pow(r, 6)) + streaks + 0.01 * noise});
}

/// The vector potential of eddies, in units of the friction velocity. Their heights double from 25
/// wall units on. Each is a roll along the pipe with the streak that it would have made, so they
/// carry about the stress of turbulence from the start.
Expr eddies(const Pipe& pipe, const Expr& x, const Expr& r, double friction_reynolds) {
  constexpr int modes = 12;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs are to repeat.
  const auto draw = [&](double least, double most) {
    return std::lerp(least, most, 0x1p-32 * static_cast<double>(random()));
  };
  const auto hump = [&](double height) { return (1 - r) / height * exp(1 - (1 - r) / height); };
  const Expr angle = atan2(x[1], x[0]);
  Expr along = 0, outward = 0;
  for (int level = 0; std::ldexp(25, level) < 0.75 * friction_reynolds && level < 10; ++level) {
    const double height = std::ldexp(25, level) / friction_reynolds;
    Expr rolls = 0, streaks = 0;
    for (int mode = 0; mode < modes; ++mode) {
      const double width = height * draw(2.7, 6);
      const double around = std::max(2.0, std::round(2 * pi * (1 - height) / width));
      const double waves = std::ceil(pipe.length / (Pipe::radius * width * draw(1.5, 8)));
      const Expr phase = around * angle +
                         (mode % 2 == 0 ? 2 : -2) * pi * waves / pipe.length * x[2] +
                         draw(0, 2 * pi);
      rolls = rolls + sin(phase) / around;
      streaks = streaks + sin(phase + (mode % 4 < 2 ? 1 : -1)) / around;
    }
    along = along + 0.7 * (1 - height) * pow(hump(height), 2) * rolls;
    outward = outward - 1.4 * (1 - height) * hump(height / 2) * streaks;
  }
  const Expr size = std::sqrt(2.0 / modes) * Pipe::radius * r * r * (2 - r);
  return size * as_vector({outward * cos(angle), outward * sin(angle), along});
}

Expr turbulent(const Pipe& pipe, const Expr& x, const Expr& r) {
  // Blasius's law of friction.
  const double friction = std::sqrt(0.316 / 8 * std::pow(pipe.reynolds, -0.25));
  const double friction_reynolds = friction * Pipe::radius * pipe.reynolds;
  constexpr int strips = 10000;
  double mean = 0;
  for (int i = 0; i < strips; ++i) {
    const double middle = (i + 0.5) / strips;
    mean += 2 * middle * reichardt(middle, friction_reynolds) / strips;
  }
  return as_vector({0, 0, reichardt(min(r, 1), friction_reynolds) / mean}) +
         conditional(r > 1e-6, friction * curl(eddies(pipe, x, r, friction_reynolds)), zero({3}));
}

}  // namespace

Expr pipe_start(const Pipe& pipe, const std::string& name, const Expr& x) {
  const Expr r = hypot(x[0], x[1]) / Pipe::radius;
  if (name == "laminar") return as_vector({0, 0, 2 * (1 - r * r)});
  return name == "wave" ? wave(pipe, x, r) : turbulent(pipe, x, r);
}

}  // namespace kiln::flow
