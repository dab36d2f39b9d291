// A program with two shared libraries: both are library.c, with NAME defined as one and as two.
int one(int), two(int);

int main(int argc, char **argv) {
  int sum = 0;
  for (int i = 0; i < 10; i++)
    sum += i < 7 ? one(i) : two(i);
  return sum == -argc;
}
