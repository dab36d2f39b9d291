package perfcount

import (
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/symbolmap"
)

// Inode tells apart the files that had one path.
type Inode = pairing.Inode

// file is what a mapping says about its file.
type file struct {
	symbolmap.BinaryID
	inode Inode
}

// dso is a file that was mapped, in the word of perf. Which binary it is becomes certain only at the end of the recording.
type dso struct {
	file
	// moved says that this is the file's code in anonymous memory, and copy is the dso that is.
	moved bool
	copy  *dso
}

const (
	deletedMark = objfile.DeletedMark
	// replacedMark keeps a build whose id is lost from being paired, by its name, with its successor.
	replacedMark = " (replaced)"
)

type pathOnDevice struct {
	path   string
	device uint64
}

type dsos struct {
	byFile map[file]*dso
	// newest is the file that was mapped last.
	newest   map[pathOnDevice]Inode
	buildIDs map[string][]string
}

func (s *dsos) intern(f file) *dso {
	if s.byFile == nil {
		s.byFile, s.newest = map[file]*dso{}, map[pathOnDevice]Inode{}
	}
	s.newest[pathOnDevice{f.Path, f.inode.Device}] = f.inode
	if s.byFile[f] == nil {
		s.byFile[f] = &dso{file: f}
	}
	return s.byFile[f]
}

func (s *dsos) setBuildID(path, buildID string) {
	if s.buildIDs == nil {
		s.buildIDs = map[string][]string{}
	}
	// Two are enough to know that the table does not decide.
	if known := s.buildIDs[path]; strings.Trim(buildID, "0") != "" && len(known) < 2 && !slices.Contains(known, buildID) {
		s.buildIDs[path] = append(known, buildID)
	}
}

// disproves reports whether a DSO only stood in for mappings, and the recording had some after all.
func (s *dsos) disproves(d *dso) bool {
	return d.Origin == symbolmap.AddressZero && len(s.byFile) > 1
}

// doubt is why a DSO has no build id that can be trusted.
type doubt uint8

const (
	noDoubt doubt = iota
	deleted
	replaced
)

// identify names a DSO. perf reads its table of build ids from the files as they are when
// it stops, so an entry says nothing about an earlier file of that path.
func (s *dsos) identify(d *dso) (symbolmap.BinaryID, doubt) {
	id, listed := d.BinaryID, s.buildIDs[d.Path]
	var wasDeleted bool
	id.Path, wasDeleted = strings.CutSuffix(id.Path, deletedMark)
	switch {
	case id.BuildID != "":
	case wasDeleted && len(listed) == 1:
		id.BuildID = listed[0]
	case len(listed) > 1 || s.newest[pathOnDevice{id.Path, d.inode.Device}].Replaces(d.inode):
		id.Path += replacedMark
		return id, replaced
	case len(s.buildIDs[id.Path]) == 1:
		id.BuildID = s.buildIDs[id.Path][0]
	case wasDeleted:
		return id, deleted
	}
	return id, noDoubt
}

// Inodes returns, for each path, the file that was mapped last on each device.
func (p *Processes) Inodes() map[string][]Inode {
	inodes := map[string][]Inode{}
	for at, inode := range p.dsos.newest {
		path := strings.TrimSuffix(at.path, deletedMark)
		inodes[path] = append(inodes[path], inode)
	}
	return inodes
}
