package perfscript

import (
	"bytes"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
)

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
