// An archiver in small: it makes up text and pictures, compresses them in three ways and checks the round trip.
// Unlike js and json it spends its time in loops, with cache misses, divisions and branches on data.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  uint8_t *data;
  size_t size, room;
} Bytes;

static uint64_t seed;

static uint32_t draw(uint32_t limit) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(seed >> 33) % limit;
}

static void *checked(void *memory) {
  if (!memory) abort();
  return memory;
}

static void put(Bytes *b, unsigned byte) {
  if (b->size == b->room) b->data = checked(realloc(b->data, b->room = 2 * b->room + 64));
  b->data[b->size++] = (uint8_t)byte;
}

static void put_number(Bytes *b, size_t n) {
  for (; n >= 128; n >>= 7) put(b, n | 128);
  put(b, n);
}

static size_t get_number(const uint8_t **at) {
  size_t n = 0;
  for (int shift = 0;; shift += 7) {
    unsigned byte = *(*at)++;
    n |= (size_t)(byte & 127) << shift;
    if (byte < 128) return n;
  }
}

static Bytes make_text(size_t size) {
  enum { WORDS = 3000 };
  static char words[WORDS][12];
  for (int i = 0; i < WORDS; i++) {
    int length = 2 + draw(9);
    for (int j = 0; j < length; j++) words[i][j] = j % 2 ? "aeiou"[draw(5)] : "tnshrdlcmwfgpb"[draw(1 + draw(14))];
    words[i][length] = 0;
  }
  Bytes text = {0};
  while (text.size < size) {
    for (const char *c = words[draw(1 + draw(1 + draw(WORDS)))]; *c; c++) put(&text, *c);
    if (draw(12) == 0) put(&text, '.');
    put(&text, draw(20) ? ' ' : '\n');
  }
  return text;
}

static int predict(int left, int up, int corner) {
  int guess = left + up - corner, a = abs(guess - left), b = abs(guess - up), c = abs(guess - corner);
  return a <= b && a <= c ? left : b <= c ? up : corner;
}

// The picture is a fractal, stored as the errors of a predictor.
static Bytes make_picture(int side) {
  uint8_t *pixels = checked(calloc(side + 1, side + 1));
  Bytes errors = {0};
  double zoom = 2.0 + draw(100) / 100.0;
  for (int y = 1; y <= side; y++)
    for (int x = 1; x <= side; x++) {
      double re = 0, im = 0, cx = zoom * x / side - 2, cy = zoom * y / side - 1;
      int n = 0;
      for (; n < 24 && re * re + im * im < 4; n++) {
        double next = re * re - im * im + cx;
        im = 2 * re * im + cy, re = next;
      }
      uint8_t *p = &pixels[y * (side + 1) + x];
      *p = (uint8_t)(n * 10 + (draw(8) == 0));
      put(&errors, *p - predict(p[-1], p[-side - 1], p[-side - 2]));
    }
  free(pixels);
  return errors;
}

enum { MIN_MATCH = 4, HASH_BITS = 15, TRIES = 12 };

static uint32_t hash(const uint8_t *at) {
  uint32_t word = at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
  return word * 2654435761u >> (32 - HASH_BITS);
}

static size_t longest_match(Bytes in, size_t at, int32_t candidate, const int32_t *earlier, size_t *distance) {
  size_t best = 0;
  for (int tries = TRIES; candidate >= 0 && tries > 0; candidate = earlier[candidate], tries--) {
    size_t n = 0;
    while (at + n < in.size && in.data[candidate + n] == in.data[at + n]) n++;
    if (n > best) best = n, *distance = at - candidate;
  }
  return best;
}

static Bytes match(Bytes in) {
  static int32_t latest[1 << HASH_BITS];
  memset(latest, -1, sizeof latest);
  int32_t *earlier = checked(malloc(in.size * sizeof *earlier));
  Bytes out = {0};
  size_t done = 0, distance = 0;
  for (size_t at = 0; at + MIN_MATCH <= in.size; at++) {
    int32_t *slot = &latest[hash(in.data + at)];
    size_t length = at < done ? 0 : longest_match(in, at, *slot, earlier, &distance);
    earlier[at] = *slot, *slot = (int32_t)at;
    if (length < MIN_MATCH) continue;
    put_number(&out, at - done);
    while (done < at) put(&out, in.data[done++]);
    put_number(&out, length);
    put_number(&out, distance);
    done += length;
  }
  put_number(&out, in.size - done);
  while (done < in.size) put(&out, in.data[done++]);
  free(earlier);
  return out;
}

static Bytes unmatch(Bytes in) {
  Bytes out = {0};
  for (const uint8_t *at = in.data;;) {
    for (size_t n = get_number(&at); n > 0; n--) put(&out, *at++);
    if (at == in.data + in.size) return out;
    size_t length = get_number(&at), distance = get_number(&at);
    while (length--) put(&out, out.data[out.size - distance]);
  }
}

// A binary arithmetic coder, which predicts each bit from the byte before.
typedef struct {
  uint32_t low, high, value;
  uint16_t chance[256][256];
} Coder;

