// Searches in a random graph that is far larger than the caches. Most of its time goes to waiting for memory,
// and some of its loops do not wait at all, so time says little about how often its code runs.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  uint32_t from, to, length;
} Edge;

typedef struct {
  uint32_t nodes, edge_count;
  uint32_t *first; // by node: where its edges start
  Edge *edges;
} Graph;

#define PHASE __attribute__((noinline)) static

static uint64_t seed;

static uint32_t draw(uint32_t limit) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (seed >> 32) * limit >> 32;
}

static void *zeroed(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) abort();
  return memory;
}

// Half of the edges lead to a neighbour, and the others anywhere.
PHASE Edge *make_edges(uint32_t nodes, uint32_t count) {
  Edge *edges = zeroed(count, sizeof *edges);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t from = draw(nodes), to = draw(2) ? draw(nodes) : from + draw(64);
    edges[i] = (Edge){from, to < nodes ? to : 0, 1 + draw(100)};
  }
  return edges;
}

PHASE Graph index_edges(const Edge *edges, uint32_t nodes, uint32_t count) {
  Graph g = {nodes, count, zeroed(nodes + 2, sizeof *g.first), zeroed(count, sizeof *g.edges)};
  for (uint32_t i = 0; i < count; i++) g.first[edges[i].from + 2]++;
  for (uint32_t node = 0; node < nodes; node++) g.first[node + 2] += g.first[node + 1];
  for (uint32_t i = 0; i < count; i++) g.edges[g.first[edges[i].from + 1]++] = edges[i];
  return g;
}

PHASE uint64_t sum_of_hops(const Graph *g, uint32_t start) {
  uint32_t *hops = zeroed(g->nodes, sizeof *hops), *queue = zeroed(g->nodes, sizeof *queue), end = 0;
  uint64_t sum = 0;
  hops[queue[end++] = start] = 1;
  for (uint32_t next = 0; next < end; next++) {
    uint32_t node = queue[next];
    for (uint32_t i = g->first[node]; i < g->first[node + 1]; i++) {
      uint32_t to = g->edges[i].to;
      if (hops[to]) continue;
      sum += hops[to] = hops[node] + 1;
      queue[end++] = to;
    }
  }
  free(hops);
  free(queue);
  return sum;
}

static void push(uint64_t *heap, size_t *size, uint64_t item) {
  size_t i = (*size)++;
  for (; i > 0 && heap[(i - 1) / 2] > item; i = (i - 1) / 2) heap[i] = heap[(i - 1) / 2];
  heap[i] = item;
}

static uint64_t pop(uint64_t *heap, size_t *size) {
  uint64_t least = heap[0], item = heap[--*size];
  size_t i = 0;
  for (size_t child; (child = 2 * i + 1) < *size; i = child) {
    if (child + 1 < *size && heap[child + 1] < heap[child]) child++;
    if (item <= heap[child]) break;
    heap[i] = heap[child];
  }
  heap[i] = item;
  return least;
}

PHASE uint64_t sum_of_distances(const Graph *g, uint32_t start, uint32_t nearest) {
  uint32_t *distance = zeroed(g->nodes, sizeof *distance);
  uint64_t *heap = zeroed(g->edge_count + 1, sizeof *heap), sum = 0;
  size_t size = 0;
  distance[start] = 1;
  push(heap, &size, 1ull << 32 | start);
  while (size && nearest) {
    uint64_t item = pop(heap, &size);
    uint32_t node = (uint32_t)item, here = item >> 32;
    if (here > distance[node]) continue;
    sum += here;
    nearest--;
    for (const Edge *e = &g->edges[g->first[node]]; e < &g->edges[g->first[node + 1]]; e++) {
      if (distance[e->to] && distance[e->to] <= here + e->length) continue;
      distance[e->to] = here + e->length;
      push(heap, &size, (uint64_t)distance[e->to] << 32 | e->to);
    }
  }
  free(distance);
  free(heap);
  return sum;
}

static uint32_t root_of(uint32_t *parent, uint32_t node) {
  while (parent[node] != node) node = parent[node] = parent[parent[node]];
  return node;
}

PHASE uint32_t count_components(const Graph *g, uint32_t longest) {
  uint32_t *parent = zeroed(g->nodes, sizeof *parent), count = g->nodes;
  for (uint32_t node = 0; node < g->nodes; node++) parent[node] = node;
  for (const Edge *e = g->edges; e < g->edges + g->edge_count; e++) {
    if (e->length > longest) continue;
    uint32_t a = root_of(parent, e->from), b = root_of(parent, e->to);
    if (a == b) continue;
    parent[a > b ? a : b] = a > b ? b : a;
    count--;
  }
  free(parent);
  return count;
}

// An open-addressing set of all edges finds those that have a twin in the other direction.
PHASE uint32_t count_mutual(const Graph *g) {
  size_t room = 1;
  while (room < g->edge_count + g->edge_count / 2) room *= 2;
  uint64_t *set = zeroed(room, sizeof *set);
  uint32_t count = 0;
  for (const Edge *e = g->edges; e < g->edges + g->edge_count; e++) {
    uint64_t key = e->from < e->to ? (uint64_t)e->from << 32 | e->to : (uint64_t)e->to << 32 | e->from;
    size_t slot = key * 0x9e3779b97f4a7c15 >> 32 & (room - 1);
    while (set[slot] && set[slot] != key) slot = (slot + 1) & (room - 1);
    if (set[slot]) count++;
    set[slot] = key;
  }
  free(set);
  return count;
}

// Each step waits for the one before.
PHASE uint64_t walk(const Graph *g, uint32_t steps) {
  uint64_t length = 0;
  for (uint32_t node = 0; steps--;) {
    uint32_t ways = g->first[node + 1] - g->first[node];
    if (!ways || !draw(50)) {
      node = draw(g->nodes);
      continue;
    }
    const Edge *e = &g->edges[g->first[node] + draw(ways)];
    length += e->length;
    node = e->to;
  }
  return length;
}

int main(int argc, char **argv) {
  int ref = argc > 1 && strcmp(argv[1], "ref") == 0;
  uint32_t nodes = ref ? 3000000 : 1500000, count = 4 * nodes;
  seed = 1 + ref;
  Edge *edges = make_edges(nodes, count);
  Graph g = index_edges(edges, nodes, count);
  uint64_t sum = count_mutual(&g);
  sum = sum * 31 + sum_of_hops(&g, edges[0].from);
  sum = sum * 31 + sum_of_distances(&g, edges[1].from, nodes / 3);
  sum = sum * 31 + count_components(&g, 60);
  sum = sum * 31 + walk(&g, nodes / 2);
  printf("checksum %llx\n", (unsigned long long)sum);
}
