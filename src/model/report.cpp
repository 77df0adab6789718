#include "kiln/io/json.hpp"
#include "kiln/model/conduction.hpp"

namespace kiln::fe {

double relative_residual(const SolveResult& state) {
  return state.initial_residual == 0 ? 0 : state.residual / state.initial_residual;
}

std::string ConductionReport::json() const {
  JsonObject all{{"device", device},
                 {"ranks", ranks},
                 {"order", order},
                 {"elements", elements},
                 {"dofs", dofs},
                 {"volume", volume},
                 {"iterations", result.iterations},
                 {"converged", result.converged()},
                 {"relative_residual", relative_residual(result)},
                 {"u_min", least},
                 {"u_max", greatest},
                 {"seconds", seconds},
                 {"setup_seconds", setup_seconds},
                 {"solve_seconds", solve_seconds},
                 {"peak_device_bytes", peak_device_bytes}};
  if (l2_error) all.add("l2_error", *l2_error);
  if (imbalance) all.add("imbalance", *imbalance);
  JsonObject by_group;
  for (const Flux& flux : fluxes)
    by_group.add(flux.group, flux.value ? JsonItem(*flux.value) : nullptr);
  all.add("flux", by_group);
  if (result) all.add("flux_error", flux_error);
  std::vector<JsonObject> places;
  places.reserve(probes.size());
  for (const auto& [position, u] : probes) places.push_back({{"position", position}, {"u", u}});
  all.add("probes", places);
  std::vector<JsonObject> pairs;
  pairs.reserve(periodic.size());
  for (const auto& [source, copy] : periodic) pairs.push_back({{"source", source}, {"copy", copy}});
  all.add("periodic", pairs);
  JsonObject times;
  for (const auto& [phase, time] : phases) times.add(phase, time);
  all.add("phases", times);
  return report_text(all);
}

}  // namespace kiln::fe
