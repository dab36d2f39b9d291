// A database in small: it loads rows from text, parses filters, and groups, joins and sorts what passes them.
// It spends its time as Rust programs do: in inlined iterators, enums, trait objects, hashing and B-trees.
use std::collections::{hash_map::DefaultHasher, BTreeMap, BinaryHeap, HashMap};
use std::fmt::Write;
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::iter::Peekable;
use std::str::SplitWhitespace;

// The usual map has random keys, and would probe differently in each run.
type Map<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }

    fn name(&mut self) -> String {
        const SYLLABLES: [&str; 8] = ["ka", "lo", "mi", "ner", "sta", "tu", "vé", "zo"];
        (0..=self.below(3)).map(|_| SYLLABLES[self.below(8) as usize]).collect()
    }

    fn filter(&mut self, depth: u32) -> String {
        match (depth, self.below(4)) {
            (0, 0) => format!("has $1 {}", self.name()),
            (0, 1) => format!("< + $2 $3 {}", self.below(1500)),
            (0, 2) => format!("= % $0 {} 1", 2 + self.below(5)),
            (0, _) => format!("< {} $4", self.name()),
            (_, 0) => format!("not {}", self.filter(depth - 1)),
            (_, 1) => format!("and {} {}", self.filter(depth - 1), self.filter(depth - 1)),
            _ => format!("or {} {}", self.filter(depth - 1), self.filter(depth - 1)),
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Value {
    Null,
    Number(i64),
    Text(String),
}

impl Value {
    fn parse(field: &str) -> Value {
        match field.trim() {
            "" => Value::Null,
            text => text.parse().map_or_else(|_| Value::Text(text.to_lowercase()), Value::Number),
        }
    }

    fn number(&self) -> i64 {
        match self {
            Value::Null => 0,
            Value::Number(n) => *n,
            Value::Text(text) => text.chars().count() as i64,
        }
    }
}

type Row = Vec<Value>;

enum Expression {
    Column(usize),
    Constant(Value),
    Not(Box<Expression>),
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    Apply(fn(&Value, &Value) -> i64, Box<Expression>, Box<Expression>),
}

impl Expression {
    fn parse(words: &mut Peekable<SplitWhitespace>) -> Box<Expression> {
        let word = words.next().expect("the filter ends early");
        let mut operand = || Expression::parse(words);
        Box::new(match word {
            "not" => Expression::Not(operand()),
            "and" => Expression::And(operand(), operand()),
            "or" => Expression::Or(operand(), operand()),
            "+" => Expression::Apply(|a, b| a.number() + b.number(), operand(), operand()),
            "%" => Expression::Apply(|a, b| a.number() % b.number(), operand(), operand()),
            "<" => Expression::Apply(|a, b| (a < b).into(), operand(), operand()),
            "=" => Expression::Apply(|a, b| (a == b).into(), operand(), operand()),
            "has" => Expression::Apply(contains, operand(), operand()),
            _ => match word.strip_prefix('$') {
                Some(column) => Expression::Column(column.parse().expect("a column is a number")),
                None => Expression::Constant(Value::parse(word)),
            },
        })
    }

    fn value(&self, row: &Row) -> Value {
        Value::Number(match self {
            Expression::Column(i) => return row[*i].clone(),
            Expression::Constant(value) => return value.clone(),
            Expression::Not(a) => (!a.holds(row)).into(),
            Expression::And(a, b) => (a.holds(row) && b.holds(row)).into(),
            Expression::Or(a, b) => (a.holds(row) || b.holds(row)).into(),
            Expression::Apply(f, a, b) => f(&a.value(row), &b.value(row)),
        })
    }

    fn holds(&self, row: &Row) -> bool {
        self.value(row).number() != 0
    }
}

fn contains(a: &Value, b: &Value) -> i64 {
    matches!((a, b), (Value::Text(a), Value::Text(b)) if a.contains(b.as_str())).into()
}

trait Report {
    fn write(&self, rows: &[&Row], out: &mut DefaultHasher);
}

struct Group(usize);
struct Join(usize, usize);
struct Sort(usize);
struct Top(usize);

impl Report for Group {
    fn write(&self, rows: &[&Row], out: &mut DefaultHasher) {
        let mut sums = BTreeMap::new();
        for row in rows {
            *sums.entry(&row[self.0]).or_insert(0) += row[2].number();
        }
        sums.hash(out);
    }
}

impl Report for Join {
    fn write(&self, rows: &[&Row], out: &mut DefaultHasher) {
        let mut index: Map<&Value, Vec<&Row>> = Map::default();
        for row in rows {
            index.entry(&row[self.0]).or_default().push(row);
        }
        let partners = rows.iter().filter_map(|row| index.get(&row[self.1]));
        partners.flat_map(|found| found.iter().take(4)).map(|row| row[3].number()).sum::<i64>().hash(out);
    }
}

impl Report for Sort {
    fn write(&self, rows: &[&Row], out: &mut DefaultHasher) {
        let mut sorted = rows.to_vec();
        sorted.sort_by(|a, b| a[self.0].cmp(&b[self.0]).then_with(|| b[3].cmp(&a[3])));
        sorted.dedup_by_key(|row| row[2].number() / 100);
        sorted[..sorted.len().min(50)].hash(out);
    }
}

impl Report for Top {
    fn write(&self, rows: &[&Row], out: &mut DefaultHasher) {
        let mut heap = BinaryHeap::new();
        for row in rows {
            heap.push((row[2].number() - row[3].number(), row[0].number()));
            if heap.len() > self.0 {
                heap.pop();
            }
        }
        heap.into_sorted_vec().hash(out);
    }
}

fn load(random: &mut Random, count: u64) -> Vec<Row> {
    let mut text = String::new();
    for id in 0..count {
        let (name, place) = (random.name(), if random.below(9) == 0 { String::new() } else { random.name() });
        writeln!(text, "{id}, {name}, {}, {:4}, {place}", random.below(1000), random.below(800)).unwrap();
    }
    text.lines().map(|line| line.split(',').map(Value::parse).collect()).collect()
}

fn main() {
    let (seed, tables, count) = match std::env::args().nth(1).as_deref() {
        Some("ref") => (2, 80, 9000),
        _ => (1, 48, 5000),
    };
    let reports: [&dyn Report; 6] = [&Group(1), &Group(3), &Join(1, 4), &Sort(4), &Sort(2), &Top(100)];
    let (mut random, mut out) = (Random(seed), DefaultHasher::new());
    for _ in 0..tables {
        let table = load(&mut random, count);
        for report in reports.iter().cycle().take(24) {
            let filter = Expression::parse(&mut random.filter(3).split_whitespace().peekable());
            let rows: Vec<&Row> = table.iter().filter(|row| filter.holds(row)).collect();
            report.write(&rows, &mut out);
        }
    }
    println!("checksum {:x}", out.finish());
}
