package converters

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/profconv/profconv/internal/output"
)

// claims knows the places that the outputs of branches may not take, without comparing each with all.
type claims struct {
	paths map[string]string
	// files are the inputs by their size.
	files map[int64][]fs.FileInfo
}

func (r *run) newClaims() *claims {
	c := &claims{paths: map[string]string{}, files: map[int64][]fs.FileInfo{}}
	for _, input := range r.files {
		c.paths[absolute(input.Path)] = "also an input"
		if info, err := os.Stat(input.Path); err == nil {
			c.files[info.Size()] = append(c.files[info.Size()], info)
		}
	}
	return c
}

// claim makes the directories of a branch's outputs, and checks their places.
func (c *claims) claim(parent, child *run) error {
	for _, p := range child.outputs.places {
		if p.noun == reportOutput {
			continue
		}
		if err := parent.outputs.makeDirectory(filepath.Dir(p.path)); err != nil {
			return output.Failed(p.path, err)
		}
		path := absolute(p.path)
		what := c.paths[path]
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path, what = target, cmp.Or(what, c.paths[target])
		}
		if p.old != nil && slices.ContainsFunc(c.files[p.old.Size()], func(info fs.FileInfo) bool { return os.SameFile(info, p.old) }) {
			what = "also an input"
		}
		if err := output.Check(p.noun, p.path, cmp.Or(what, child.occupant(p))); err != nil {
			return err
		}
		c.paths[path] = "also that of " + child.Binaries[0]
	}
	return nil
}
