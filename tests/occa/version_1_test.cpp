// Linked with the other tests, this also shows that both sets of rules work in one program.
#define OCCA_API_VERSION 1
#include <gtest/gtest.h>
#include <occa.h>
#include <occa.hpp>

TEST(Version1, CountsCopiesInBytesAndSlicesInEntries) {
  const int values[] = {1, 2, 3, 4};
  int read[] = {0, 0};
  occa::memory a = occa::malloc<int>(4, values);
  EXPECT_EQ(a.size(), sizeof values);
  EXPECT_EQ(a.length(), 4U);
  a.copyFrom(a + 3, sizeof(int), sizeof(int));
  a.copyTo(read, sizeof read, sizeof(int));
  EXPECT_EQ(10 * read[0] + read[1], 43);

  occaMemory b = occaTypedMalloc(4, occaDtypeInt, values, occaDefault);
  EXPECT_EQ(occaMemorySize(b), sizeof values);
  occaCopyMemToPtr(read, b, sizeof(int), sizeof(int), occaDefault);
  EXPECT_EQ(10 * read[0] + read[1], 23);
  occaFree(&b);
}
