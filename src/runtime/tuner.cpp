// The search, and the store of its winners: a small file for each device model and key, so that
// processes that tune at once cannot lose each other's results.
#include "kiln/tuner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "kiln/cache.hpp"
#include "runtime/cache.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

constexpr std::string_view first_line = "kiln tuning 1";

/// The folder of a device's winners; empty if there is no cache.
std::string folder_of(const Device& device) {
  const std::string cache = cache_folder();
  if (cache.empty()) return {};
  const DeviceInfo& info = device.info();
  const std::string model = fmt::format("{}\n{}\n{}", info.description, info.architecture,
                                        info.is_gpu ? info.compute_units : 0);
  return fmt::format("{}/tuning/{}-{}", cache, device.backend(), hash_of(model));
}

std::string path_of(const Device& device, std::string_view key) {
  const std::string folder = folder_of(device);
  return folder.empty() ? folder : fmt::format("{}/{}.txt", folder, hash_of(key));
}

struct Winner {
  std::string key;
  std::string setting;
};

/// Nothing if the file is missing, cut short, or of a later version.
std::optional<Winner> read_winner(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  const std::vector<std::string> lines = split(text, "\r\n");
  if (lines.size() != 3 || !text.ends_with('\n') || lines[0] != first_line ||
      !lines[1].starts_with("key=") || !lines[2].starts_with("setting=")) {
    return std::nullopt;
  }
  const auto value = [](const std::string& line) { return line.substr(line.find('=') + 1); };
  return Winner{value(lines[1]), value(lines[2])};
}

void write_winner(const std::string& path, std::string_view key, std::string_view setting) {
  if (path.empty()) return;
  detail::write_cache_file(path, fmt::format("{}\nkey={}\nsetting={}\n", first_line, key, setting));
}

void require_one_line(std::string_view text) {
  require(text.find_first_of("\r\n") == std::string_view::npos,
          "a tuner's key or setting must be one line, but this is not: {}", text);
}

template <class Real>
void require_close(const Memory& result, const Memory& expected, double tolerance) {
  const std::vector<Real> found = Buffer<Real>(result).download();
  const std::vector<Real> wanted = Buffer<Real>(expected).download();
  double largest = 0;
  for (const Real value : wanted) {
    if (std::isfinite(value)) largest = std::max<double>(largest, std::abs(value));
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const bool agree = found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i])) ||
                       std::abs(found[i] - wanted[i]) <= tolerance * largest;
    if (!agree) {
      fail(ErrorKind::invalid_argument, "wrong result: entry {} is {}, not {}", i, found[i],
           wanted[i]);
    }
  }
}

}  // namespace

TuningReport Tuner::search(std::string_view key, std::span<const std::string> settings,
                           const std::function<double(const std::string&)>& measure) const {
  constexpr double least_gain = 1.01;
  require(!settings.empty(), "the search for '{}' has no setting to try", key);
  require_one_line(key);
  for (const std::string& setting : settings) require_one_line(setting);

  TuningReport report{settings.front(), {{settings.front(), measure(settings.front())}}};
  double to_beat = report.trials.front().seconds / least_gain;
  for (const std::string& setting : settings.subspan(1)) {
    TuningTrial& trial = report.trials.emplace_back(TuningTrial{setting});
    try {
      trial.seconds = measure(setting);
    } catch (const Error& error) {
      trial.rejection = error.what();
      continue;
    }
    if (trial.seconds < to_beat) {
      to_beat = trial.seconds;
      report.best = setting;
    }
  }
  write_winner(path_of(device_, key), key, report.best);
  return report;
}

std::optional<std::string> Tuner::recall(std::string_view key) const {
  const std::optional<Winner> winner = read_winner(path_of(device_, key));
  if (!winner || winner->key != key) return std::nullopt;
  return winner->setting;
}

void Tuner::forget(std::string_view key) const {
  const std::string path = path_of(device_, key);
  std::error_code error;
  if (is_regular_file(path) && !std::filesystem::remove(path, error) && error) {
    fail(ErrorKind::io, "cannot remove '{}': {}", path, error.message());
  }
}

std::map<std::string, std::string> Tuner::winners() const {
  std::map<std::string, std::string> all;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(folder_of(device_), missing)) {
    if (file.path().extension() != ".txt") continue;
    if (const std::optional<Winner> winner = read_winner(file.path())) {
      all[winner->key] = winner->setting;
    }
  }
  return all;
}

double Tuner::time(const std::function<void()>& work) const {
  constexpr double batch_seconds = 1e-3;
  constexpr int most_calls = 1024;
  int calls = 1;
  const auto time_batch = [&] {
    const Event start = device_.record();
    for (int i = 0; i < calls; ++i) work();
    return seconds_between(start, device_.record());
  };
  while (time_batch() < batch_seconds && calls < most_calls) calls *= 2;
  std::array<double, 5> seconds{};
  std::generate(seconds.begin(), seconds.end(), time_batch);
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2] / calls;
}

void Tuner::require_same(const Memory& result, const Memory& expected) {
  require(result.element_type() == expected.element_type() &&
              result.size_bytes() == expected.size_bytes(),
          "wrong result: {} bytes of {}, not {} bytes of {}", result.size_bytes(),
          to_string(result.element_type()), expected.size_bytes(),
          to_string(expected.element_type()));
  if (expected.empty()) return;
  if (expected.element_type() == ElementType::float64) {
    require_close<double>(result, expected, 1e-11);
  } else if (expected.element_type() == ElementType::float32) {
    require_close<float>(result, expected, 1e-4);
  } else {
    const auto found = Buffer<std::byte>(result).download();
    const auto wanted = Buffer<std::byte>(expected).download();
    const auto differing = std::mismatch(found.begin(), found.end(), wanted.begin()).first;
    require(differing == found.end(), "wrong result: entry {} differs",
            (differing - found.begin()) / size_of(expected.element_type()));
  }
}

}  // namespace kiln
