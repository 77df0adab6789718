#include "tune/command.hpp"

#include <fmt/core.h>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/bakeoff/prepared_case.hpp"
#include "bench/command.hpp"
#include "bench/report/table.hpp"
#include "cli/command.hpp"
#include "cli/value_list.hpp"
#include "cli/values.hpp"
#include "kiln/tuner.hpp"

namespace kiln::tune {
namespace {

struct Options {
  bench::Options cases{.benchmarks = "bp3", .trials = 5, .apply_only = true};
  bool list = false;
  bool forget = false;
};

/// Tunes each operator, and times it before and after.
std::vector<JsonObject> tune_operators(const Device& device, const bench::Options& options) {
  const std::vector<std::string> names = bench::Problem::names();
  std::vector<bench::Problem> problems;
  for (const std::size_t place : cli::parse_names("problem", options.benchmarks, names)) {
    if (const auto problem = bench::Problem::named(names[place])) problems.push_back(*problem);
  }
  std::vector<JsonObject> runs;
  for (bench::Case& c : bench::list_cases(problems, options, bench::large_dofs(device))) {
    bench::PreparedCase prepared(device, std::move(c), options);
    const bench::Run before = prepared.measure();
    prepared.tune();
    const bench::Run after = prepared.measure();
    fmt::print(options.json ? stderr : stdout, "{}: {} before, {} with {}\n", after.name,
               bench::format_seconds(before.time.median), bench::format_seconds(after.time.median),
               after.setting);
    runs.push_back({{"name", after.name},
                    {"seconds", after.time.median},
                    {"setting", after.setting},
                    {"seconds_before", before.time.median},
                    {"setting_before", before.setting}});
  }
  return runs;
}

/// What is remembered for the device, or with `--forget`, what was.
JsonObject list_winners(const Device& device, const Options& options) {
  const Tuner tuner(device);
  JsonObject winners;
  for (const auto& [key, setting] : tuner.winners()) {
    if (options.forget) tuner.forget(key);
    winners.add(key, setting);
    if (!options.cases.json)
      fmt::print("{}{}: {}\n", options.forget ? "forgot " : "", key, setting);
  }
  if (winners.members().empty()) cli::note(fmt::format("Nothing is tuned for {}.", device.name()));
  return winners;
}

/// `--list` and `--forget` are for all the winners on a device, whatever else is named.
void require_alone(const std::string& action, const std::vector<std::string>& given) {
  for (const std::string& name : given) {
    if (name == action || name == "--device" || name == "--json") continue;
    cli::refuse("{} is for all that is tuned on the device, and does not take {}", action, name);
  }
}

cli::ExitStatus run(const Options& options) {
  if (options.list || options.forget)
    require_alone(options.forget ? "--forget" : "--list", options.cases.given);
  const Device device(options.cases.device);
  JsonObject json{{"device", device.name()}};
  if (options.list || options.forget) {
    json.add(options.forget ? "forgotten" : "winners", list_winners(device, options));
  } else {
    json.add("runs", tune_operators(device, options.cases));
  }
  if (options.cases.json) cli::print_json(json);
  return cli::success;
}

}  // namespace

void add_command(cli::Command& kiln) {
  const auto options = std::make_shared<Options>();
  cli::Command command =
      kiln.subcommand("tune", "Find and remember the fastest settings of operators on a device");
  command.option("PROBLEMS", options->cases.benchmarks,
                 "One or more of bp1 to bp6 and bk1 to bk6; bp3 is the operator of 'kiln solve'");
  bench::add_case_options(command, options->cases);
  command.flag("--list", options->list, "Show what is remembered for the device");
  command.flag("--forget", options->forget, "Go back to the defaults on the device");
  command.on_run([options, command] {
    options->cases.given = command.given();
    return run(*options);
  });
}

}  // namespace kiln::tune
