package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/symtab"
)

// figures are the exact measures of a layout in one run.
type figures struct {
	// taken counts jumps, calls and returns with both ends in the program, and inLibraries the others.
	taken, inLibraries uint64
	// pages is the fewest 4 KiB pages that hold 99% of the executed bytes, or zero if that is not known.
	pages   int
	printed string
}

// branchrec runs with an empty environment, which keeps the caller's variables out of the counts, and prints its total.
func (l *lab) branchrec(args ...string) command {
	cache, _ := os.UserCacheDir()
	return command{"env", "-i", "PATH=/usr/bin:/bin", "XDG_CACHE_HOME=" + cache, "sh", "-c", `exec "$@" 2>&1`, "sh", l.script("branchrec", "branchrec")}.with(args...)
}

// count runs a build, which must print what the original did, if that has run. branchrec has no exact counts of the two
// code segments that BOLT makes, so there it takes the total less the branches in libraries, which no layout changes.
func (l *lab) count(binary, input string, original figures) (f figures, err error) {
	file, err := objfile.Open(binary)
	if err != nil {
		return f, err
	}
	rewritten := symtab.Rewritten(file)
	file.Close()
	exact := l.inWork(filepath.Base(binary) + ".exact")
	log, err := l.derive(filepath.Base(binary)+".count", func(path string) error {
		run := l.branchrec("-c", "1000000007", "-o", l.inWork("unsampled.data"))
		if !rewritten {
			run = run.with("--exact", exact)
		}
		printed, err := l.output(run.with("--", binary, input))
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(printed), 0o666)
	})
	if err != nil {
		return f, err
	}
	text, err := os.ReadFile(log)
	match := regexp.MustCompile(`(?s)(.*)branchrec: (\d+) taken`).FindSubmatch(text)
	if match == nil {
		return f, fmt.Errorf("%s has no total of branchrec (%v)", log, err)
	}
	total, _ := strconv.ParseUint(string(match[2]), 10, 64)
	if f.printed = string(match[1]); original.taken > 0 && f.printed != original.printed {
		return f, fmt.Errorf("%s prints %q, and the original %q", binary, f.printed, original.printed)
	}
	if rewritten {
		f.taken = total - original.inLibraries
		return f, nil
	}
	text, err = os.ReadFile(exact)
	f.taken, f.pages = measureExact(string(text))
	f.inLibraries = total - f.taken
	return f, err
}

// measureExact reads the file of branchrec --exact. The last instruction of a range counts as one byte.
func measureExact(text string) (taken uint64, pages int) {
	const page, hotPercent = 4096, 99
	executed, ends := map[uint64]uint64{}, map[uint64]bool{}
	var all, held uint64
	for line := range strings.Lines(text) {
		var a, b, n uint64
		if _, err := fmt.Sscanf(line, "%x->%x:%d", &a, &b, &n); err == nil && ends[a] { // a source in the program ends a range
			taken += n
		} else if _, err := fmt.Sscanf(line, "%x-%x:%d", &a, &b, &n); err == nil {
			ends[b], all = true, all+n*(b+1-a)
			for p := a / page; p <= b/page; p++ {
				executed[p] += n * (min(b+1, (p+1)*page) - max(a, p*page))
			}
		}
	}
	for _, bytes := range slices.Backward(slices.Sorted(maps.Values(executed))) {
		if 100*held >= hotPercent*all {
			break
		}
		held, pages = held+bytes, pages+1
	}
	return taken, pages
}
