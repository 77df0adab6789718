#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "kiln/cg.hpp"
#include "kiln/fem/assemble.hpp"
#include "model/boundary.hpp"
#include "model/floating.hpp"
#include "model/materials.hpp"
#include "model/passes.hpp"
#include "solvers/tasks.hpp"

namespace kiln::model {

/// Marks the start of a phase of the work.
using StartPhase = std::function<void(std::string_view)>;

/// A problem whose data have been checked and laid on its mesh.
struct Model {
  /// Throws, with the cause and the place, if it is ill-posed. Collective.
  Model(const fe::Conduction& problem, const Mesh& own_mesh, const Device& device);

  Mesh mesh;
  solvers::Tasks tasks{mesh.comm()};
  std::shared_future<std::vector<std::int32_t>> parts;  ///< Of each element.
  fe::FunctionSpace space;
  int degree;               ///< Of the rule for loads, and for coefficients that vary.
  std::vector<Wall> walls;  ///< The weakest first.
  Material diffusivity;
  Material reaction;
  Material source;
  FloatingParts floating;
  Passes passes{space};

  [[nodiscard]] const meshing::DofMap& dofs() const { return *space.state().fields[0].map; }
  /// The nodes on one of a region's entities.
  [[nodiscard]] std::vector<std::int32_t> nodes_on(int dimension, Face entity) const;
  /// Combines over the ranks the values at the first nodes, which include all that are shared.
  void combine(std::vector<double>& values, Comm::Op op) const;
};

/// What the conditions hold u to. The unknown is u less a datum, so that a small difference on a
/// large value keeps its digits.
struct Held {
  /// Collective.
  explicit Held(const Model& model);

  fe::Constraints constraints;
  /// The nodes of the Dirichlet groups, and a vertex of each floating part.
  Buffer<std::int32_t> nodes;
  std::vector<double> given;  ///< u at each of them.
  double datum = 0;
};

/// A model as a linear system on a device.
struct System {
  Operator inner;                ///< Of the elements.
  std::optional<Operator> film;  ///< Of the Robin faces.
  Buffer<double> load;           ///< Of the source and the Neumann faces.
  Buffer<double> film_load;      ///< Of the Robin faces, if there are any.
  ConjugateGradient solver;
  std::optional<double> imbalance;  ///< Of the floating parts, if there are any.
};

/// Collective.
[[nodiscard]] System discretise(const fe::Conduction& problem, const Model& model, const Held& held,
                                const StartPhase& start);

}  // namespace kiln::model
