#include "bench/report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/report/report.hpp"

namespace kiln::bench {
namespace {

/// Four figures or more, and no exponent.
std::string format_number(double value) {
  if (value <= 0) return {};
  const int decimals = std::clamp(3 - static_cast<int>(std::floor(std::log10(value))), 0, 6);
  return fmt::format("{:.{}f}", value, decimals);
}

std::string format_count(std::size_t count) { return count == 0 ? "" : std::to_string(count); }

std::string format_share(double share) {
  return share > 0 ? fmt::format("{:.0f}%", 100 * share) : "";
}

using Cell = std::pair<const char*, std::string>;

std::vector<Cell> numbers_of(const Results& results, const Run& run) {
  const double seconds = run.time.median;
  const double millions = run.bytes > 0 ? static_cast<double>(run.size) * 1e-6 : 0;
  const auto& baseline = run.baseline;
  return {{"size", std::to_string(run.size)},
          {"median", format_seconds(seconds)},
          {"mean", format_seconds(run.time.mean)},
          {"spread", fmt::format("{:.1f}%", 100 * run.time.deviation / run.time.mean)},
          {"M/s", format_number(millions / seconds)},
          {"GB/s", format_number(run.bytes / seconds * 1e-9)},
          {"GFLOP/s", format_number(run.flops / seconds * 1e-9)},
          {"floor", format_share(results.floor_seconds(run) / seconds)},
          {"baseline", baseline ? format_seconds(baseline->time.median) : ""},
          {"speed-up", baseline ? fmt::format("{:.2f}", baseline->time.median / seconds) : ""},
          {"CG step", run.iteration ? format_seconds(run.iteration->median) : ""},
          {"CG M/s", run.iteration ? format_number(millions / run.iteration->median) : ""},
          {"regs", format_count(run.resources.registers)},
          {"spill", format_count(run.resources.spill_bytes)},
          {"shared", format_count(run.resources.shared_bytes)}};
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace

std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return format_number(seconds * 1e6) + " us";
  if (seconds < 1) return format_number(seconds * 1e3) + " ms";
  return format_number(seconds) + " s";
}

std::vector<Column> tabulate(const Results& results) {
  std::vector<Column> columns;
  for (const Run& run : results.runs) {
    std::vector<Cell> cells = numbers_of(results, run);
    cells.insert(cells.begin(), {"case", run.name});
    const std::size_t first_setting = cells.size();
    cells.emplace_back("setting", run.setting);
    cells.emplace_back("baseline's setting", run.baseline ? run.baseline->setting : "");
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i == columns.size()) columns.push_back({{cells[i].first}, i == 0 || i >= first_setting});
      columns[i].cells.push_back(cells[i].second);
    }
  }
  std::erase_if(columns, [](const Column& column) {
    return std::all_of(column.cells.begin() + 1, column.cells.end(),
                       [](const std::string& cell) { return cell.empty(); });
  });
  return columns;
}

std::string heading(const Results& results) {
  return fmt::format("{} ({}, {} compute units{}): triad {} GB/s, multiply-add {} GFLOP/s",
                     results.device, results.description, results.compute_units,
                     results.ranks > 1 ? fmt::format(" on {} ranks", results.ranks) : "",
                     format_number(results.ceilings.bytes_per_second * 1e-9),
                     format_number(results.ceilings.flops_per_second * 1e-9));
}

std::vector<std::string> summary(const Results& results) {
  std::vector<double> shares;
  std::vector<std::pair<std::string, std::vector<double>>> speedups;
  for (const Run& run : results.runs) {
    if (run.bytes > 0) shares.push_back(results.floor_seconds(run) / run.time.median);
    if (!run.baseline) continue;
    if (speedups.empty() || speedups.back().first != run.baseline->name) {
      speedups.push_back({run.baseline->name, {}});
    }
    speedups.back().second.push_back(run.baseline->time.median / run.time.median);
  }
  std::vector<std::string> lines;
  if (shares.size() > 1) {
    lines.push_back(fmt::format("Share of the floor: {} in the geometric mean of {} cases",
                                format_share(geometric_mean(shares)), shares.size()));
  }
  for (const auto& [name, ratios] : speedups) {
    lines.push_back(fmt::format("Speed-up over {}: {:.2f} in the geometric mean, {:.2f} at least",
                                name, geometric_mean(ratios),
                                *std::min_element(ratios.begin(), ratios.end())));
  }
  return lines;
}

std::string to_text(const Results& results) {
  std::vector<std::string> rows(results.runs.size() + 1);
  for (const Column& column : tabulate(results)) {
    std::size_t width = 0;
    for (const std::string& cell : column.cells) width = std::max(width, cell.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row] += column.is_text ? fmt::format("{:<{}}  ", column.cells[row], width)
                                  : fmt::format("{:>{}}  ", column.cells[row], width);
    }
  }
  std::string text = heading(results) + "\n";
  for (const std::string& row : rows) text += row.substr(0, row.find_last_not_of(' ') + 1) + "\n";
  for (const std::string& line : summary(results)) text += line + "\n";
  return text;
}

}  // namespace kiln::bench
