#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kiln/io/json.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace kiln::cli {

enum ExitStatus : int { success = 0, work_failed = 1, bad_input = 2 };

/// What `--json` prints.
void print_json(const JsonObject& report);

/// One option of a command, for adding constraints to it.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  /// An option with one value otherwise refuses an empty one.
  Option& may_be_empty();
  Option& range(std::int64_t least, std::int64_t most);
  Option& choices(const std::vector<std::string>& values);
  /// What the help shows in place of the value's type.
  Option& value_name(const std::string& name);

 private:
  CLI::Option* option_;
};

/// The `kiln` command or one of its subcommands. This is the only client of CLI11, whose header is
/// too slow to compile for each subcommand.
class Command {
 public:
  Command(CLI::App& app, int& status) : app_(&app), status_(&status) {}

  Command subcommand(const std::string& name, const std::string& description);

  /// `names` is "-o,--output" or, for a positional argument, "MESH". `value` holds the default and
  /// must outlive the command. A vector option repeats, with one value each time.
  Option option(const std::string& names, std::string& value, const std::string& help);
  Option option(const std::string& names, int& value, const std::string& help);
  Option option(const std::string& names, std::int64_t& value, const std::string& help);
  Option option(const std::string& names, double& value, const std::string& help);
  Option option(const std::string& names, std::vector<std::string>& values,
                const std::string& help);
  Option flag(const std::string& names, bool& value, const std::string& help);

  /// `--device` and `--json`, which are the same in every subcommand.
  void device_option(std::string& name);
  void json_flag(bool& value);

  /// The long names of the options and arguments that the command line has, once it is read.
  [[nodiscard]] std::vector<std::string> given() const;
  [[nodiscard]] bool has(const std::string& name) const;

  /// Text that follows the options in the help.
  void footer(const std::string& text);

  /// Lets a launcher start the command on several ranks; others refuse that. Rank 0 alone has a
  /// standard output and shows progress, and an exception on any rank ends them all.
  void runs_on_ranks() { *runs_on_ranks_ = true; }

  /// What the command does once its arguments are read.
  void on_run(std::function<ExitStatus()> action);
  /// The same for a command that only prints. This adds `--json`, and passes on its value.
  void on_report(std::function<void(bool as_json)> print);

 private:
  CLI::App* app_;
  int* status_;
  std::shared_ptr<bool> runs_on_ranks_ = std::make_shared<bool>(false);
};

/// Writes a line to standard error, on rank 0 alone, after all that has been printed.
void note(const std::string& line);

/// Reads the arguments with the commands that `declare` adds, runs the chosen one, reports any
/// error on standard error, and returns the exit status.
int run(int argc, const char* const* argv, const std::function<void(Command&)>& declare);

}  // namespace kiln::cli
