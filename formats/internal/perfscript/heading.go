package perfscript

import (
	"bytes"
	"strconv"

	"github.com/profconv/profconv/internal/textio"
)

// heading is what a line holds before any branch stack:
// [comm] [pid[/tid]] [[cpu]] [time:] [period] [event:] [ip [symbol] [(dso)]].
type heading struct {
	text  []byte
	words int
	// task is the process, or only the thread, or zero. certain says that it cannot be a period or an address.
	task    int32
	certain bool
	timed   bool
	period  uint64
	event   []byte
	ip      uint64
	hasIP   bool
	// padded says that ip has the width that perf gives it, so it is no other number.
	padded bool
	// hasLocation says that a word may be a srcline. hasTail says that further fields follow, which are not among words.
	hasLocation, hasTail bool
}

// isWeak says that nothing in it can only be the start of a sample.
func (h heading) isWeak() bool {
	return !h.padded && !h.timed && !h.certain && (h.event == nil || h.words == 1)
}

// ipWidth includes the space before the field.
const ipWidth = 17

func parseHeading(text []byte) (h heading) {
	h.text = text
	for word, rest := cutWord(text); len(word) > 0; word, rest = cutWord(text) {
		width := len(text) - len(rest)
		text = rest
		value, isHex := parseHex(word)
		// The text of a tracepoint may hold anything.
		if h.hasTail = !isHex && (h.padded || h.event == nil) && startsTail(word); h.hasTail {
			break
		}
		h.words++
		name, labelled := bytes.CutSuffix(word, []byte(":"))
		switch {
		case isHex && width >= ipWidth:
			h.ip, h.hasIP, h.padded = value, true, true
		case h.padded:
		case h.event != nil:
			if isHex && !h.hasIP {
				h.ip, h.hasIP = value, true
			}
		case isHex && h.isPeriod(word, width, rest):
			h.period, _ = strconv.ParseUint(string(word), 10, 64) // sixteen digits at most
			h.hasIP = false
		case labelled && isTime(name):
			h.timed, h.certain, h.hasIP = true, true, false
		case labelled && len(name) > 0 && !textio.IsDecimal(name) && (h.timed || !bytes.Contains(rest, []byte(": "))):
			h.event, h.hasIP = name, false
		default:
			h.ip, h.hasIP, h.hasLocation = value, isHex, h.hasLocation || !isHex && isLocation(word)
			h.takeTask(word)
		}
	}
	return h
}

// periodWidth is that of the field, without the space before it.
const periodWidth = 10

// isPeriod tells a period from an address and from a task, by its place after the time or by its width.
func (h *heading) isPeriod(word []byte, width int, rest []byte) bool {
	if !textio.IsDecimal(word) {
		return false
	}
	next, after := cutWord(rest)
	name, labelled := bytes.CutSuffix(next, []byte(":"))
	beforeEvent := labelled && !isTime(name)
	if h.timed && beforeEvent {
		return true
	}
	aligned := max(len(word), periodWidth)
	if h.words == 1 {
		return width == aligned && (beforeEvent || len(rest)-len(after) >= ipWidth)
	}
	// The tid of pid/tid is padded on its right.
	return (width == aligned+1 || h.certain && !h.timed && width > aligned) && (beforeEvent || len(next) == 0 || len(rest)-len(after) >= ipWidth)
}

func (h *heading) takeTask(word []byte) {
	pid, tid, both := bytes.Cut(word, []byte("/"))
	if h.certain || !textio.IsDecimal(pid) || both && !textio.IsDecimal(tid) {
		return
	}
	if n, err := strconv.ParseInt(string(pid), 10, 32); err == nil && (both || h.task == 0) {
		h.task, h.certain = int32(n), both
	}
}

func isTime(word []byte) bool {
	seconds, fraction, _ := bytes.Cut(word, []byte("."))
	return textio.IsDecimal(seconds) && textio.IsDecimal(fraction)
}
