#include "transport/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "embedded/apps.hpp"
#include "kiln/runtime/require_memory.hpp"

namespace kiln::transport {
namespace {

constexpr double sphere = 4 * std::numbers::pi;
constexpr int blocks_in_coarse_sum = 64;

Kernel tally(const Device& device, std::string_view name) {
  return device.build({"tallies.okl", embedded::tallies_okl}, name);
}

double bytes_of(const Problem& problem, const Subdomain& subdomain) {
  const auto [nx, ny, nz] = subdomain.extents;
  const double cells = 1.0 * nx * ny + 1.0 * ny * nz + 1.0 * nz * nx;
  const double zones = subdomain.zone_count();
  const auto directions = static_cast<double>(problem.directions.size());
  const double values = (zones + cells) * directions + 2 * zones * problem.moments();
  return 8 * values * problem.medium.groups + 8 * zones;
}

Zones own_zones(const Device& device, const Problem& problem, const RankGrid& ranks) {
  const Subdomain subdomain = ranks.subdomain(problem.zones, ranks.comm.rank());
  require_memory(device, bytes_of(problem, subdomain), "the fluxes");
  return fill_zones(problem, subdomain);
}

/// phi = L psi, where L(moment, direction) is the harmonic times the direction's share of the
/// sphere.
Product moment_product(const Problem& problem, const Array& psi, const Array& phi) {
  Product product{psi, phi, direction_axis};
  for (const Direction& direction : problem.directions) {
    for (const double harmonic : harmonics(direction, problem.order)) {
      product.matrices.push_back(harmonic * direction.weight / sphere);
    }
  }
  return product;
}

/// Evaluates the expansion `moments` in each direction.
Product direction_product(const Problem& problem, const Array& moments, const Array& psi) {
  const std::size_t count = problem.directions.size();
  Product product{moments, psi, direction_axis, std::vector<double>(count * problem.moments())};
  for (std::size_t d = 0; d < count; ++d) {
    const std::vector<double> values = harmonics(problem.directions[d], problem.order);
    for (std::size_t m = 0; m < values.size(); ++m) product.matrices[m * count + d] = values[m];
  }
  return product;
}

/// Moves particles between groups, with a dense matrix for each mixture and Legendre order.
Product scattering_product(const Problem& problem, const Zones& zones, const Array& phi,
                           const Array& scattered) {
  const int groups = problem.medium.groups;
  Product product{phi, scattered, group_axis};
  for (int n = 0; n <= problem.order; ++n) {
    product.ranges[direction_axis].push_back({n * n, 2 * n + 1, n});
  }
  int first_matrix = 0;
  for (const Mixture& mixture : zones.mixtures) {
    product.ranges[zone_axis].push_back({mixture.first_slot, mixture.zone_count, first_matrix});
    first_matrix += problem.order + 1;
    for (const std::vector<double>& matrix : mixture.blend.scattering) {
      for (int from = 0; from < groups; ++from) {
        for (int to = 0; to < groups; ++to) product.matrices.push_back(matrix[to * groups + from]);
      }
    }
  }
  return product;
}

Step source_step(const Device& device, const Zones& zones, const Array& moments) {
  std::vector<double> source;
  std::vector<int> filled;
  for (const Mixture& mixture : zones.mixtures) {
    source.insert(source.end(), mixture.blend.source.begin(), mixture.blend.source.end());
    for (int left = mixture.zone_count; left > 0; left -= Zones::block) filled.push_back(left);
  }
  return [kernel = tally(device, "add_source"),
          arguments = std::vector<Argument>{
              filled.size(), Zones::block, moments.extents[group_axis], moments.strides[zone_axis],
              moments.strides[group_axis], device.upload(zones.mixture_of_block),
              device.upload(filled), device.upload(source), moments.values}] {
    kernel.launch(arguments);
  };
}

}  // namespace

std::map<std::string, Cost> step_costs(const Problem& problem) {
  const double groups = problem.medium.groups;
  const double psi = problem.zone_count() * groups * static_cast<double>(problem.directions.size());
  const double phi = problem.zone_count() * groups * problem.moments();
  const Cost transform{8 * (psi + phi), 2 * psi * problem.moments()};
  return {{"LPlusTimes", transform},
          {"LTimes", transform},
          {"Scattering", {16 * phi, 2 * phi * groups}},
          {"SweepSubdomain", {16 * psi, 14 * psi}}};
}

Solver::Solver(const Device& device, Problem problem, const Method& method)
    : device_(device),
      problem_(std::move(problem)),
      ranks_(method.ranks),
      zones_(own_zones(device, problem_, ranks_)),
      psi_(device, method.layout,
           {static_cast<int>(problem_.directions.size()), problem_.medium.groups,
            zones_.slot_count()}),
      phi_(device, method.layout,
           {problem_.moments(), problem_.medium.groups, zones_.slot_count()}),
      scattered_(device, method.layout, phi_.extents),
      sweep_(ranks_,
             Sweep(problem_, zones_, psi_, ranks_.comm.size() > 1 ? method.direction_sets : 8,
                   method.tiles),
             method.is_block_jacobi, method.tiles.octants),
      add_source_(source_step(device, zones_, scattered_)),
      add_rows_(tally(device, "add_rows")) {
  const auto prepare = [&](const Product& product, const ProductTile& tile) {
    return method.uses_blas ? with_blas(product) : with_kernel(product, method.tiles, tile);
  };
  scatter_ =
      prepare(scattering_product(problem_, zones_, phi_, scattered_), method.tiles.scattering);
  to_directions_ =
      prepare(direction_product(problem_, scattered_, psi_), method.tiles.to_directions);
  to_moments_ = prepare(moment_product(problem_, psi_, phi_), method.tiles.to_moments);

  const std::size_t blocks = zones_.mixture_of_block.size();
  block_sums_ = device.allocate<double>(blocks * problem_.medium.groups);
  coarse_sums_ =
      device.allocate<double>(((blocks - 1) / blocks_in_coarse_sum + 1) * problem_.medium.groups);
}

void Solver::sweep(Timers& timers, bool with_source) const {
  timers.time("Scattering", scatter_);
  if (with_source) timers.time("Source", add_source_);
  timers.time("LPlusTimes", to_directions_);
  timers.time("SweepSolver", [&] { sweep_.run(timers); });
  // The moments come last, so that the count can read the first of them rather than all of psi.
  timers.time("LTimes", to_moments_);
}

double Solver::iterate(Timers& timers) const {
  sweep(timers, true);
  double count = 0;
  timers.time("Population", [&] { count = population(); });
  return count;
}

void Solver::end_block_jacobi() {
  if (sweep_.is_block_jacobi()) sweep_ = GlobalSweep(ranks_, sweep_.local(), false, 8);
}

Buffer<double> Solver::isotropic(const std::function<bool(const Material&, int)>& holds) const {
  std::vector<double> values(phi_.values.size());
  for (const Mixture& mixture : zones_.mixtures) {
    for (int g = 0; g < problem_.medium.groups; ++g) {
      if (!holds(mixture.blend, g)) continue;
      for (int slot = mixture.first_slot; slot < mixture.first_slot + mixture.zone_count; ++slot) {
        values[slot * phi_.strides[zone_axis] + g * phi_.strides[group_axis]] = 1;
      }
    }
  }
  return device_.upload(values);
}

void Solver::magnitude(const Kernel& kernel, const Buffer<double>& sizes) const {
  std::vector<double> shares;
  shares.reserve(problem_.directions.size());
  for (const Direction& direction : problem_.directions)
    shares.push_back(direction.weight / sphere);
  const auto strides = [&](const Array& array) {
    return device_.upload(std::vector(array.strides.begin(), array.strides.end()));
  };
  kernel(zones_.slot_count(), problem_.medium.groups, shares.size(), problem_.moments(),
         device_.upload(shares), strides(psi_), psi_.values, strides(phi_), sizes);
  device_.finish();
}

bool Solver::multiplies() const {
  int found = 0;
  for (const Mixture& mixture : zones_.mixtures) {
    for (int g = 0; g < problem_.medium.groups; ++g) {
      if (transport::multiplies(mixture.blend, g)) found = 1;
    }
  }
  return ranks_.comm.total(found) > 0;
}

double Solver::flux_bytes() const { return bytes_of(problem_, zones_.subdomain); }

void Solver::add_zones(int chunk, const Buffer<double>& sums) const {
  add_rows_(zones_.slot_count(), chunk, phi_.strides[zone_axis], problem_.medium.groups,
            phi_.strides[group_axis], phi_.values, sums);
}

double Solver::population() const {
  const int groups = problem_.medium.groups;
  add_zones(Zones::block, block_sums_);
  add_rows_(zones_.mixture_of_block.size(), blocks_in_coarse_sum, groups, groups, 1, block_sums_,
            coarse_sums_);
  const std::vector<double> sums = coarse_sums_.download();
  return sphere * problem_.zone_volume() * ranks_.comm.sum(std::reduce(sums.begin(), sums.end()));
}

double Solver::leakage() const {
  const Sweep& local = sweep_.local();
  const int groups = problem_.medium.groups;
  const int in_set = psi_.extents[direction_axis] / local.sets();
  const Buffer<double> over_cells = device_.allocate<double>(in_set * groups);
  double sum = 0;
  for (int set = 0; set < local.sets(); ++set) {
    for (int axis = 0; axis < 3; ++axis) {
      if (ranks_.neighbour(axis, local.runs_up(set, axis))) continue;
      const Buffer<double> face = local.face(set, axis);
      const std::size_t cells = face.size() / over_cells.size();
      add_rows_(cells, cells, over_cells.size(), over_cells.size(), 1, face, over_cells);
      const std::vector<double> fluxes = over_cells.download();
      for (int i = 0; i < in_set * groups; ++i) {
        const Direction& direction = problem_.directions[set * in_set + i / groups];
        sum +=
            fluxes[i] * direction.weight * std::abs(direction.cosines[axis]) / problem_.width(axis);
      }
    }
  }
  return sum * problem_.zone_volume();
}

Balance Solver::balance() const {
  const int groups = problem_.medium.groups;
  add_zones(Zones::block, block_sums_);
  const std::vector<double> sums = block_sums_.download();
  double source = 0;
  double absorption = 0;
  for (const Mixture& mixture : zones_.mixtures) {
    const Material& blend = mixture.blend;
    source += mixture.zone_count * std::reduce(blend.source.begin(), blend.source.end());
    for (int from = 0; from < groups; ++from) {
      double absorbing = blend.total[from];
      for (int to = 0; to < groups; ++to) absorbing -= blend.scattering[0][to * groups + from];
      for (int zone = 0; zone < mixture.zone_count; zone += Zones::block) {
        const std::size_t block = (mixture.first_slot + zone) / Zones::block;
        absorption += absorbing * sums[block * groups + from];
      }
    }
  }
  const double measure = sphere * problem_.zone_volume();
  const Comm& comm = ranks_.comm;
  return {comm.sum(measure * source), comm.sum(measure * absorption), comm.sum(leakage())};
}

std::vector<double> Solver::scalar_flux() const {
  const std::size_t groups = problem_.medium.groups;
  const Buffer<double> first_moment = device_.allocate<double>(zones_.slot_count() * groups);
  add_zones(1, first_moment);
  const std::vector<double> by_slot = first_moment.download();
  std::vector<double> own;
  for (const int slot : zones_.slot_of_zone) {
    for (std::size_t g = 0; g < groups; ++g) own.push_back(sphere * by_slot[slot * groups + g]);
  }

  const std::vector<double> by_rank = ranks_.comm.gather(own);
  if (ranks_.comm.rank() != 0) return {};
  std::vector<double> whole(by_rank.size());
  const double* next = by_rank.data();
  for (int rank = 0; rank < ranks_.comm.size(); ++rank) {
    const auto [first, extents] = ranks_.subdomain(problem_.zones, rank);
    for (std::size_t k = first[2]; k < std::size_t{1} * first[2] + extents[2]; ++k) {
      for (int j = first[1]; j < first[1] + extents[1]; ++j, next += extents[0] * groups) {
        const std::size_t zone = (k * problem_.zones[1] + j) * problem_.zones[0] + first[0];
        std::copy_n(next, extents[0] * groups, &whole[zone * groups]);
      }
    }
  }
  return whole;
}

}  // namespace kiln::transport
