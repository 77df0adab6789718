#include "cli/completion.hpp"

#include <fmt/core.h>

#include <memory>

namespace kiln::cli {
namespace {

// It reads the subcommands and options from the help, so it never falls behind them.
constexpr std::string_view script = R"script(_kiln() {
  local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} word words help
  local -a command=()
  _kiln_subcommands() { sed -n '/^S[Uu][Bb][Cc]/,/^$/s/^  \([a-z][a-z0-9-]*\).*/\1/p' <<<"$help"; }
  help=$("$program" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _kiln_subcommands | grep -qxF -- "$word" || break
    command+=("$word")
    help=$("$program" "${command[@]}" --help 2>/dev/null)
  done
  if [[ ${COMP_WORDS[COMP_CWORD-1]} =~ ^(-m|--mode|-d|--device)$ ]]; then
    words=$("$program" modes | sed '1d; s/ .*//')
  elif [[ $current == -* ]]; then
    words=$(sed -n '/^ \{2,10\}-/{s/^ *//; s/  .*//; p;}' <<<"$help" | grep -oE -- '--[a-z][a-z0-9-]*')
  else
    words=$(_kiln_subcommands)
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _kiln kiln
)script";

}  // namespace

void add_completion(Command& kiln) {
  for (const std::string name : {"completion", "autocomplete"}) {
    Command command =
        kiln.subcommand(name, name == "completion" ? "Print a script for completion in a shell"
                                                   : "OCCA's name for completion");
    const auto shell = std::make_shared<std::string>("bash");
    command.option("SHELL", *shell, "The shell").choices({"bash", "zsh"});
    command.footer("Add to the shell's start-up file: eval \"$(kiln completion bash)\"");
    command.on_run([shell] {
      fmt::print("{}{}", *shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "",
                 script);
      return success;
    });
  }
}

}  // namespace kiln::cli
