#include "bench/report/report.hpp"

namespace kiln::bench {
namespace {

JsonObject describe(const Statistics& time) {
  return {{"median", time.median}, {"mean", time.mean},           {"min", time.least},
          {"max", time.most},      {"deviation", time.deviation}, {"trials", time.trials}};
}

JsonObject describe(const Results& results, const Run& run) {
  const Statistics& headline = run.iteration ? *run.iteration : run.time;
  JsonObject json{{"name", run.name},           {"benchmark", run.benchmark},
                  {"series", run.series},       {"size", run.size},
                  {"seconds", headline.median}, {"statistics", describe(headline)}};
  json.add_all(run.facts);
  if (run.iteration) json.add("apply_statistics", describe(run.time));
  if (run.bytes > 0) {
    json.add("size_per_second", static_cast<double>(run.size) / headline.median);
    json.add("bytes", run.bytes);
    json.add("flops", run.flops);
    json.add("gb_per_second", run.bytes / run.time.median * 1e-9);
    json.add("gflop_per_second", run.flops / run.time.median * 1e-9);
    json.add("floor_seconds", results.floor_seconds(run));
    json.add("floor_share", results.floor_seconds(run) / run.time.median);
    json.add("error", run.error);
    json.add("setting", run.setting);
    json.add("registers", run.resources.registers);
    json.add("spill_bytes", run.resources.spill_bytes);
    json.add("shared_bytes", run.resources.shared_bytes);
  }
  if (run.baseline) {
    json.add("baseline", run.baseline->name);
    json.add("baseline_setting", run.baseline->setting);
    json.add("baseline_seconds", run.baseline->time.median);
    json.add("baseline_statistics", describe(run.baseline->time));
    json.add("baseline_error", run.baseline->error);
    json.add("speedup", run.baseline->time.median / run.time.median);
  }
  return json;
}

}  // namespace

JsonObject to_json(const Results& results) {
  std::vector<JsonObject> runs;
  runs.reserve(results.runs.size());
  for (const Run& run : results.runs) runs.push_back(describe(results, run));
  return {{"device", results.device},
          {"description", results.description},
          {"ranks", results.ranks},
          {"compute_units", results.compute_units},
          {"triad_gb_per_second", results.ceilings.bytes_per_second * 1e-9},
          {"peak_gflop_per_second", results.ceilings.flops_per_second * 1e-9},
          {"runs", runs}};
}

}  // namespace kiln::bench
