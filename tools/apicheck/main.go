// Apicheck holds the project to what it has promised: the public Go API, the commands and their flags,
// the built-in plugins and their options, and the plugin protocol. It fails if an entry of
// api/listing.txt has gone or changed. With -update it writes the listing anew.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/cli"
)

const listingPath = "api/listing.txt"

func main() {
	log.SetFlags(0)
	log.SetPrefix("apicheck: ")
	update := flag.Bool("update", false, "write "+listingPath+", and say which entries it loses")
	flag.Parse()
	if err := run(context.Background(), *update); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, update bool) error {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	current, err := list(ctx, root)
	if err != nil {
		return err
	}
	path := filepath.Join(root, listingPath)
	promised, err := os.ReadFile(path)
	if err != nil && (!update || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	broken := check(string(promised), current)
	if !update {
		return broken
	}
	if broken != nil {
		log.Print(broken)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o666)
}

// list returns the sorted entries. Each is one fact, so that an addition changes no other.
func list(ctx context.Context, root string) ([]string, error) {
	goEntries, err := listGo(ctx, root)
	if err != nil {
		return nil, err
	}
	protocol, err := listProtocol(ctx, filepath.Join(root, "plugins", "plugin.proto"))
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(goEntries, protocol, cli.Listing())))), err
}

func check(promised string, current []string) error {
	var lost []string
	for line := range strings.Lines(promised) {
		if line = strings.TrimSpace(line); line != "" && !slices.Contains(current, line) {
			lost = append(lost, line)
		}
	}
	if len(lost) > 0 {
		return fmt.Errorf("these entries of %s have gone or changed, which breaks users; keep them, and add new ones beside them:\n  %s",
			listingPath, strings.Join(lost, "\n  "))
	}
	return nil
}
