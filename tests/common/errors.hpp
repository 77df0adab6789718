#pragma once
#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

namespace kiln::test {

/// Succeeds if `action` throws a `kiln::Error` whose message holds every one of `words`:
/// `EXPECT_TRUE(fails_with([&] { ... }, {"mesh.msh:12", "node 7"}))`.
testing::AssertionResult fails_with(const std::function<void()>& action,
                                    std::initializer_list<std::string_view> words);

}  // namespace kiln::test
