#pragma once
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace kiln::backend {

/// A compiler in the style of GCC, run as a child process, that makes a shared object.
class SystemCompiler : public Compiler {
 public:
  struct Settings {
    Target target;
    std::vector<std::string> flags;
    const char* program_variable;       ///< Names the program, unless a build does.
    const char* flags_variable;         ///< Holds more flags.
    std::vector<std::string> programs;  ///< Otherwise, the first of these that is installed.
    std::vector<std::string> prebuilt_targets;
  };

  explicit SystemCompiler(Settings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] Target target() const override { return settings_.target; }
  [[nodiscard]] std::vector<std::string> flags(Language language) const override;
  [[nodiscard]] std::string locate(const std::string& choice) const override;
  [[nodiscard]] Code compile(const Job& job) const override;
  [[nodiscard]] std::vector<std::string> prebuilt_targets() const override;

 private:
  [[nodiscard]] std::vector<std::string> candidates(const std::string& choice) const;
  Settings settings_;
};

}  // namespace kiln::backend
