#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/fem/function.hpp"
#include "kiln/krylov.hpp"

// -div(k grad u) + c u = f with materials and conditions by group, as `kiln solve` states it.
namespace kiln::fe {

/// A number, or an expression in x, y and z.
struct Formula {
  Formula(double value = 0);
  Formula(const char* whole) : text(whole) {}
  Formula(std::string whole, std::size_t first = 0, std::size_t last = std::string::npos)
      : text(std::move(whole)), start(first), end(last) {}

  /// Messages show all of the text, of which the characters [start, end) are the formula.
  std::string text;
  std::size_t start = 0;
  std::size_t end = std::string::npos;
};

struct MaterialValue {
  std::optional<std::string> group;  ///< With none, wherever no other value names one.
  Formula value;
};

struct Condition {
  /// From the weakest, where several name one face.
  enum class Kind : std::uint8_t { neumann, robin, dirichlet };

  Kind kind = Kind::dirichlet;
  std::string group = "all";
  Formula value;     ///< u, or the G of k du/dn + H u = G.
  Formula transfer;  ///< H, for Robin alone.
};

struct Conduction {
  std::vector<MaterialValue> diffusivity;  ///< By default 1.
  std::vector<MaterialValue> reaction;
  std::vector<MaterialValue> source;
  std::vector<Condition> conditions;        ///< With none, u = 0 on the boundary.
  std::vector<std::vector<double>> probes;  ///< X[, Y[, Z]]
  std::optional<Formula> exact;

  int order = 0;  ///< 0 suits the cells.
  int refinements = 0;
  bool splits_cells = false;
  bool allows_cracks = false;

  std::string preconditioner = "multigrid";  ///< Or "jacobi", or "none".
  std::string coarse_solver = "embedded";    ///< Or "hypre".
  SolveOptions solver;

  /// Hears what a user should know. It is called on rank 0.
  std::function<void(const std::string&)> note;
  /// Hears of each phase as it starts, with the share of them that are done.
  std::function<void(std::string_view, double)> progress;
};

struct Flux {
  std::string group;  ///< As a condition would name it.
  /// The integral of k du/dn, with n pointing out, unless rounding leaves too few of its digits.
  std::optional<double> value;
  bool is_given = false;  ///< By Neumann conditions alone, so that it does not depend on u.
};

/// docs/solve.md describes each member, under its key in the JSON.
struct ConductionReport {
  struct Probe {
    std::vector<double> position;
    double u = 0;
  };

  std::string device;
  int ranks = 1;
  int order = 0;
  std::int64_t elements = 0;
  std::int64_t dofs = 0;
  double volume = 0;
  SolveResult result;
  std::string failure;  ///< Why the solver did not converge, and what to try. Empty if it did.
  double least = 0;
  double greatest = 0;
  std::optional<double> l2_error;
  std::optional<double> imbalance;
  std::vector<Flux> fluxes;
  double flux_error = 0;
  std::vector<Probe> probes;
  std::vector<std::array<std::string, 2>> periodic;
  std::vector<std::pair<std::string, double>> phases;  ///< Seconds, in order.
  double setup_seconds = 0;
  double solve_seconds = 0;
  double seconds = 0;
  std::size_t peak_device_bytes = 0;

  [[nodiscard]] std::string json() const;
};

[[nodiscard]] double relative_residual(const SolveResult& state);

struct ConductionResult {
  Function u;  ///< What the solver reached, even if it did not converge.
  ConductionReport report;
};

/// `mesh` is a Gmsh file or a box, and `device` a name, or empty for the default. Throws
/// `ErrorKind::invalid_argument`, with the cause and the place, if the problem is ill-posed, and
/// `out_of_memory` if it cannot fit. Collective.
[[nodiscard]] ConductionResult solve(const Conduction& problem, const std::string& mesh,
                                     const std::string& device = {},
                                     const Comm& comm = Comm::world());

}  // namespace kiln::fe
