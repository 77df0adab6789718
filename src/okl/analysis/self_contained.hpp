#pragma once
#include <string>
#include <vector>

#include "okl/preprocessor.hpp"

// The two halves of `kiln::self_contained`. Each throws a located compilation error.
namespace kiln::okl {

/// `trusted` names the texts that are no files of the user's.
void require_own_macros(const Preprocessed& input, const std::vector<std::string>& trusted,
                        const std::vector<std::string>& unset_macros);

void require_closed_function(const Preprocessed& input, const std::string& function);

}  // namespace kiln::okl
