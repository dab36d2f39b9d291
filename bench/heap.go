package main

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"os"
	"strings"
)

// heapProgram has a call stack for each number below stacks. Two bits of the number choose the callee at each of nine levels,
// two calls in five go through an inlined function, and the last level allocates.
func heapProgram(stacks int) string {
	const levels, ways, widest = 9, 4, 500
	const inlined, outlined = "static inline __attribute__((always_inline))", "__attribute__((noinline))"
	random := rand.New(rand.NewPCG(1, 2))
	width := func(level int) int { return min(1<<(2*level), widest) }
	var text strings.Builder
	for i := range width(levels) {
		fmt.Fprintf(&text, "%s char *get%d() { return new char[%d]; }\n", inlined, i, 8+random.IntN(57))
		fmt.Fprintf(&text, "%s long step%d_%d(long n, bool touch) {\n  char *volatile p = get%[3]d();\n  if (touch) *(volatile char *)p = 1;\n  delete[] p;\n  return n;\n}\n", outlined, levels, i)
	}
	for level := levels - 1; level >= 0; level-- {
		for i := range width(level) {
			var cases strings.Builder
			for way, next := range random.Perm(width(level + 1))[:ways] {
				callee := fmt.Sprintf("step%d_%d", level+1, next)
				if random.IntN(5) < 2 {
					helper := fmt.Sprintf("through%d_%d_%d", level, i, way)
					fmt.Fprintf(&text, "%s long %s(long n, bool touch) { return %s(n, touch) ^ 1; }\n", inlined, helper, callee)
					callee = helper
				}
				fmt.Fprintf(&cases, "  case %d: return %s(n >> 2, touch) + %d;\n", way, callee, way+1)
			}
			fmt.Fprintf(&text, "%s long step%d_%d(long n, bool touch) {\n  switch (n & 3) {\n%s  }\n  return 0;\n}\n", outlined, level, i, &cases)
		}
	}
	fmt.Fprintf(&text, "int main() {\n#pragma nounroll\n  for (long n = 0; n < %d; n++) step0_0(n, n %% 3);\n}\n", stacks)
	return text.String()
}

func heapRace(l *lab) (race, error) {
	source := l.inWork("heap.cpp")
	if err := os.WriteFile(source, []byte(heapProgram(200_000)), 0o666); err != nil {
		return race{}, err
	}
	binary, err := l.deriveFrom("heap", command{"clang++-22", "-O1", "-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", "-fmemory-profile", "-Wl,--build-id", source})
	if err != nil {
		return race{}, err
	}
	raw, err := l.derive("heap.memprofraw", func(path string) error {
		profile, err := l.output(command{"env", "MEMPROF_OPTIONS=log_path=stdout", binary})
		return errors.Join(err, os.WriteFile(path, []byte(profile), 0o666))
	})
	return race{
		ours: l.convert(raw, "--binary", binary, "--to", "instr-indexed"), peer: command{profdata, "merge", raw, "--profiled-binary", binary},
		input: raw, agree: sameHeapSites,
	}, err
}

// sameHeapSites compares in any order, as the peer keeps that of the profiler's hash table.
func sameHeapSites(l *lab, ours, peer string) (string, error) {
	var digests [2]siteDigest
	seed := maphash.MakeSeed()
	for i, path := range []string{ours, peer} {
		digests[i].seed = seed
		if _, err := l.stream(command{profdata, "show", "--memory", path}, &digests[i]); err != nil {
			return "", err
		}
	}
	if a, b := digests[0], digests[1]; a.sites != b.sites || a.sum != b.sum || a.sites == 0 {
		return "", fmt.Errorf("the sites differ; ours has %d and the peer's %d", a.sites, b.sites)
	}
	return fmt.Sprintf("the same %d sites", digests[0].sites), nil
}

// siteDigest adds up a hash of each site with its record's GUID. The text is some 400 MB.
type siteDigest struct {
	seed             maphash.Seed
	rest, guid, site []byte
	sites, sum       uint64
}

func (d *siteDigest) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if d.rest = append(d.rest, line...); line[len(line)-1] == '\n' {
			d.take(d.rest)
			d.rest = d.rest[:0]
		}
	}
	return len(text), nil
}

func (d *siteDigest) take(line []byte) {
	if bytes.HasPrefix(line, []byte("        ")) {
		d.site = append(d.site, line...)
		return
	}
	if len(d.site) > 0 {
		d.sites, d.sum = d.sites+1, d.sum+maphash.Bytes(d.seed, append(d.site, d.guid...))
	}
	if d.site = d.site[:0]; bytes.HasPrefix(line, []byte("  - GUID:")) {
		d.guid = append(d.guid[:0], line...)
	}
}
