#include "common/errors.hpp"

#include "kiln/error.hpp"

namespace kiln::test {

testing::AssertionResult fails_with(const std::function<void()>& action,
                                    std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << word << "' is missing from: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace kiln::test
