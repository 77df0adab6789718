#include "cli/command.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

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

}  // namespace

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
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Option Command::option(const std::string& names, int& value, const std::string& help) {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Option Command::option(const std::string& names, std::int64_t& value, const std::string& help) {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Option Command::option(const std::string& names, double& value, const std::string& help) {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Option Command::option(const std::string& names, std::vector<std::string>& values,
                       const std::string& help) {
  return Option(app_->add_option(names, values, help)->allow_extra_args(false));
}

Option Command::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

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

void note(const std::string& line) {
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
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report(world, fmt::format("{}\nRun with --help for the options.", error.what()),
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

}  // namespace kiln::cli
