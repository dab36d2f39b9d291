package pprof

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func fixturePath(name string) string { return testenv.Path("testdata", "pprof", name) }

// fixture returns a file as the frame hands it to a reader: not compressed.
func fixture(t testing.TB, name string) []byte {
	data := testenv.ReadFile(t, fixturePath(name))
	if strings.HasSuffix(name, ".pprof") {
		return encode(t, decode(t, data))
	}
	return data
}

func encode(t plugintest.T, p *profile.Profile) []byte {
	var out bytes.Buffer
	if err := p.WriteUncompressed(&out); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

func decode(t plugintest.T, data []byte) *profile.Profile {
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

// newRun prepares the plugin as --for family and --binary would.
func newRun(t plugintest.T, family, options string, binaries ...string) *plugintest.Run {
	run := plugintest.New(t, Plugin(), options)
	run.For, run.Binaries = plugins.Compiler{Family: family}, binaries
	locator, err := locate.New(locate.Config{Binaries: binaries}, &run.Env)
	if err != nil {
		t.Fatalf("%v", err)
	}
	run.Locate = func(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
		return locator.Find(ctx, query)
	}
	return run
}

func fromText(t plugintest.T, text string) *symbolmap.Map {
	return plugintest.New(t, sampletext.Plugin(), "").Decode(t, []byte(text))
}

func expectSamples(t *testing.T, want string, got *symbolmap.Map) {
	t.Helper()
	if diff := maptest.DiffSamples(&fromText(t, want).Samples, &got.Samples); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func expect[T any](t plugintest.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// profileOf makes a profile of stacks such as "7 leaf@10:12 inlined@20:21,caller@30:35": the value, then locations
// from the innermost, each with its lines as name@start:line.
func profileOf(stacks ...string) *profile.Profile {
	b := newBuilder(false)
	addresses := map[string]uint64{}
	for _, text := range stacks {
		words := strings.Fields(text)
		var stack []*profile.Location
		for _, word := range words[1:] {
			var inlined []frames.Frame
			for line := range strings.SplitSeq(word, ",") {
				var f frames.Frame
				fmt.Sscan(strings.NewReplacer("@", " ", ":", " ").Replace(line), &f.Name, &f.Start, &f.Line)
				inlined = append(inlined, f)
			}
			if addresses[word] == 0 {
				addresses[word] = uint64(len(addresses) + 1)
			}
			stack = append(stack, b.location(nil, addresses[word], inlined...))
		}
		n, _ := strconv.ParseUint(words[0], 10, 64)
		b.add(samplesColumn, n, stack...)
	}
	return b.finish(&plugins.Env{})
}

// edgeOracle returns a function that gives the call edges which Go finds in a profile, as "caller offset callee".
func edgeOracle(t *testing.T) func(data []byte) map[string]int {
	tool, path := strings.TrimSpace(string(testenv.Run(t, "", "go", "tool", "-n", "preprofile"))), filepath.Join(t.TempDir(), "profile")
	return func(data []byte) map[string]int {
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		edges := map[string]int{}
		for lines := strings.Split(string(testenv.Run(t, "", tool, "-i", path)), "\n")[1:]; len(lines) >= 3; lines = lines[3:] {
			offset, weight, _ := strings.Cut(lines[2], " ")
			edges[lines[0]+" "+offset+" "+lines[1]], _ = strconv.Atoi(weight)
		}
		return edges
	}
}

// stacksOf lists the samples of one type as profileOf takes them, without start lines.
func stacksOf(p *profile.Profile, index int) map[string]int64 {
	stacks := map[string]int64{}
	for _, s := range p.Sample {
		var locations []string
		for _, l := range s.Location {
			var lines []string
			for _, line := range l.Line {
				lines = append(lines, fmt.Sprintf("%s:%d", line.Function.Name, line.Line))
			}
			locations = append(locations, strings.Join(lines, ","))
		}
		if s.Value[index] != 0 {
			stacks[strings.Join(locations, " ")] += s.Value[index]
		}
	}
	return stacks
}
