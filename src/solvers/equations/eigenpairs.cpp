#include "kiln/solvers/eigenpairs.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/equations/linear_solver.hpp"
#include "solvers/equations/potentials.hpp"
#include "solvers/equations/terms.hpp"
#include "solvers/lobpcg.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using solvers::System;
using Projection = std::function<void(const Memory&)>;

/// Makes a vector orthogonal to these, in the product `m`.
Projection against(std::vector<Memory> vectors, const System& m) {
  std::vector<Memory> images;
  const auto project = [m](const Memory& x, std::span<const Memory> basis,
                           std::span<const Memory> duals) {
    if (duals.empty()) return;
    std::vector<double> factors = m.unknowns().dots(x, duals);
    for (double& factor : factors) factor = -factor;
    m.unknowns().add(factors, basis, x);
  };
  for (const Memory& vector : vectors) {
    project(vector, vectors, images);
    const Memory image = m.zeros();
    m.a().apply(vector, image);
    const double square = m.unknowns().dots(vector, {&image, 1})[0];
    require(square > 0, "m is not positive on the null space of a");
    for (const Memory& each : {vector, image})
      m.unknowns().scale(1 / std::sqrt(square), each, each);
    images.push_back(image);
  }
  return [=](const Memory& x) { project(x, vectors, images); };
}

/// Finds the greatest values of m = value (a + shift m), which are accurate however stiff the rest
/// of the spectrum is. The shift is 0 unless it must make that operator definite.
class EigenSolver {
 public:
  EigenSolver(const System& a, const System& m, const SolverOptions& options)
      : a_(a), m_(m), options_(options), null_space_(a.matrix(), a.constraints()) {
    if (solvers::has_null_fields(a)) {
      project_ = [potentials = solvers::Potentials(m, options.solver != Solver::iterative)](
                     const Memory& x) { potentials.remove(x, 1e-8); };
      shift_ = typical_value();
      return;
    }
    std::vector<Memory> modes;
    for (int k = 0; k < null_space_.dimension(); ++k) {
      modes.push_back(null_space_.mode(k).values());
      a.constraints().to_axes(modes.back());
    }
    project_ = against(modes, m);
  }

  Eigenpairs solve(int count, Report report) {
    constexpr int most_shifts = 12;
    for (int shifts = 0, zeros = 0;;) {
      const solvers::RitzPairs pairs = attempt(count + zeros, report);
      // Rounding may give a mode that is null a little energy, which then dwarfs the others.
      const bool is_singular =
          shift_ == 0 && !pairs.values.empty() && 1e-11 * typical_value() * pairs.values[0] > 1;
      if ((pairs.result.status == SolveStatus::not_positive_definite || is_singular) &&
          ++shifts <= most_shifts) {
        shift_ = std::max(8 * shift_, typical_value());
        continue;
      }
      check(pairs, count + zeros);
      // Null modes that were not foreseen, such as the fields between two conductors.
      const auto is_null = [&](double value) {
        return std::abs(1 / value - shift_) < 1e-7 * shift_;
      };
      const auto found = static_cast<int>(std::ranges::count_if(pairs.values, is_null));
      if (found > zeros) {
        require(found <= 100,
                "a has more than 100 null modes that are not of a kind that Kiln knows");
        zeros = found == count + zeros ? 2 * found : found;
        continue;
      }
      report.null_dimension = null_space_.dimension() + found;
      Eigenpairs result{.report = solvers::finished(report, pairs.result)};
      for (std::size_t k = 0; std::ssize(result.values) < count; ++k) {
        if (is_null(pairs.values[k])) continue;
        result.values.push_back(1 / pairs.values[k] - shift_);
        const Memory& values = result.functions.emplace_back(a_.space()).values();
        a_.unknowns().scale(1 / std::sqrt(pairs.values[k]), pairs.vectors[k], values);
        a_.constraints().from_axes(values);
      }
      return result;
    }
  }

