#include "cli/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kiln::cli {
namespace {

// The plotting area, in pixels. The legend lies to its right.
constexpr double left = 70;
constexpr double right = 560;
constexpr double top = 36;
constexpr double bottom = 340;
constexpr int legend_step = 18;

constexpr std::array palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                             "#56b4e9", "#6a3d9a", "#7f7f7f", "#8c564b", "#111111"};

/// Maps values to pixels, with round numbers at the ticks.
class Axis {
 public:
  Axis(const Chart& chart, double Point::*coordinate, bool is_logarithmic, double from, double to)
      : is_logarithmic_(is_logarithmic), from_(from), to_(to) {
    double least = HUGE_VAL;
    double most = 0;
    for (const Curve& curve : chart.curves) {
      for (const Point& point : curve.points) {
        least = std::min(least, point.*coordinate);
        most = std::max(most, point.*coordinate);
      }
    }
    const auto decade = [](double value) { return std::pow(10.0, std::floor(std::log10(value))); };
    const double width = std::max(most - std::min(least, 0.0), 1e-300);
    double step = decade(width / 4);
    if (width > 20 * step) {
      step *= 5;
    } else if (width > 8 * step) {
      step *= 2;
    }
    double count = least < 0 ? std::floor(least / step) : 0;
    ticks_.push_back(is_logarithmic ? decade(least) : count * step);
    while (ticks_.size() < 2 || ticks_.back() < most) {
      ticks_.push_back(is_logarithmic ? ticks_.back() * 10 : ++count * step);
    }
  }

  [[nodiscard]] const std::vector<double>& ticks() const { return ticks_; }

  [[nodiscard]] double pixel(double value) const {
    const double part =
        is_logarithmic_
            ? std::log(value / ticks_.front()) / std::log(ticks_.back() / ticks_.front())
            : (value - ticks_.front()) / (ticks_.back() - ticks_.front());
    return from_ + part * (to_ - from_);
  }

 private:
  bool is_logarithmic_;
  double from_;
  double to_;
  std::vector<double> ticks_;
};

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_markup(text));
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#ddd"/>)", x1, y1, x2, y2);
}

const char* colour_of(const Curve& curve) { return palette[curve.colour % palette.size()]; }

std::string draw(const Curve& curve, const Axis& x, const Axis& y) {
  std::string corners;
  std::string marks;
  for (const Point& point : curve.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
    if (point.label.empty()) continue;
    marks += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"><title>{}</title></circle>)",
        x.pixel(point.x), y.pixel(point.y),
        curve.stroke == Stroke::dashed ? "white" : colour_of(curve), escape_markup(point.label));
  }
  return fmt::format(
      R"(<g stroke="{}"><polyline points="{}" fill="none" stroke-width="{}" stroke-dasharray="{}"/>{}</g>)",
      colour_of(curve), corners, curve.stroke == Stroke::none ? 0 : 2,
      curve.stroke == Stroke::dashed ? "5 4" : "none", marks);
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string to_svg(const Chart& chart) {
  const Axis x(chart, &Point::x, chart.is_x_logarithmic, left, right);
  const Axis y(chart, &Point::y, chart.is_y_logarithmic, bottom, top);
  std::string body = text_at((left + right) / 2, top - 16, "middle", chart.title) +
                     text_at((left + right) / 2, bottom + 40, "middle", chart.x_label) +
                     R"svg(<g transform="rotate(-90)">)svg" +
                     text_at(-(top + bottom) / 2, 14, "middle", chart.y_label) + "</g>\n";
  for (const double tick : x.ticks()) {
    body += grid_line(x.pixel(tick), top, x.pixel(tick), bottom) +
            text_at(x.pixel(tick), bottom + 18, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    body += grid_line(left, y.pixel(tick), right, y.pixel(tick)) +
            text_at(left - 6, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  double legend = top;
  for (const Curve& curve : chart.curves) {
    body += "\n" + draw(curve, x, y);
    if (curve.name.empty()) continue;
    body += fmt::format(R"(<circle cx="{}" cy="{}" r="5" fill="{}"/>)", right + 22, legend,
                        colour_of(curve)) +
            text_at(right + 34, legend + 4, "start", curve.name);
    legend += legend_step;
  }
  return fmt::format("<svg width=\"820\" height=\"{}\" font-size=\"13\">\n{}\n</svg>\n",
                     std::max(bottom + 52, legend), body);
}

std::string to_svg_file(const Chart& chart) {
  return to_svg(chart).insert(std::size("<svg") - 1, R"( xmlns="http://www.w3.org/2000/svg")");
}

}  // namespace kiln::cli
