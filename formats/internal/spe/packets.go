package spe

import "encoding/binary"

// The headers of packets. Bits 4 and 5 give the size of the payload, if there is one.
const (
	padding   = 0x00
	end       = 0x01
	extension = 0x20 // to 0x23: the upper bits of the next header's index
	events8   = 0x42
	events16  = 0x52
	events32  = 0x62
	events64  = 0x72
	other     = 0x48
	memory    = 0x49
	branch    = 0x4a
	threadEL1 = 0x64
	threadEL2 = 0x65
	timestamp = 0x71
	pc        = 0xb0
	target    = 0xb1
	// firstSized is the lowest header that has a payload.
	firstSized = 0x40
)

// maxRecordSize is twice the largest that the architecture allows.
const maxRecordSize = 4096

// maxLayoutSize is that of the largest record whose layout is remembered. Most are half as long.
const maxLayoutSize = 128

// view is the bytes from the start of a record: enough to read a word at any place that a byte can name.
type view [256 + 8]byte

func (v *view) word(at uint8) uint64 { return binary.LittleEndian.Uint64(v[at:]) }

// layout is where the packets of a record lie. Its zero value fits none.
type layout struct {
	// headers has the bytes of the record that are no payload, and mask has those set.
	headers, mask [maxLayoutSize / 8]uint64
	size          int
	// These are the places of payloads, or zero.
	pc, target, subclass, events, thread, ticks uint8
	isBranch                                    bool
}

func (l *layout) fits(v *view) bool {
	differs := func(i uint8) uint64 { return v.word(8*i)&l.mask[i] ^ l.headers[i] }
	if differs(0)|differs(1)|differs(2)|differs(3)|differs(4)|differs(5)|differs(6)|differs(7) != 0 {
		return false
	}
	if l.size <= maxLayoutSize/2 {
		return l.size > 0
	}
	return differs(8)|differs(9)|differs(10)|differs(11)|differs(12)|differs(13)|differs(14)|differs(15) == 0
}

// extract gives what follow would for a record that fits.
func (l *layout) extract(v *view, r *Record) {
	r.PC, r.events, r.isBranch, r.subclass = address(v.word(l.pc)), v[l.events], l.isBranch, 0
	r.Target, r.Ticks, r.Thread, r.Damaged = 0, 0, NoThread, false
	if l.subclass != 0 {
		r.subclass = v[l.subclass]
	}
	if l.target != 0 {
		r.Target = address(v.word(l.target))
	}
	if l.ticks != 0 {
		r.Ticks = v.word(l.ticks)
	}
	if l.thread != 0 {
		r.Thread = int64(uint32(v.word(l.thread)))
	}
}

// follow decodes a record packet by packet, and returns its size, or zero if it is not whole.
// The layout is good if the record is short enough.
func (l *layout) follow(data []byte, r *Record) (size int) {
	*r = Record{Thread: NoThread}
	data = data[:min(len(data), maxRecordSize)]
	var hasPC, hasEvents, hasHost, ended, extended bool
	at := 0
	for at < len(data) && !ended {
		header := data[at]
		if at < maxLayoutSize {
			l.headers[at/8] |= uint64(header) << (at % 8 * 8)
			l.mask[at/8] |= 0xff << (at % 8 * 8)
		}
		var bytes [8]byte
		copy(bytes[:], data[at+1:])
		payload, place := binary.LittleEndian.Uint64(bytes[:]), uint8(at+1)
		unknownIndex := extended
		switch extended = false; {
		case unknownIndex || header == padding || header == extension: // the last starts the long form of an index that has a short one too
		case header == pc && hasPC: // the record before was cut
			r.Damaged = true
			return at
		case header == pc:
			r.PC, l.pc, hasPC = address(payload), place, true
		case header == target:
			r.Target, l.target = address(payload), place
		case header == other || header == memory || header == branch:
			r.isBranch, r.subclass, l.subclass = header == branch, uint8(payload), place
		case header == events8 || header == events16 || header == events32 || header == events64:
			r.events, l.events, hasEvents = uint8(payload), place, true
		case header == threadEL2 || header == threadEL1 && !hasHost: // with both, the kernel runs at EL2 and the other is a guest's
			r.Thread, l.thread, hasHost = int64(uint32(payload)), place, header == threadEL2
		case header == timestamp:
			r.Ticks, l.ticks, ended = payload, place, true
		case header == end:
			ended = true
		case header&^3 == extension:
			extended = true
		case header < firstSized:
			r.Damaged = true
		}
		if at++; header >= firstSized {
			at += 1 << (header >> 4 & 3)
		}
	}
	switch {
	case ended && at <= len(data):
		l.size, l.isBranch, r.Damaged = at, r.isBranch, r.Damaged || !hasPC || !hasEvents
		return at
	case len(data) == maxRecordSize:
		r.Damaged = true
		return maxRecordSize
	}
	return 0
}
