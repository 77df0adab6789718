#include <fmt/core.h>

#include <algorithm>

#include "bench/report/report.hpp"
#include "bench/report/table.hpp"
#include "cli/chart.hpp"

namespace kiln::bench {
namespace {

using cli::Chart, cli::Curve, cli::escape_markup, cli::Point, cli::Stroke;

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/><title>Kiln benchmarks</title><style>
body { font-family: sans-serif; margin: 2em; color: #222; background: white; }
table { border-collapse: collapse; font-size: 90%; white-space: nowrap; }
th, td { padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #ddd; }
.text { text-align: left; }
</style></head><body>
<h1>Kiln benchmarks</h1>
)";

/// The values of a member among `runs`, in order of first appearance.
std::vector<std::string> distinct(const std::vector<Run>& runs, std::string Run::*member) {
  std::vector<std::string> values;
  for (const Run& run : runs) {
    if (std::find(values.begin(), values.end(), run.*member) == values.end()) {
      values.push_back(run.*member);
    }
  }
  return values;
}

std::vector<Run> having(std::vector<Run> runs, std::string Run::*member, const std::string& value) {
  std::erase_if(runs, [&](const Run& run) { return run.*member != value; });
  return runs;
}

Point throughput(const Run& run, const Statistics& time, const std::string& who) {
  const auto size = static_cast<double>(run.size);
  return {size, size / time.median * 1e-6,
          fmt::format("{}, {}: {}", run.name, who, format_seconds(time.median))};
}

/// The charts of one benchmark: its calls, and its solver if it has one.
std::string throughput_charts(std::vector<Run> runs) {
  std::stable_sort(runs.begin(), runs.end(), [](auto& a, auto& b) { return a.size < b.size; });
  const Run& first = runs.front();
  Chart calls{first.benchmark + (first.baseline ? " (dashed: " + first.baseline->name + ")" : ""),
              "DoFs or entries", "millions a second"};
  Chart solver{first.benchmark + ", conjugate gradients", "DoFs",
               "million DoFs x iterations a second"};
  int colour = 0;
  for (const std::string& series : distinct(runs, &Run::series)) {
    Curve ours{series, colour};
    Curve theirs{"", colour, Stroke::dashed};
    Curve iterations{series, colour++};
    for (const Run& run : having(runs, &Run::series, series)) {
      ours.points.push_back(throughput(run, run.time, "Kiln"));
      if (run.baseline) theirs.points.push_back(throughput(run, run.baseline->time, "baseline"));
      if (run.iteration) iterations.points.push_back(throughput(run, *run.iteration, "iteration"));
    }
    calls.curves.insert(calls.curves.end(), {ours, theirs});
    if (!iterations.points.empty()) solver.curves.push_back(iterations);
  }
  return to_svg(calls) + (solver.curves.empty() ? "" : to_svg(solver));
}

std::string roofline(const Ceilings& ceilings, std::vector<Run> runs) {
  std::erase_if(runs, [](const Run& run) { return run.flops == 0; });
  if (runs.empty()) return {};
  Chart chart{"Roofline", "operations for each byte of least traffic", "GFLOP/s", true};
  const double ridge = ceilings.flops_per_second / ceilings.bytes_per_second;
  double least = ridge / 2;
  double most = ridge * 2;
  for (const std::string& benchmark : distinct(runs, &Run::benchmark)) {
    Curve curve{benchmark, static_cast<int>(chart.curves.size()), Stroke::none};
    for (const Run& run : having(runs, &Run::benchmark, benchmark)) {
      curve.points.push_back({run.flops / run.bytes, run.flops / run.time.median * 1e-9, run.name});
      least = std::min(least, run.flops / run.bytes);
      most = std::max(most, run.flops / run.bytes);
    }
    chart.curves.push_back(curve);
  }
  const double peak = ceilings.flops_per_second * 1e-9;
  chart.curves.push_back({"triad and multiply-add",
                          9,
                          Stroke::solid,
                          {{least, peak * least / ridge}, {ridge, peak}, {most, peak}}});
  return to_svg(chart);
}

std::string table(const Results& results) {
  const std::vector<Column> columns = tabulate(results);
  std::string html = "<table>\n";
  for (std::size_t row = 0; row <= results.runs.size(); ++row) {
    html += "<tr>";
    for (const Column& column : columns) {
      html +=
          fmt::format("<{0}{1}>{2}</{0}>", row == 0 ? "th" : "td",
                      column.is_text ? R"( class="text")" : "", escape_markup(column.cells[row]));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::string to_html(const Results& results) {
  std::string html = fmt::format("{}<p>{}</p>\n", page_start, escape_markup(heading(results)));
  for (const std::string& line : summary(results)) html += "<p>" + escape_markup(line) + "</p>\n";
  std::vector<Run> plotted = results.runs;
  std::erase_if(plotted, [](const Run& run) { return run.bytes == 0; });
  for (const std::string& benchmark : distinct(plotted, &Run::benchmark)) {
    html += throughput_charts(having(plotted, &Run::benchmark, benchmark));
  }
  return html + roofline(results.ceilings, plotted) + table(results) + "</body></html>\n";
}

}  // namespace kiln::bench
