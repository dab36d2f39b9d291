package perfscript

import (
	"bytes"
	"strconv"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
)

// cutWord returns the first word of text and what follows it. Unlike [textio.CutWord], it leaves each field the blanks
// before it, since widths tell fields apart.
func cutWord(text []byte) (word, rest []byte) {
	text = textio.SkipBlanks(text)
	n := 0
	for n < len(text) && !textio.IsBlank(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// hexDigits has the value of each hexadecimal digit, plus one.
var hexDigits = [256]uint8{
	'0': 1, '1': 2, '2': 3, '3': 4, '4': 5, '5': 6, '6': 7, '7': 8, '8': 9, '9': 10,
	'a': 11, 'b': 12, 'c': 13, 'd': 14, 'e': 15, 'f': 16, 'A': 11, 'B': 12, 'C': 13, 'D': 14, 'E': 15, 'F': 16,
}

// cutHex reads the hexadecimal number that text starts with.
func cutHex(text []byte) (value uint64, rest []byte, ok bool) {
	n := 0
	for ; n < len(text) && hexDigits[text[n]] != 0; n++ {
		value = value<<4 | uint64(hexDigits[text[n]]-1)
	}
	return value, text[n:], n > 0 && n <= 16
}

func parseHex(word []byte) (uint64, bool) {
	value, rest, ok := cutHex(word)
	return value, ok && len(rest) == 0
}

// cutAddress reads an end of a branch: 0x401000, with the field dso also 0x401000(/bin/app).
func cutAddress(text []byte) (address uint64, rest []byte, ok bool) {
	if len(text) < 2 || text[0] != '0' || text[1] != 'x' {
		return 0, nil, false
	}
	address, rest, ok = cutHex(text[2:])
	if len(rest) > 0 && rest[0] == '(' {
		end := bytes.Index(rest, []byte(")/"))
		return address, rest[end+1:], ok && end >= 0
	}
	return address, rest, ok
}

// cutBranches splits a line before its branch stack, if it has one.
func cutBranches(line []byte) (prefix, branches []byte) {
	for at := 1; at < len(line); at++ {
		next := bytes.IndexByte(line[at:], 'x')
		if next < 0 {
			break
		}
		if at += next; at == 1 || textio.IsBlank(line[at-2]) {
			if _, rest, ok := cutAddress(line[at-1:]); ok && bytes.HasPrefix(rest, []byte("/0x")) {
				return line[:at-1], line[at-1:]
			}
		}
	}
	return line, nil
}

// parseBranches appends entries such as 0x401010/0x401000/P/-/-/0. It returns the first that is broken, if any.
// Words after them are other fields, such as registers.
func parseBranches(branches perfcount.BranchStack, text []byte) (_ perfcount.BranchStack, broken []byte) {
	flagged := false
	for ; len(text) > 0 && text[0] == '0'; text = textio.SkipBlanks(text) {
		from, rest, ok := cutAddress(text)
		if !ok || len(rest) == 0 || rest[0] != '/' {
			return branches, text
		}
		to, rest, ok := cutAddress(rest[1:])
		// Where others have flags, an entry without them was cut, maybe within its target.
		hasFlags := len(rest) > 0 && rest[0] == '/'
		if !ok || !hasFlags && (flagged || len(rest) > 0 && !textio.IsBlank(rest[0])) {
			return branches, text
		}
		n := 0
		for n < len(rest) && !textio.IsBlank(rest[n]) {
			n++
		}
		branches = branches.Append(from, to, parseFlags(rest[:n]))
		text, flagged = rest[n:], hasFlags
	}
	return branches, nil
}

// parseFlags reads the end of an entry. It starts with /P or /M for the prediction, and N if the branch was not taken.
func parseFlags(text []byte) (flags uint64) {
	if len(text) > 1 && text[1] == 'M' {
		flags |= perfcount.Mispredicted
	}
	if len(text) > 2 && text[2] == 'N' {
		flags |= perfcount.NotTaken
	}
	if bytes.HasSuffix(text, []byte("WRONG_PATH")) {
		flags |= perfcount.WrongPath
	}
	return flags
}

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

// parseFrame reads a line of a call stack: address [symbol] [(dso)].
func parseFrame(line []byte) (address uint64, dso []byte, ok bool) {
	word, rest := cutWord(line)
	if address, ok = parseHex(word); !ok || !bytes.HasSuffix(rest, []byte(")")) {
		return address, nil, ok
	}
	// Symbols and paths may both hold parentheses.
	for _, opening := range []string{" (/", " ([", " (inlined)"} {
		if i := bytes.Index(rest, []byte(opening)); i >= 0 {
			return address, rest[i+2 : len(rest)-1], true
		}
	}
	return address, nil, true
}
