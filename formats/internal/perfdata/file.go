package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/symbolmap"
)

// source is a recording that can be read at any offset.
type source struct {
	io.ReaderAt
	size  uint64
	path  string // empty for the copy of a stream
	order byteOrder
	piped bool
	// end is the furthest that the header accounts for.
	end uint64
}

// section is a perf_file_section.
type section struct{ offset, size uint64 }

const sectionSize = 16

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

func (s section) end() uint64 { return symbolmap.Add(s.offset, s.size) }

func (f *source) check(s section) error {
	if s.size > 0 && s.end() > f.size {
		return cutShort(f.size, s.end())
	}
	if s.size > 0 {
		f.end = max(f.end, s.end())
	}
	return nil
}

func (f *source) reader(s section) io.Reader {
	return io.NewSectionReader(f, int64(min(s.offset, f.size)), int64(s.size))
}

func (f *source) load(name string, s section) (cursor.Cursor, error) {
	if err := f.check(s); err != nil {
		return cursor.Cursor{}, err
	}
	data := make([]byte, s.size)
	n, err := readFull(f.reader(s), data)
	if err == nil && n < len(data) {
		err = cutShort(s.offset+uint64(n), s.end())
	}
	return f.order.cursor(name, data), err
}

// header is a perf_file_header.
type header struct {
	attrSize    uint64
	attrs, data section
	// features has a bit for each feature. Those that we read are all among the first 64.
	features    uint64
	numFeatures int
}

func (f *source) readHeader() (h header, err error) {
	const sizeWithoutFeatures, fullSize = 72, 104
	c, err := f.load("the header", section{0, max(min(f.size, fullSize), sizeWithoutFeatures)})
	if err != nil {
		return h, err
	}
	c.Skip(uint64(len(littleMagic)))
	size := c.U64()
	h = header{attrSize: c.U64(), attrs: readSection(&c), data: readSection(&c)}
	c.Skip(sectionSize) // event types, which perf no longer writes
	if size < sizeWithoutFeatures || h.data.offset < size || h.attrSize < firstAttrSize+sectionSize {
		return h, damaged(errors.New("its header is damaged"))
	}
	if size >= fullSize {
		h.features = c.U64()
		h.numFeatures = bits.OnesCount64(h.features) + bits.OnesCount64(c.U64()) + bits.OnesCount64(c.U64()) + bits.OnesCount64(c.U64())
	}
	// The bitmap is of C longs, so its halves change places on a big-endian machine of 32 bits.
	if f.order.big && h.features&(1<<featureHostname) == 0 && h.features&(1<<(32+featureHostname)) != 0 {
		h.features = bits.RotateLeft64(h.features, 32)
	}
	return h, f.check(section{0, h.data.end()})
}

// describe tells a scanner the events and features of the file, and where its records are.
func (f *source) describe(s *scanner) error {
	if f.piped {
		records := section{pipeHeaderSize, max(f.size, pipeHeaderSize) - pipeHeaderSize}
		s.parts = []part{{r: f.reader(records), start: records.offset, size: records.size, whole: f}}
		return nil
	}
	h, err := f.readHeader()
	if err != nil {
		return err
	}
	if err := f.readAttrs(s, h); err != nil {
		return err
	}
	// perf fills in the size, and appends the features, when it stops.
	if s.unfinished = h.data.size == 0; s.unfinished {
		h.data.size = f.size - h.data.offset
	} else if err := f.readFeatures(s, h); err != nil {
		return err
	}
	s.parts = []part{{r: f.reader(h.data), start: h.data.offset, size: h.data.size, whole: f}}
	if h.features&(1<<featureDirFormat) != 0 {
		return f.addThreadFiles(s)
	}
	return nil
}

func (f *source) readAttrs(s *scanner, h header) error {
	c, err := f.load("the list of events", h.attrs)
	if err != nil {
		return err
	}
	var idBytes uint64
	for uint64(c.Len()) >= h.attrSize {
		attr, where := c.Bytes(h.attrSize-sectionSize), readSection(&c)
		ids, err := f.load("the list of ids", where)
		if err != nil {
			return err
		}
		if idBytes += where.size; idBytes > f.size {
			return damaged(errors.New("its events claim more ids than it has room for"))
		}
		if err := s.events.add(attr, ids.Rest()); err != nil {
			return err
		}
	}
	return nil
}

func (f *source) readFeatures(s *scanner, h header) error {
	table, err := f.load("the list of features", section{h.data.end(), uint64(h.numFeatures) * sectionSize})
	if err != nil {
		return err
	}
	sections := map[uint64]section{}
	var needed uint64
	for left := h.features; table.Len() > 0; left &= left - 1 {
		where := readSection(&table)
		if sections[uint64(bits.TrailingZeros64(left))] = where; where.size > 0 {
			needed = max(needed, where.end())
		}
	}
	if err := f.check(section{0, needed}); err != nil {
		return err
	}
	if err := f.checkEnd(s); err != nil {
		return err
	}
	for _, feature := range []uint64{featureBuildIDs, featureEventNames, featureClockData} {
		c, err := f.load("a feature", sections[feature])
		if err == nil {
			err = s.readFeature(feature, c.Rest())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkEnd accounts for the bytes after the last section. Some tools leave zeros there.
func (f *source) checkEnd(s *scanner) error {
	rest, buffer := f.reader(section{f.end, f.size - f.end}), make([]byte, min(f.size-f.end, blockSize))
	for s.trailing == 0 {
		n, err := readFull(rest, buffer)
		if n == 0 || err != nil {
			return err
		}
		if data := bytes.TrimLeft(buffer[:n], "\x00"); detect(data) {
			return errJoined
		} else if len(data) > 0 {
			s.trailing = f.size - f.end
		}
	}
	return nil
}

// addThreadFiles finds the files data.N that perf record --threads writes beside the header.
func (f *source) addThreadFiles(s *scanner) error {
	incomplete := errors.New("it is only the header of a recording made with --threads; give the whole directory, with its files data.N")
	if f.path == "" {
		return incomplete
	}
	folder := filepath.Dir(f.path)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fileio.Cause(err)
	}
	count := 0
	for _, entry := range entries {
		if number, found := strings.CutPrefix(entry.Name(), "data."); found && number != "" && strings.Trim(number, "0123456789") == "" {
			count++
		}
	}
	if count == 0 {
		return incomplete
	}
	for i := range count {
		path := filepath.Join(folder, "data."+strconv.Itoa(i))
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, fileio.Cause(err))
		}
		if info.Size() > 0 {
			s.parts = append(s.parts, part{path: path, size: uint64(info.Size())})
		}
	}
	return nil
}
