#pragma once
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "kiln/fem/assemble.hpp"

namespace kiln::test {

// These hide the engine's names, and that of this namespace.
using fe::Constant;
using fe::discontinuous;
using fe::dS;
using fe::ds;
using fe::dx;
using fe::Expr;
using fe::Form;
using fe::Function;
using fe::FunctionSpace;
using fe::lagrange;
using fe::Matrix;
using fe::Side;
using fe::spatial_coordinate;
using fe::Storage;

/// Small forms build no kernel there, so that many of them are quick.
inline FunctionSpace on_cpu(const Mesh& mesh, const std::vector<fe::ElementKind>& fields) {
  return {mesh, fields, {.device = Device("cpu")}};
}

/// The coordinates, and through a function the CPU as the device of any form that has `one`.
struct OnCpu {
  explicit OnCpu(Mesh of) : mesh(std::move(of)) { one.interpolate(1); }

  Mesh mesh;
  Expr x = spatial_coordinate(mesh);
  Expr n = fe::facet_normal(mesh);
  Function one{on_cpu(mesh, {discontinuous(0)})};
};

inline double number(const Form& form, const fe::AssembleOptions& options = {}) {
  return assemble(form, options);
}

inline std::vector<double> entries(const Form& form, const fe::AssembleOptions& options = {}) {
  return assemble(form, options).operator Buffer<double>().download();
}

inline std::vector<double> product(const Matrix& a, const Function& x) {
  const auto y = a.test_space().device().allocate<double>(a.test_space().vector_size());
  a.apply(x.values(), y);
  return y.download();
}

inline double dot_of(const std::vector<double>& a, const Function& b) {
  return std::inner_product(a.begin(), a.end(), b.values().download().begin(), 0.0);
}

/// The greatest difference, over the greatest entry of `expected`.
inline double distance(std::vector<double> actual, const std::vector<double>& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  for (std::size_t i = 0; i < actual.size(); ++i) actual[i] -= expected[i];
  return largest(actual) / std::max(largest(expected), 1e-300);
}

inline bool has_vector_families(Cells cells) {
  return cells != Cells::lines && (cells <= Cells::hexahedra || cells == Cells::mixed_flat);
}

/// The settings under which an operator is one kernel on any device, however small it is.
inline fe::AssembleOptions fused(const Device& device, Storage storage = Storage::automatic) {
  return {storage,
          {.tuning = {.schedule = device.info().is_gpu ? Schedule::automatic : Schedule::lanes}}};
}

inline Form neo_hookean_energy(const Expr& u, const Expr& mu, const Expr& lambda) {
  const int n = u.shape()[0];
  const Expr f = fe::identity(n) + grad(u), volume = ln(det(f));
  return (mu / 2 * (tr(transpose(f) * f) - n) - mu * volume + lambda / 2 * pow(volume, 2)) * dx;
}

inline Form interior_penalty(const Expr& u, const Expr& v, const Mesh& mesh, double penalty) {
  const Expr n = fe::facet_normal(mesh), h = fe::cell_diameter(mesh);
  return inner(grad(u), grad(v)) * dx +
         (penalty / avg(h) * inner(jump(u), jump(v)) -
          inner(dot(avg(grad(u)), n(Side::plus)), jump(v)) -
          inner(jump(u), dot(avg(grad(v)), n(Side::plus)))) *
             dS +
         (penalty / h * inner(u, v) - inner(dot(grad(u), n), v) - inner(u, dot(grad(v), n))) * ds;
}

}  // namespace kiln::test