static Coder *new_coder(void) {
  Coder *c = checked(calloc(1, sizeof *c));
  c->high = UINT32_MAX;
  for (int i = 0; i < 256 * 256; i++) c->chance[i / 256][i % 256] = 2048;
  return c;
}

static uint32_t middle(const Coder *c, uint16_t chance) { return c->low + ((c->high - c->low) >> 12) * chance; }

static void narrow(Coder *c, uint16_t *chance, int bit) {
  if (bit) {
    c->high = middle(c, *chance);
    *chance += (4096 - *chance) >> 4;
  } else {
    c->low = middle(c, *chance) + 1;
    *chance -= *chance >> 4;
  }
}

static int settled(const Coder *c) { return (c->low ^ c->high) >> 24 == 0; }
static void shift(Coder *c) { c->low <<= 8, c->high = c->high << 8 | 255; }

static Bytes encode(Bytes in) {
  Coder *c = new_coder();
  Bytes out = {0};
  put_number(&out, in.size);
  for (size_t i = 0; i < in.size; i++)
    for (int node = 1, place = 7; place >= 0; place--) {
      int bit = in.data[i] >> place & 1;
      narrow(c, &c->chance[i ? in.data[i - 1] : 0][node], bit);
      node = 2 * node + bit;
      for (; settled(c); shift(c)) put(&out, c->low >> 24);
    }
  for (int i = 0; i < 4; i++, shift(c)) put(&out, c->low >> 24);
  free(c);
  return out;
}

static Bytes decode(Bytes in) {
  Coder *c = new_coder();
  Bytes out = {0};
  const uint8_t *at = in.data;
  size_t size = get_number(&at);
  for (int i = 0; i < 4; i++) c->value = c->value << 8 | *at++;
  for (int node = 0; out.size < size; put(&out, node)) {
    uint16_t *chances = c->chance[node & 255];
    for (node = 1; node < 256;) {
      int bit = c->value <= middle(c, chances[node]);
      narrow(c, &chances[node], bit);
      node = 2 * node + bit;
      for (; settled(c); shift(c)) c->value = c->value << 8 | *at++;
    }
  }
  free(c);
  return out;
}

enum { BLOCK = 8192, DEPTH = 48 };

static int compare_rotations(const uint8_t *block, int size, int a, int b) {
  for (int i = 0; i < DEPTH; i++) {
    int difference = block[(a + i) % size] - block[(b + i) % size];
    if (difference) return difference;
  }
  return a - b;
}

static void sort_rotations(const uint8_t *block, int size, int *order, int n) {
  while (n > 1) {
    int pivot = order[n / 2], i = 0, j = n - 1;
    while (i <= j) {
      while (order[i] != pivot && compare_rotations(block, size, order[i], pivot) < 0) i++;
      while (order[j] != pivot && compare_rotations(block, size, order[j], pivot) > 0) j--;
      if (i > j) break;
      int other = order[i];
      order[i++] = order[j], order[j--] = other;
    }
    sort_rotations(block, size, order, j + 1);
    order += i, n -= i;
  }
}

// Block sorting and move-to-front, on every eighth block. Only the size of the result is of interest.
static Bytes sort_blocks(Bytes in) {
  static int order[BLOCK];
  uint8_t recent[256];
  for (int i = 0; i < 256; i++) recent[i] = (uint8_t)i;
  Bytes out = {0};
  for (size_t start = 0; start < in.size; start += 8 * BLOCK) {
    int size = in.size - start < BLOCK ? (int)(in.size - start) : BLOCK;
    for (int i = 0; i < size; i++) order[i] = i;
    sort_rotations(in.data + start, size, order, size);
    for (int i = 0; i < size; i++) {
      uint8_t byte = in.data[start + (order[i] + size - 1) % size], held = recent[0];
      int rank = 0;
      while (held != byte) {
        uint8_t next = recent[++rank];
        recent[rank] = held, held = next;
      }
      recent[0] = byte;
      put(&out, rank);
    }
  }
  return out;
}

static uint32_t checksum(uint32_t sum, Bytes b) {
  for (size_t i = 0; i < b.size; i++) {
    sum ^= b.data[i];
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return sum;
}

static uint32_t round_trip(uint32_t sum, Bytes file) {
  Bytes matched = match(file), packed = encode(matched), decoded = decode(packed), back = unmatch(decoded);
  if (back.size != file.size || memcmp(back.data, file.data, file.size) != 0) abort();
  Bytes ranks = sort_blocks(file), rival = encode(ranks);
  sum = checksum(sum, packed) + (uint32_t)rival.size;
  Bytes all[] = {file, matched, packed, decoded, back, ranks, rival};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) free(all[i].data);
  return sum;
}

int main(int argc, char **argv) {
  int train = argc == 2 && strcmp(argv[1], "train") == 0;
  if (!train && (argc != 2 || strcmp(argv[1], "ref") != 0)) {
    fputs("usage: pack train|ref\n", stderr);
    return 2;
  }
  seed = train ? 1 : 2;
  uint32_t sum = 0;
  for (int i = 0; i < (train ? 4 : 7); i++) {
    sum = round_trip(sum, make_text(train ? 400000 : 700000));
    sum = round_trip(sum, make_picture(train ? 500 : 400));
  }
  printf("%08x\n", sum);
  return 0;
}
