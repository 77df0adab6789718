#include "cli/command.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <charconv>
#include <cstdio>

#include "cli/text.hpp"
#include "kiln/comm.hpp"
#include "kiln/error.hpp"

namespace kiln::cli {
namespace {

ExitStatus status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::out_of_memory:
    case ErrorKind::device:
    case ErrorKind::internal:
      return work_failed;
    default:
      return bad_input;
  }
}

int report(const Comm& world, const std::string& message, ExitStatus status) {
  world.abort("kiln: " + message, status);
  return status;
}

/// CLI11 reads 010 as 8, and a number that is too large as the largest, so this rewrites the text.
std::string to_plain_decimal(std::string& text) {
  std::int64_t value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + text.starts_with('+'), last, value);
  if (error == std::errc::result_out_of_range) return text + " has too many digits";
  if (error != std::errc() || end != last) return "'" + text + "' is not a whole number";
  text = std::to_string(value);
  return "";
}

/// An unset shell variable gives an empty value, which would pass for 0 or for the default.
std::string check_not_empty(const std::string& text) {
  return text.empty() ? "the value is empty" : "";
}

template <class T>
Option add_single(CLI::App& app, const std::string& names, T& value, const std::string& help) {
  CLI::Option* option = app.add_option(names, value, help)->capture_default_str();
  return Option(std::is_integral_v<T> ? option->transform(CLI::Validator(to_plain_decimal, ""))
                                      : option->check(check_not_empty, "", "not empty"));
}

/// CLI11's message, unless a subcommand is missing or misspelt.
std::string describe(const CLI::ParseError& error, const CLI::App& app) {
  if (app.get_require_subcommand_min() == 0) return error.what();
  const std::vector<std::string> words = app.remaining();
  if (words.empty() && !app.get_subcommands().empty())
    return describe(error, *app.get_subcommands().front());
  std::vector<std::string> names;
  for (const CLI::App* child : app.get_subcommands({})) names.push_back(child->get_name());
  return words.empty()
             ? "name a subcommand: " + join(names)
             : fmt::format("'{}' is not one of the subcommands {}", words[0], join(names));
}

}  // namespace

Option& Option::may_be_empty() {
  option_->get_validator("not empty")->active(false);
  return *this;
}

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::range(std::int64_t least, std::int64_t most) {
  option_->check(CLI::Range(least, most));
  return *this;
}

Option& Option::choices(const std::vector<std::string>& values) {
  option_->transform(CLI::IsMember(values, CLI::ignore_case));
  return *this;
}

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
  app_->require_subcommand(1);
  CLI::App* child = app_->add_subcommand(name, description);
  child->require_subcommand(0, 1);
  return {*child, *status_};
}

Option Command::option(const std::string& names, std::string& value, const std::string& help) {
  return add_single(*app_, names, value, help);
}

Option Command::option(const std::string& names, int& value, const std::string& help) {
  return add_single(*app_, names, value, help);
}

Option Command::option(const std::string& names, std::int64_t& value, const std::string& help) {
  return add_single(*app_, names, value, help);
}

Option Command::option(const std::string& names, double& value, const std::string& help) {
  return add_single(*app_, names, value, help);
}

Option Command::option(const std::string& names, std::vector<std::string>& values,
                       const std::string& help) {
  return Option(app_->add_option(names, values, help)->allow_extra_args(false));
}

Option Command::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

void Command::device_option(std::string& name) {
  option("--device", name, "As `kiln info` lists it; by default KILN_DEVICE, or else the best one")
      .value_name("NAME");
}

void Command::json_flag(bool& value) {
  flag("--json", value, "Print the report as one JSON object");
}

std::vector<std::string> Command::given() const {
  std::vector<std::string> names;
  for (const CLI::Option* option : app_->get_options()) {
    if (option->count() > 0) names.push_back(option->get_name());
  }
  return names;
}

bool Command::has(const std::string& name) const { return app_->count(name) > 0; }

void Command::footer(const std::string& text) { app_->footer(text); }

void Command::on_run(std::function<ExitStatus()> action) {
  app_->callback([action = std::move(action), self = *this] {
    if (const int ranks = Comm::world().size(); ranks > 1 && !*self.runs_on_ranks_) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("'{}' runs as one process, but a launcher has started {} (with "
                              "KILN_MPI=0, each runs alone)",
                              self.app_->get_name(), ranks));
    }
    *self.status_ = action();
  });
}

void Command::on_report(std::function<void(bool)> print) {
  const auto as_json = std::make_shared<bool>(false);
  json_flag(*as_json);
  on_run([as_json, print = std::move(print)] {
    print(*as_json);
    return success;
  });
}

void note(const std::string& line) {
  std::fflush(stdout);
  if (Comm::world().rank() == 0) fmt::print(stderr, "{}\n", line);
}

int run(int argc, const char* const* argv, const std::function<void(Command&)>& declare) {
  CLI::App app("Kiln: kernels and high-order finite elements on the device of your choice", "kiln");
  int status = success;
  Comm world;
  try {
    world = Comm::world();
    if (world.rank() != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) {
      throw Error(ErrorKind::io, "cannot open /dev/null");
    }
    app.set_version_flag("--version", "kiln " KILN_VERSION);
    Command root(app, status);
    declare(root);
    app.parse(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return report(world, "cannot write to standard output", work_failed);
    }
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report(world, fmt::format("{}\nRun with --help for the options.", describe(error, app)),
                  bad_input);
  } catch (const Error& error) {
    return report(world, error.what(), status_of(error.kind()));
  } catch (const std::bad_alloc&) {
    return report(world, "out of memory", work_failed);
  } catch (const std::exception& error) {
    return report(world, error.what(), work_failed);
  }
  return status;
}

void print_json(const JsonObject& report) { fmt::print("{}\n", report_text(report)); }

}  // namespace kiln::cli
