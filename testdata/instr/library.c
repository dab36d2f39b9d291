int NAME(int n) {
  int sum = 0;
  for (volatile int i = 0; i < n; i++)
    if (i % 2 == 1 && n > 2)
      sum += i;
  return sum;
}
