package infer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// placements returns the counts of a loop for many ways in which the same number of samples can fall on it:
// all on one instruction, or most on one and the rest on another.
func placements(t *testing.T, arch objfile.Arch, body string, samples int) (flows []float64) {
	words := strings.Fields(body)
	for most := range words {
		for rest := range words {
			each := make([]int, len(words))
			each[most] += samples - samples/8
			each[rest] += samples / 8
			text := "F: op*3 loop:"
			for i, word := range words {
				text += fmt.Sprintf(" @%d %s", each[i], word)
			}
			s := assemble(arch, text+" @0 end: ret OTHER: op*9 @1 ret TIMED:"+timed(2)+"ret")
			flows = append(flows, s.estimate(t, 1).at("loop"))
		}
	}
	return flows
}

func TestItIsAllOneWhereTheSamplesOfATightLoopFall(t *testing.T) {
	for _, test := range []struct {
		name   string
		arch   objfile.Arch
		body   string
		factor float64
	}{
		{"a sum in a global", objfile.AMD64, "#48010500000000 op #4839c7 if>loop", 1.05},      // add %rax, s(%rip); cmp %rax, %rdi
		{"a sum of an array", objfile.AMD64, "#48030cc7 op #4839c6 if>loop", 1.05},            // add (%rdi,%rax,8), %rcx
		{"a test at the top", objfile.AMD64, "#4839c7 if>end #48014c2408 op jump>loop", 1.05}, // add %rcx, 8(%rsp)
		{"a chain of sums", objfile.ARM64, "op op op op op if>loop", 1.05},
		{"a search", objfile.AMD64, "#48390cc7 if>end op #4839c6 if>loop", 3}, // cmp %rcx, (%rdi,%rax,8)
	} {
		for _, samples := range []int{400, 40000} {
			flows := placements(t, test.arch, test.body, samples)
			least, most, average := slices.Min(flows), slices.Max(flows), float64(samples)/float64(len(strings.Fields(test.body)))
			if most > test.factor*least || least < average/4 || most > 4*average {
				t.Errorf("%s: an average of %g samples gives counts from %g to %g", test.name, average, least, most)
			}
		}
	}
}

// Any instruction may seem to take all the time, but none takes for ever.
func TestManySamplesNeverGiveATinyCount(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		for _, body := range []string{"load op op if>loop", "load load if>end op op op op op op op op op op op op op op if>loop", "op call>OTHER op op"} {
			const samples = 6400
			least := slices.Min(placements(t, arch, body, samples)) * float64(len(strings.Fields(body))+4)
			if least < slowest*samples/2 {
				t.Errorf("%s: %d samples give %g instructions", body, samples, least)
			}
		}
	})
}
