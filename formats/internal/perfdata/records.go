package perfdata

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/symbolmap"
)

// The PERF_RECORD_* types that matter. Others are skipped by their size.
const (
	recordMmap          = 1
	recordLost          = 2
	recordComm          = 3
	recordFork          = 7
	recordSample        = 9
	recordMmap2         = 10
	recordAux           = 11
	recordTraceStart    = 12
	recordLostSamples   = 13
	recordSwitch        = 14
	recordSwitchCPUWide = 15
	recordDeferredChain = 22
	recordAttr          = 64
	recordTracingData   = 66
	recordBuildID       = 67
	recordFinishedRound = 68
	recordAuxtraceInfo  = 70
	recordAuxtrace      = 71
	recordEventUpdate   = 78
	recordTimeConv      = 79
	recordFeature       = 80
	recordCompressed    = 81
	recordCompressed2   = 83
)

const (
	recordHeaderSize = 8
	maxRecordSize    = 1<<16 - 1
)

// The PERF_RECORD_MISC_* bits. The high ones mean something else in each type of record.
const (
	miscMode        = 7
	modeKernel      = 1
	modeUser        = 2
	modeGuestKernel = 4
	modeGuestUser   = 5

	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkExec    = 1 << 13
	miscSwitchOut   = 1 << 13
	miscMmapBuildID = 1 << 14
	miscBuildIDSize = 1 << 15
	miscLostByBPF   = 1 << 15
)

func isGuest(misc uint16) bool {
	return misc&miscMode == modeGuestKernel || misc&miscMode == modeGuestUser
}

// The fields of a perf_event_header.
func (o byteOrder) kindOf(record []byte) uint32 { return o.u32(record) }
func (o byteOrder) miscOf(record []byte) uint16 { return o.u16(record[4:]) }
func (o byteOrder) sizeOf(record []byte) int    { return int(o.u16(record[6:])) }

// payloadOf returns how many bytes follow a record beyond its stated size.
func (o byteOrder) payloadOf(record []byte) uint64 {
	switch kind := o.kindOf(record); {
	case kind == recordTracingData && len(record) >= recordHeaderSize+4:
		return (uint64(o.u32(record[recordHeaderSize:])) + 7) &^ 7
	case kind == recordAuxtrace && len(record) >= recordHeaderSize+8:
		return o.u64(record[recordHeaderSize:])
	}
	return 0
}

// readRecord takes any record but a sample.
func (s *scanner) readRecord(ctx context.Context, record []byte) error {
	const updateName = 2
	kind, misc := s.order.kindOf(record), s.order.miscOf(record)
	c := s.order.cursor("a record", record)
	if c.Skip(recordHeaderSize); s.spe != nil {
		if err := s.spe.readRecord(kind, misc, c); err != nil {
			return err
		}
	}
	switch kind {
	case recordMmap, recordMmap2, recordComm, recordFork:
		if !isGuest(misc) {
			s.readChange(&c, kind, misc)
		}
	case recordLost:
		c.Skip(8) // the event
		s.lostRecords = symbolmap.Add(s.lostRecords, c.U64())
	case recordLostSamples:
		if misc&miscLostByBPF == 0 {
			s.lostSamples = symbolmap.Add(s.lostSamples, c.U64())
		}
	case recordDeferredChain:
		if s.stacks {
			s.deferrals.readChain(&c)
		}
	case recordFinishedRound:
		s.round++
	case recordAuxtraceInfo:
		if s.trace = c.U32(); s.trace == traceSPE && s.spe == nil {
			s.processes.Remember()
			s.spe = newTrace(ctx, s, &c)
		}
	case recordTimeConv:
		if c.Len() >= 24 {
			s.timer = readTimer(&c)
		}
	case recordAttr:
		return s.readAttr(c.Rest())
	case recordBuildID:
		return s.readBuildIDs(record)
	case recordFeature:
		if feature := c.U64(); c.Err() == nil {
			return s.readFeature(feature, c.Rest())
		}
	case recordEventUpdate:
		if update, e := c.U64(), s.events.byID[c.U64()]; update == updateName && e != nil {
			e.rename(cString(c.Rest()))
		}
	}
	if c.Err() != nil {
		return damaged(fmt.Errorf("a record of type %d is too short for its fields", kind))
	}
	return nil
}

func (s *scanner) readAttr(body []byte) error {
	if len(body) >= firstAttrSize {
		if size := max(uint64(s.order.u32(body[4:])), firstAttrSize); size <= uint64(len(body)) {
			return s.events.add(body[:size], body[size:])
		}
	}
	return damaged(errors.New("the description of an event is longer than its record"))
}

func (s *scanner) readChange(c *cursor.Cursor, kind uint32, misc uint16) {
	ch := change{pid: int32(c.U32())}
	switch kind {
	case recordComm:
		if ch.kind = execChange; misc&miscCommExec == 0 {
			ch.kind = nameChange
		}
		// A process has the name of its first thread.
		if ch.kind == nameChange && s.selection == nil || int32(c.U32()) != ch.pid && ch.kind == nameChange {
			return
		}
		ch.name = readName(c)
	case recordFork:
		ch.kind, ch.parent = forkChange, int32(c.U32())
		c.Skip(4 + 4 + 8) // the threads and the time
		if ch.pid == ch.parent {
			return
		}
		if misc&miscForkExec != 0 {
			ch.kind = execChange // the process ran before perf did, and its own mappings follow
		}
	default:
		c.Skip(4)
		ch.mapping = readMapping(c, kind, misc)
		if misc&miscMode == modeKernel {
			ch.pid = perfcount.KernelPID
		}
	}
	if c.Err() == nil {
		ch.time = s.events.timeOf(c.Rest())
		s.addChange(ch)
	}
}

func readMapping(c *cursor.Cursor, kind uint32, misc uint16) *perfcount.Mapping {
	m := &perfcount.Mapping{Start: c.U64(), Size: c.U64(), Offset: c.U64(), Data: misc&miscMmapData != 0}
	if kind == recordMmap2 {
		if misc&miscMmapBuildID == 0 {
			m.Inode = perfcount.Inode{Device: uint64(c.U32())<<32 | uint64(c.U32()), Number: c.U64(), Generation: c.U64()}
		} else if id := c.Bytes(4 + maxBuildID); id != nil {
			m.BuildID = hex.EncodeToString(id[4:][:min(id[0], maxBuildID)])
		}
		c.Skip(4 + 4) // protection and flags
	}
	m.Path = readName(c)
	return m
}

// readName reads text that is padded with NULs to a whole word.
func readName(c *cursor.Cursor) string {
	name := cString(c.Rest())
	c.Skip(uint64(min(len(name)&^7+8, c.Len())))
	return name
}