 private:
  /// About the lowest on a compact domain, from the mean of all.
  [[nodiscard]] double typical_value() const {
    const auto trace = [](const System& system) {
      const auto energies = solvers::Survey(system).energies;
      double sum = 0;
      for (std::size_t f = 0; f < energies.size(); ++f) sum += energies[f][f];
      return sum;
    };
    const auto size = static_cast<double>(a_.space().size());
    return std::abs(trace(a_) / trace(m_)) / std::pow(size, 2.0 / a_.space().mesh().dimension());
  }

  [[nodiscard]] solvers::Inverse inverse_of(const System& system) const {
    const bool is_direct = options_.solver == Solver::direct ||
                           (options_.solver == Solver::automatic && prefers_direct(system, true));
    if (is_direct) {
      return factorised_inverse(system, solvers::Factorisation::cholesky, [this] {
        return shift_ == 0 ? null_space_.state().pins() : std::vector<std::int32_t>();
      });
    }
    const solvers::Style style{.is_definite = true};
    return system.field_count() > 1 ? block_inverse(system, style) : inner_inverse(system);
  }

  solvers::RitzPairs attempt(int count, Report& report) const {
    const System shifted = shift_ == 0 ? a_ : a_.with(a_.form() + Constant(shift_) * m_.form());
    std::optional<solvers::Inverse> inverse;
    try {
      const solvers::Stopwatch setting_up(report.setup_seconds);
      inverse = inverse_of(shifted);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid_argument) throw;
      return {.result = {.status = SolveStatus::not_positive_definite}};
    }
    report.method = "LOBPCG with " + inverse->name;
    SolveOptions options{.rtol = options_.rtol, .max_iterations = options_.max_iterations};
    options.progress = [&](const SolveResult& state) {
      Report so_far = report;
      so_far.iterations += state.iterations;
      so_far.residual = state.residual;
      if (options_.progress) options_.progress(so_far);
    };
    const solvers::Stopwatch solving(report.solve_seconds);
    solvers::RitzPairs pairs =
        solvers::lobpcg({shifted.a(), m_.a(), a_.fixed(), inverse->map, project_}, count, options);
    report.iterations += pairs.result.iterations;
    return pairs;
  }

  static void check(const solvers::RitzPairs& pairs, int count) {
    const SolveResult& result = pairs.result;
    require(result.status != SolveStatus::not_positive_definite,
            "no multiple of m makes a positive definite, so there is no lowest eigenvalue");
    if (!result.converged()) {
      throw NotConverged(
          fmt::format("the eigenvalues did not converge: after {} iterations their relative error "
                      "is about {:.1e}",
                      result.iterations, result.residual));
    }
    const auto finite = std::ranges::count_if(
        pairs.values, [&](double value) { return value > 1e-13 * std::abs(pairs.values[0]); });
    require(finite >= count, "{} eigenvalues were asked for, but the problem has only {}", count,
            finite);
  }

  System a_, m_;
  const SolverOptions& options_;
  NullSpace null_space_;
  Projection project_;
  double shift_ = 0;
};

}  // namespace

Eigenpairs eigenpairs(const Form& a, const Form& m, int count, const Conditions& conditions,
                      const SolverOptions& options) {
  constexpr int most = 1000;
  solvers::check_options(options);
  require(count >= 1 && count <= most, "eigenpairs finds from 1 to {} values, not {}", most, count);
  const FunctionSpace space = solvers::space_of(a, 2, "a in a = value m");
  require(solvers::space_of(m, 2, "m in a = value m") == space, "a and m must be on one space");
  Report report;
  std::optional<EigenSolver> solver;
  {
    const solvers::Stopwatch setting_up(report.setup_seconds);
    const System stiffness(a, space, conditions), mass = stiffness.with(m);
    require(stiffness.matrix().is_symmetric() && mass.matrix().is_symmetric(),
            "eigenpairs needs symmetric forms, and {} is not",
            mass.matrix().is_symmetric() ? "a" : "m");
    require(stiffness.field_count() == 1 ||
                std::ranges::max(velocities_of(stiffness, solvers::Survey(stiffness))) < 0,
            "eigenpairs takes no saddle point, and a has a pressure");
    solver.emplace(stiffness, mass, options);
  }
  return solver->solve(count, report);
}

}  // namespace kiln::fe
