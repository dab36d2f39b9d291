// Templates, virtual calls, exceptions, lambdas and a static initializer.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

namespace {

struct Shape {
  virtual ~Shape() = default;
  virtual long area() const = 0;
};

struct Square : Shape {
  long side;
  explicit Square(long side) : side(side) {}
  long area() const override { return side * side; }
};

template <int Sides> struct Polygon : Shape {
  long area() const override {
    if (++calls % 5000 == 0)
      throw calls;
    return Sides + calls % 7;
  }
  mutable long calls = 0;
};

std::vector<long> primes(long limit) {
  std::vector<long> found;
  for (long n = 2; n < limit; n++)
    if (std::none_of(found.begin(), found.end(), [n](long p) { return n % p == 0; }))
      found.push_back(n);
  return found;
}

const std::vector<long> sides = primes(600);

} // namespace

int main() {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (long side : sides)
    if (side % 4 == 1)
      shapes.push_back(std::make_unique<Square>(side * 37 % 101));
  shapes.push_back(std::make_unique<Polygon<5>>());
  long total = 0;
  for (int round = 0; round < 200; round++) {
    std::rotate(shapes.begin(), shapes.begin() + round % 7, shapes.end());
    try {
      std::stable_sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
    } catch (long calls) {
      break;
    }
    total += shapes.front()->area();
  }
  std::printf("%ld\n", total);
}
