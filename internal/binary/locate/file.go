package locate

import (
	"bytes"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/parallel"
)

// file is what the search needs to know of a binary or a debug file.
type file struct {
	path, buildID     string
	format            objfile.Format
	hasCode, hasDWARF bool
	segments          []objfile.Segment
	// text is the address and the size of .text, which a debug file keeps.
	text [2]uint64
	// supplement marks the file in which dwz keeps what several debug files share.
	supplement bool
	// linkName and linkCRC describe the debug file, if there is a .gnu_debuglink.
	linkName string
	linkCRC  uint32
	crc      func() (uint32, error)
}

func inspect(path string) (*file, error) {
	object, err := objfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	f := &file{
		path: object.Path, buildID: object.BuildID, format: object.Format, segments: object.Segments,
		hasCode: object.HasCode(), hasDWARF: object.HasDWARF(), supplement: object.IsSupplement(),
		crc: sync.OnceValues(func() (uint32, error) { return checksum(object.Path) }),
	}
	if text := object.Section(".text"); text != nil {
		f.text = [2]uint64{text.Address, text.Size}
	}
	// A link that cannot be read is like none: the build id may still lead to the debug file.
	_ = parallel.Guard(func() error {
		data, err := object.Section(".gnu_debuglink").Data()
		f.linkName, f.linkCRC = parseDebugLink(data, object.BigEndian)
		return err
	})
	return f, nil
}

// parseDebugLink returns no name unless the section holds a plain file name, which cannot lead out of a directory.
func parseDebugLink(data []byte, bigEndian bool) (string, uint32) {
	name, _, _ := bytes.Cut(data, []byte{0})
	c := cursor.New("the debug link", data)
	c.BigEndian = bigEndian
	c.Skip(uint64(len(name)) + 1)
	c.Align(4)
	crc := c.U32()
	if c.Err() != nil || !filepath.IsLocal(string(name)) || bytes.ContainsAny(name, `/\`) {
		return "", 0
	}
	return string(name), crc
}

func checksum(path string) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, f)
	return sum.Sum32(), err
}

func (f *file) is(id string) bool { return id != "" && objfile.SameBuildID(f.buildID, id) }

// describes reports whether f is the debug file of binary. Build ids go first, as dwz and compression change a CRC.
func (f *file) describes(binary *file) bool {
	if f.buildID != "" && binary.buildID != "" {
		return f.buildID == binary.buildID
	}
	if binary.linkName == "" || !f.hasDWARF {
		return false
	}
	crc, err := f.crc()
	return err == nil && crc == binary.linkCRC
}

// seemsToDescribe serves a stripped binary and a debug file that were both given, and that nothing else ties together.
func (f *file) seemsToDescribe(binary *file) bool {
	return f.hasDWARF && !f.hasCode && binary.hasCode && !binary.hasDWARF &&
		f.buildID+binary.buildID+binary.linkName == "" && f.text == binary.text && f.text[1] > 0
}

// sameBuild reports whether the two are copies, or a binary and its debug file.
func (f *file) sameBuild(other *file) bool {
	if f == other || f.describes(other) || other.describes(f) {
		return true
	}
	if f.buildID != "" || other.buildID != "" || !slices.Equal(f.segments, other.segments) {
		return false
	}
	ours, err := f.crc()
	theirs, otherErr := other.crc()
	return err == nil && otherErr == nil && ours == theirs
}

func (f *file) String() string {
	if f.buildID == "" {
		return f.path + " (no build id)"
	}
	return f.path + " (build id " + f.buildID + ")"
}
