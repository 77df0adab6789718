// Prints the sum of the squares of 0 to 9, by way of an installed Kiln.
#include <cstdio>
#include <kiln/device.hpp>

int main() {
  const kiln::Device device("serial");
  const kiln::Buffer<int> squares = device.allocate<int>(10);
  const kiln::Source source{"squares.okl", R"(
    @kernel void square(int* out) {
      for (int i = 0; i < 10; ++i; @tile(4, @outer, @inner)) out[i] = i * i;
    })"};
  device.build(source, "square")(squares);
  int sum = 0;
  for (const int square : squares.download()) sum += square;
  std::printf("%d\n", sum);
}
