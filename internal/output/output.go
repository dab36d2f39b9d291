// Package output says which files no output may replace, for jobs and for the commands that write a text of their own.
package output

import (
	"fmt"
	"os"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
)

// Reads lists the files that a command reads, and that an output must leave alone.
type Reads struct {
	Inputs, Binaries []string
	// Others are named by options.
	Others []string
}

// Occupant says what an output at path would destroy, if anything.
func (r Reads) Occupant(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	switch same := fileio.SameAs(path); {
	case slices.ContainsFunc(r.Inputs, same):
		return "also an input"
	case slices.ContainsFunc(r.Binaries, same):
		return "also given with --binary"
	case slices.ContainsFunc(r.Others, same):
		return "also a file that the run reads"
	case isBinary(path):
		return "a program, a library or a debug file"
	}
	return ""
}

// isBinary goes by content, since a run also finds programs, debug files and split debug information by itself.
func isBinary(path string) bool {
	f, err := objfile.Open(path)
	if err == nil {
		f.Close()
	}
	return err == nil
}

// Check refuses an output that has an occupant, or that plainly cannot be written. Messages call it noun.
func Check(noun, path, occupant string) error {
	if occupant != "" {
		return plugins.Usagef("%s %s is %s; write elsewhere", noun, path, occupant)
	}
	if path == "-" {
		return nil
	}
	return Failed(path, fileio.CheckWritable(path))
}

// Failed names the output in an error of writing, if there is one.
func Failed(path string, err error) error {
	if err == nil {
		return nil
	}
	if path == "-" {
		path = "standard output"
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
