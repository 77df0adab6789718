#include "bench/bakeoff/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "bench/measure/real_vectors.hpp"
#include "cli/value_list.hpp"
#include "kiln/error.hpp"

namespace kiln::bench {
namespace {

constexpr int highest_order = 15;

void require(bool condition, const std::string& message) {
  if (!condition) throw Error(ErrorKind::invalid_argument, message);
}

std::vector<SizeRequest> list_sizes(const Options& options, std::int64_t default_dofs) {
  using enum SizeRequest::Unit;
  require(options.dofs.empty() || options.elements.empty(), "give --dofs or --elements, not both");
  if (options.dofs.empty() && options.elements.empty()) {
    return {options.mesh.empty() ? SizeRequest{dofs, default_dofs} : SizeRequest{}};
  }
  const bool by_dofs = !options.dofs.empty();
  std::vector<SizeRequest> sizes;
  for (const std::int64_t count : cli::parse_values(by_dofs ? "--dofs" : "--elements",
                                                    by_dofs ? options.dofs : options.elements,
                                                    cli::Spacing::doubling, cli::largest_size)) {
    sizes.push_back({by_dofs ? dofs : elements, count});
  }
  return sizes;
}

struct NamedVariant {
  std::string name;
  Variant variant;
};

std::vector<NamedVariant> list_variants(std::string names) {
  if (const auto at = names.find("specialized"); at != std::string::npos) {
    names.replace(at, std::strlen("specialized"), "specialised");
  }
  return cli::choose<NamedVariant>("--variant", names.empty() ? "specialised" : names,
                                   {{"specialised", Variant::specialised},
                                    {"generic", Variant::generic},
                                    {"gemm", Variant::gemm}});
}

/// A case for each choice of settings, without its problem and grid.
std::vector<Case> list_settings(const Options& options, int dimension) {
  Case plain;
  plain.options = {.precision = options.precision(), .deterministic = options.deterministic};
  if (dimension == 2) plain.suffix += "/2d";
  if (options.precision() == Precision::fp32) plain.suffix += "/fp32";
  if (options.mass_term) plain.suffix += "/mass-term";
  if (options.deterministic) plain.suffix += "/deterministic";
  if (options.geometry == "recomputed") {
    plain.geometry = GeometryMode::recomputed;
    plain.suffix += "/recomputed";
  }
  std::vector<Case> settings;
  for (const auto& [name, variant] : list_variants(options.variants)) {
    Case setting = plain;
    setting.variant = variant;
    if (!options.variants.empty()) setting.suffix += "/" + name;
    if (variant != Variant::specialised || options.tunings.empty()) {
      settings.push_back(setting);
      continue;
    }
    for (const std::string& tuning : options.tunings) {
      settings.push_back(setting);
      settings.back().options.tuning = Tuning::parse(tuning);
      if (!tuning.empty()) settings.back().suffix += "/" + tuning;
    }
  }
  const bool is_tunable = std::ranges::count(settings, Variant::specialised, &Case::variant) > 0;
  require(is_tunable || (options.tunings.empty() && !options.tune),
          "--tuning and --tune are for --variant specialised");
  return settings;
}

void require_possible(const Case& c) {
  require(!c.problem.mass_term || c.problem.has_stiffness(),
          fmt::format("--mass-term is for problems 3 to 6, not {}", c.problem.name()));
  require(c.variant == Variant::specialised ||
              (c.problem.name() == "bk5" && c.problem.dimension == 3 && !c.problem.mass_term &&
               c.geometry == GeometryMode::stored),
          "--variant generic and gemm are for bk5 in three dimensions, with stored geometry and no "
          "mass term");
}

}  // namespace

std::string Case::name() const {
  return fmt::format("{}/p{}/e{}{}", problem.name(), problem.order, grid->plan().elements, suffix);
}

double Case::estimated_bytes() const {
  constexpr int vectors = 3;  // Beside those of the apply: the solver's, or scratch space.
  const std::int64_t elements = grid->plan().elements;
  const int nodes =
      problem.element_local ? problem.element_nodes() : power(problem.order, problem.dimension);
  const std::int64_t dofs = elements * nodes * problem.components();
  return problem.least_bytes(geometry == GeometryMode::stored ? elements : 0, vectors * dofs,
                             scalar_bytes(options.precision));
}

std::vector<Case> list_cases(const std::vector<Problem>& problems, const Options& options,
                             std::int64_t default_dofs) {
  std::optional<Mesh> given;
  if (!options.mesh.empty()) given = Mesh::open(options.mesh).split();
  if (given && given->geometry_order() > 2) {
    throw Error(ErrorKind::invalid_argument,
                options.mesh + ": the benchmarks take meshes of order 1 or 2 (gmsh -order 2)");
  }
  const int dimension = given ? given->dimension() : options.dimension;
  require(dimension == options.dimension || !options.has("--dim"),
          fmt::format("--dim is {}, but {} has {} dimensions", options.dimension, options.mesh,
                      dimension));
  const std::vector<Case> settings = list_settings(options, dimension);
  const std::vector<SizeRequest> sizes = list_sizes(options, default_dofs);

  std::vector<Case> cases;
  std::set<std::string> names;
  for (const std::int64_t order :
       cli::parse_values("--order", options.orders.empty() ? "4" : options.orders,
                         cli::Spacing::every_value, highest_order)) {
    std::map<std::int64_t, std::shared_ptr<const Grid>> grids;
    for (const SizeRequest& size : sizes) {
      for (Problem problem : problems) {
        problem.order = static_cast<int>(order);
        problem.dimension = dimension;
        problem.mass_term = options.mass_term;
        const MeshPlan plan(problem, given, size);
        auto& grid = grids[plan.elements];
        if (!grid) grid = std::make_shared<Grid>(plan, problem.order);
        for (const Case& setting : settings) {
          Case c = setting;
          c.problem = problem;
          c.grid = grid;
          c.is_first_of_kind = &setting == &settings.front();
          require_possible(c);
          if (names.insert(c.name()).second) cases.push_back(std::move(c));
        }
      }
    }
  }
  return cases;
}

}  // namespace kiln::bench
