//! Iterators, closures and trait objects.
use std::collections::BTreeMap;

#[inline(never)]
fn collatz(mut n: u64) -> usize {
    std::iter::from_fn(|| {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        (n != 1).then_some(n)
    })
    .count()
}

fn main() {
    let measures: [&dyn Fn(u64) -> usize; 2] = [&collatz, &|n| n.to_string().len()];
    let mut seen = BTreeMap::new();
    for n in 1..4000u64 {
        *seen.entry(measures[n as usize % 2](n)).or_insert(0u32) += 1;
    }
    println!("{}", seen.len());
}
