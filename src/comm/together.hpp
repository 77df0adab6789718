#pragma once
// Errors that all ranks share, so that none is left waiting for one that has thrown.
#include <exception>
#include <functional>

#include "kiln/comm.hpp"

namespace kiln::comm {

/// Runs `work` on each rank, and gives all of them the error of the first where it threw.
[[nodiscard]] std::exception_ptr attempt(const Comm& comm, const std::function<void()>& work);

/// The same, and throws that error.
inline void together(const Comm& comm, const std::function<void()>& work) {
  if (const std::exception_ptr error = attempt(comm, work)) std::rethrow_exception(error);
}

}  // namespace kiln::comm
