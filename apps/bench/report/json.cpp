#include <nlohmann/json.hpp>

#include "bench/measure/results.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json describe(const Statistics& time) {
  return {{"median", time.median}, {"mean", time.mean},           {"min", time.least},
          {"max", time.most},      {"deviation", time.deviation}, {"trials", time.trials}};
}

Json describe(const Results& results, const Run& run) {
  const Statistics& headline = run.iteration ? *run.iteration : run.time;
  Json json{{"name", run.name}, {"benchmark", run.benchmark}, {"series", run.series},
            {"size", run.size}, {"seconds", headline.median}, {"statistics", describe(headline)}};
  for (const auto& fact : run.facts) {
    std::visit([&](const auto& value) { json[fact.first] = value; }, fact.second);
  }
  if (run.iteration) json["apply_statistics"] = describe(run.time);
  if (run.bytes > 0) {
    json["size_per_second"] = static_cast<double>(run.size) / headline.median;
    json["bytes"] = run.bytes;
    json["flops"] = run.flops;
    json["gb_per_second"] = run.bytes / run.time.median * 1e-9;
    json["gflop_per_second"] = run.flops / run.time.median * 1e-9;
    json["floor_seconds"] = results.floor_seconds(run);
    json["floor_share"] = results.floor_seconds(run) / run.time.median;
    json["error"] = run.error;
    json["setting"] = run.setting;
    json["registers"] = run.resources.registers;
    json["spill_bytes"] = run.resources.spill_bytes;
    json["shared_bytes"] = run.resources.shared_bytes;
  }
  if (run.baseline) {
    json["baseline"] = run.baseline->name;
    json["baseline_setting"] = run.baseline->setting;
    json["baseline_seconds"] = run.baseline->time.median;
    json["baseline_statistics"] = describe(run.baseline->time);
    json["baseline_error"] = run.baseline->error;
    json["speedup"] = run.baseline->time.median / run.time.median;
  }
  return json;
}

}  // namespace

std::string to_json(const Results& results) {
  Json json{{"version", format_version},
            {"device", results.device},
            {"description", results.description},
            {"ranks", results.ranks},
            {"compute_units", results.compute_units},
            {"triad_gb_per_second", results.ceilings.bytes_per_second * 1e-9},
            {"peak_gflop_per_second", results.ceilings.flops_per_second * 1e-9},
            {"runs", Json::array()}};
  for (const Run& run : results.runs) json["runs"].push_back(describe(results, run));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace kiln::bench
