// Indexes, compares and checksums made-up records with the hash functions of xxHash, compiled in from its header.
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <xxhash.h>

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_SIZE = 1 << 16, SLOTS = 1 << 12 };

static unsigned char text[TEXT_SIZE + 4096];
static uint32_t table[SLOTS];
static uint64_t state;

static uint32_t below(uint32_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 33) % limit;
}

// Most keys are as short as words, and a few as long as lines.
static size_t key_length(void) { return below(16) ? 1 + below(24) : 25 + below(200); }

static uint64_t count_keys(unsigned keys) {
  uint64_t collisions = 0;
  for (unsigned i = 0; i < keys; i++) {
    const unsigned char *key = text + below(TEXT_SIZE);
    collisions += table[XXH3_64bits(key, key_length()) % SLOTS]++ & 1;
  }
  return collisions;
}

static uint64_t filter_keys(unsigned keys) {
  uint64_t bits = 0;
  for (unsigned i = 0; i < keys; i++) {
    const unsigned char *key = text + below(TEXT_SIZE);
    size_t length = key_length();
    XXH128_hash_t wide = XXH3_128bits_withSeed(key, length, i);
    bits += wide.low64 ^ wide.high64 ^ XXH32(key, length, i) ^ XXH64(key, length, i);
  }
  return bits;
}

static uint64_t checksum_streams(unsigned streams) {
  uint64_t sum = 0;
  for (unsigned i = 0; i < streams; i++) {
    XXH32_state_t narrow;
    XXH64_state_t wide;
    XXH3_state_t fast;
    XXH32_reset(&narrow, 0);
    XXH64_reset(&wide, 0);
    XXH3_64bits_reset(&fast);
    for (unsigned pieces = 1 + below(40); pieces > 0; pieces--) {
      const unsigned char *piece = text + below(TEXT_SIZE);
      size_t length = below(32) ? key_length() : below(2048);
      XXH32_update(&narrow, piece, length);
      XXH64_update(&wide, piece, length);
      XXH3_64bits_update(&fast, piece, length);
    }
    sum += XXH32_digest(&narrow) ^ XXH64_digest(&wide) ^ XXH3_64bits_digest(&fast);
  }
  return sum;
}

int main(int argc, char **argv) {
  if (argc != 2 || (strcmp(argv[1], "train") && strcmp(argv[1], "ref"))) {
    fprintf(stderr, "usage: %s train|ref\n", argv[0]);
    return 2;
  }
  int ref = !strcmp(argv[1], "ref");
  state = ref ? 2027 : 11;
  for (size_t i = 0; i < sizeof text; i++) text[i] = (unsigned char)below(256);
  uint64_t checksum = 0;
  for (unsigned round = 0; round < (ref ? 300u : 100u); round++)
    checksum = checksum * 1000003 + count_keys(ref ? 4000 : 5000) + filter_keys(2000) + checksum_streams(ref ? 120 : 100);
  printf("checksum %llx\n", (unsigned long long)checksum);
}
