package perfdata

import (
	"bytes"
	"encoding/hex"
	"path"
	"strings"
	"time"

	"github.com/profconv/profconv/formats/internal/perfcount"
)

// The HEADER_* features.
const (
	featureBuildIDs   = 2
	featureHostname   = 3
	featureEventNames = 12
	featureDirFormat  = 24
	featureClockData  = 29
)

func (s *scanner) readFeature(feature uint64, data []byte) error {
	switch feature {
	case featureBuildIDs:
		return s.readBuildIDs(data)
	case featureEventNames:
		s.events.readNames(data)
	case featureClockData:
		c := s.order.cursor("the time of day", data)
		c.Skip(8) // the version and the clock
		s.started = c.U64() / uint64(time.Second)
	}
	return nil
}

// maxBuildID is the room that records have for a build id.
const maxBuildID = 20

// readBuildIDs reads a series of perf_record_header_build_id.
func (s *scanner) readBuildIDs(data []byte) error {
	const fixedSize = recordHeaderSize + 4 + 24
	c := s.order.cursor("the table of build ids", data)
	for c.Len() > 0 {
		c.Skip(4)
		misc, size := c.U16(), c.U16()
		if size < fixedSize {
			c.Failf("an entry has the size %d", size)
		}
		c.Skip(4) // the machine
		id, name := c.Bytes(24), cString(c.Bytes(uint64(size)-fixedSize))
		if c.Err() != nil {
			return damaged(c.Err())
		}
		length := uint8(maxBuildID)
		if misc&miscBuildIDSize != 0 {
			length = min(id[maxBuildID], length)
		}
		if misc&miscMode == modeKernel && isKernelImage(name) {
			name = perfcount.KernelPath
		}
		if !isGuest(misc) {
			s.processes.SetBuildID(name, hex.EncodeToString(id[:length]))
		}
	}
	return nil
}

// isKernelImage recognises the name that the table has for the kernel when perf found its vmlinux.
func isKernelImage(name string) bool {
	return strings.HasPrefix(name, perfcount.KernelPath) || strings.HasPrefix(path.Base(name), "vmlinu")
}

// readNames reads HEADER_EVENT_DESC. If that is damaged, events keep the names made from their attributes.
func (l *eventList) readNames(data []byte) {
	c := l.order.cursor("the names of events", data)
	count, attrSize := c.U32(), c.U32()
	for i := range c.Count(uint64(count), 8) {
		c.Skip(uint64(attrSize))
		numIDs := c.U32()
		name := cString(c.Bytes(uint64(c.U32())))
		ids := c.Bytes(8 * uint64(numIDs))
		switch {
		case c.Err() != nil:
			return
		case numIDs > 0 && l.byID[l.order.u64(ids)] != nil:
			l.byID[l.order.u64(ids)].rename(name)
		case int(count) == len(l.all):
			l.all[i].rename(name)
		}
	}
}

// cString returns the text before the first NUL, if there is one.
func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
