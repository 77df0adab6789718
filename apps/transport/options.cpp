#include "transport/options.hpp"

#include <algorithm>
#include <map>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kiln/quadrature.hpp"

namespace kiln::transport {
namespace {

using cli::refuse;

constexpr int most_zones_along = 1 << 20;
constexpr double most_zones_of_rank = 1 << 30;

std::vector<Direction> read_directions(const std::string& text) {
  if (text.find(':') == std::string::npos) {
    const int count = cli::read_integers("--quad", text, 1, 8, most_directions)[0];
    if (count % 8 != 0) refuse("--quad {} is not a multiple of 8, the number of octants", count);
    return repeated_directions(count);
  }
  const std::vector<int> counts =
      cli::read_integers("--quad", text, 2, 1, most_directions / Quadrature::max_points, ':');
  if (counts[0] % 2 != 0 || counts[0] > Quadrature::max_points || counts[1] % 4 != 0) {
    refuse(
        "--quad {} must have an even number of polar angles, up to {}, and a multiple of 4 "
        "azimuths",
        text, Quadrature::max_points);
  }
  return gauss_directions(counts[0], counts[1]);
}

std::vector<double> read_sections(const char* option, const std::string& text, const char* usual) {
  std::vector<double> values = cli::read_numbers(option, text.empty() ? usual : text, 3);
  if (std::ranges::min(values) < 0) refuse("{} {} has a negative cross section", option, text);
  return values;
}

Medium medium_of(const Options& options) {
  const int groups = options.groups.empty()
                         ? 32
                         : cli::read_integers("--groups", options.groups, 1, 1, most_groups)[0];
  if (options.materials.empty()) {
    return duct_medium(groups, read_sections("--sigt", options.sigt, "0.1,0.0001,0.1"),
                       read_sections("--sigs", options.sigs, "0.05,0.00005,0.05"));
  }
  if (!options.sigt.empty() || !options.sigs.empty()) {
    refuse("--materials gives the cross sections, so leave out --sigt and --sigs");
  }
  Medium medium = read_medium(options.materials);
  if (!options.groups.empty() && groups != medium.groups) {
    refuse("--groups is {}, but {} has {} groups", groups, options.materials, medium.groups);
  }
  return medium;
}

}  // namespace

void Options::declare(cli::Command& command) {
  command.option("--zones", zones, "Zones of the whole domain").value_name("X,Y,Z");
  command.option("--groups", groups, "Energy groups; 32, or those of --materials")
      .value_name("INT");
  command
      .option("--quad", quad,
              "D copies of one direction and its mirror images, or a product rule; 96, or 8:12 "
              "with --materials")
      .value_name("D|POLAR:AZIMUTHAL");
  command.option("--legendre", legendre, "Order of the scattering expansion")
      .range(0, highest_order);
  command.option("--sigt", sigt, "Total cross sections of source, duct and shield; 0.1,0.0001,0.1")
      .value_name("A,B,C");
  command.option("--sigs", sigs, "Their scattering cross sections; 0.05,0.00005,0.05")
      .value_name("A,B,C");
  command.option("--materials", materials, "Cross sections and boxes of material, as JSON")
      .value_name("FILE");
  command
      .option("--niter", niter,
              "Sweeps: so many, or with --tolerance at most so many; 10, or 10000")
      .value_name("INT");
  command
      .option("--tolerance", tolerance,
              "The error allowed in each flux and tally, as a share; 1e-6 with --materials")
      .value_name("FLOAT");
  command.option("--procs", procs, "The grid of MPI ranks").value_name("X,Y,Z");
  command.option("--pmethod", pmethod, "Between ranks: a pipelined sweep, or block Jacobi")
      .choices({"sweep", "bj"});
  command.option("--dset", dset, "Sets of directions in the pipeline").range(1, 8192);
  command.option("--gset", gset, "Accepted; Kiln does not split the groups").range(1, most_groups);
  command.option("--zset", zset, "Accepted; Kiln tiles the zones itself").value_name("X,Y,Z");
  command
      .option("--layout", layout, "Order of directions, groups and zones; by default, Kiln picks")
      .choices({"DGZ", "DZG", "GDZ", "GZD", "ZDG", "ZGD"});
  command.option("--rhs", rhs, "Who does the matrix products: Kiln or the vendor's library")
      .choices({"kernels", "blas"});
  command.option("--tuning", tuning, "Tile sizes, such as \"sweep.x=8 ltimes.rows=5\"")
      .value_name("SETTINGS")
      .may_be_empty();
  command.device_option(device);
  command.option("--arch", arch, "The device, by Kripke's name for it")
      .choices({"Sequential", "OpenMP", "CUDA", "HIP"});
  command.option("--name", name, "A label for the report");
  command.option("-o,--output", output, "Write the scalar flux as a .vti file, for ParaView")
      .value_name("FILE");
  command.json_flag(json);
}

std::string Options::device_name() const {
  if (arch.empty()) return device;
  if (!device.empty()) refuse("give --arch or --device, not both");
  return arch == "Sequential" ? "serial" : arch == "OpenMP" ? "cpu" : cli::lower_case(arch);
}

Problem Options::problem() const {
  const char* usual_rule = materials.empty() ? "96" : "8:12";
  Problem problem{medium_of(*this), cli::read_extents("--zones", zones, most_zones_along),
                  read_directions(quad.empty() ? usual_rule : quad), legendre};
  if (goal().tolerance > 0) problem.order = problem.used_order();
  return problem;
}

Method Options::method(const Problem& problem, const Device& chosen, const Comm& comm) const {
  const RankGrid ranks{comm, cli::read_extents("--procs", procs, most_zones_along)};
  const double needed = 1.0 * ranks.extents[0] * ranks.extents[1] * ranks.extents[2];
  if (needed != comm.size()) {
    refuse("--procs {} needs {} ranks, but {} run; start it with mpirun -n {}, or change --procs",
           procs, needed, comm.size(), needed);
  }
  double largest_share = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (ranks.extents[axis] > problem.zones[axis]) {
      refuse("--procs {} has more ranks along {} than --zones {} has zones", procs, "xyz"[axis],
             zones);
    }
    const int layers = (problem.zones[axis] - 1) / ranks.extents[axis] + 1;
    largest_share *= layers;
  }
  if (largest_share > most_zones_of_rank) refuse("--zones {} gives a rank over 2^30 zones", zones);
  if (dset % 8 != 0 || problem.directions.size() % dset != 0) {
    refuse("--dset {} must be a multiple of 8 that divides the {} directions of --quad", dset,
           problem.directions.size());
  }
  static_cast<void>(cli::read_extents("--zset", zset, most_zones_along));
  const Tiles tiles = choose_tiles(chosen.info(), tuning);
  // Vectors run along the groups if those fill at least half of each, and else along the zones.
  const char* fastest = 2 * run_in(problem.medium.groups, tiles.run) >= tiles.run ? "ZDG" : "DGZ";
  return {layout_of(layout.empty() ? fastest : layout),
          rhs == "blas",
          tiles,
          ranks,
          dset,
          pmethod == "bj"};
}

Goal Options::goal() const {
  Goal goal;
  if (!tolerance.empty()) {
    goal.tolerance = cli::read_numbers("--tolerance", tolerance, 1)[0];
    if (goal.tolerance <= 0 || goal.tolerance >= 1) {
      refuse("--tolerance must be between 0 and 1, not {}", tolerance);
    }
  } else if (!materials.empty() && niter.empty()) {
    goal.tolerance = 1e-6;
  }
  if (goal.tolerance > 0) goal.most_sweeps = 10'000;
  if (!niter.empty()) goal.most_sweeps = cli::read_integers("--niter", niter, 1, 1, 10'000'000)[0];
  return goal;
}

}  // namespace kiln::transport
