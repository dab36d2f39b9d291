package pairing

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Inode tells apart the files that had one path. What is not known is zero.
type Inode struct {
	// Device has the major number in its upper half.
	Device, Number, Generation uint64
}

// Replaces reports whether the two are surely different files of one file system.
// One path on two devices is most often one program in two containers.
func (i Inode) Replaces(old Inode) bool {
	return i.Device == old.Device && i.Number != 0 && old.Number != 0 &&
		(i.Number != old.Number || i.Generation != old.Generation && i.Generation != 0 && old.Generation != 0)
}

// WarnOfRebuilds is for the reader of a recording, as only that knows when an input was made and which inodes it mapped.
// Where a binary has no recorded build id, it compares the file at the recorded path with both. Inodes are by path, and may be nil.
func WarnOfRebuilds(ctx context.Context, env *plugins.Env, input plugins.Input, recording *symbolmap.Addresses, inodes map[string][]Inode) {
	all, err := Mappings(recording)
	if err != nil {
		return // whoever needs samples says so
	}
	made, err := os.Stat(cmp.Or(input.Path, input.Name))
	timed := err == nil && made.Mode().IsRegular()
	var doubtful []*Mapping
	changed := map[*Mapping]bool{}
	for _, m := range all {
		if !m.sampled() || m.ID.BuildID != "" || !objfile.IsLocalPath(m.ID.Path) {
			continue
		}
		now, err := os.Stat(m.ID.Path)
		if err != nil || !now.Mode().IsRegular() {
			continue
		}
		inode, mapped := inodeOf(m.ID.Path), inodes[m.ID.Path]
		changed[m] = timed && now.ModTime().After(made.ModTime()) || slices.ContainsFunc(mapped, inode.Replaces)
		same := timed && inode.Number != 0 && slices.ContainsFunc(mapped, func(old Inode) bool { return old.Number == inode.Number })
		if changed[m] || same && len(env.Binaries) > 0 {
			doubtful = append(doubtful, m)
		}
	}
	if len(doubtful) == 0 {
		return
	}
	// An error here comes again when the binaries are paired.
	if _, err := Find(ctx, env, doubtful); err != nil {
		return
	}
	heaviest := slices.MaxFunc(all, func(a, b *Mapping) int { return cmp.Compare(a.Weight, b.Weight) })
	for _, m := range doubtful {
		switch b := m.Binary; {
		case b == nil:
		case changed[m] && m.byPath() && (!b.InPlace || b.Program && (b.HasDWARF || m == heaviest)):
			env.Warnf("rebuilt-binary", 1, "%s has changed since %s was recorded, which has no build id to show whether it is still the build that ran; "+
				"give that build with --binary, or record again with --buildid-mmap", m.ID.Path, input.Name)
		case !changed[m] && m.byName:
			if ran, err := describe(m.ID.Path); err == nil && ran.buildID != "" && b.BuildID != "" {
				env.Warnf("paired-by-name", 1, "%s is taken for %s by its name, but the file that ran is still there and has another build id; give that with --binary", b.Path, m.ID.Path)
			}
		}
	}
}
