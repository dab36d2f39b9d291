// Virtual calls, for the values of vtables.
struct Shape {
  virtual int corners() const = 0;
};
struct Triangle : Shape {
  int corners() const override { return 3; }
};
struct Square : Shape {
  int corners() const override { return 4; }
};

Triangle triangle;
Square square;
Shape *volatile shapes[] = {&triangle, &square, &square};

int main() {
  int sum = 0;
  for (int i = 0; i < 9; i++)
    sum += shapes[i % 3]->corners();
  return sum != 33;
}
