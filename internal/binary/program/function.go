package program

import (
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
)

// Function is all the code that counts into one name.
type Function struct {
	Name string
	// Index is its place in [Program.Functions].
	Index int
	// Ranges are in order of address.
	Ranges []*FunctionRange
}

// FunctionRange is a contiguous piece of a function.
type FunctionRange struct {
	*dwarf.FunctionRange
	// Source holds the scopes that the spans refer to. A function has several sources if it was cloned.
	Source   *dwarf.Function
	Function *Function
	// Entry says that a branch to the start of the range is a call of the function.
	Entry bool
}

// RangeAt returns the loaded range that covers an address, or nil.
func (p *Program) RangeAt(address uint64) *FunctionRange {
	i := p.starts.last(address)
	if i < 0 || address >= p.ends[i] {
		return nil
	}
	return p.parts[i]
}

// RangesIn returns the loaded ranges that start from one address to another, both included.
func (p *Program) RangesIn(first, last uint64) []*FunctionRange {
	start, _ := slices.BinarySearch(p.starts.starts, first)
	end, _ := slices.BinarySearch(p.starts.starts, last+1)
	return p.parts[start:max(start, end)]
}

// Callee returns the function that is entered at an address, or nil.
func (p *Program) Callee(address uint64) *Function {
	if i := p.starts.last(address); i >= 0 && p.starts.starts[i] == address && address < p.ends[i] && p.parts[i].Entry {
		return p.parts[i].Function
	}
	return nil
}

// SymbolsAt returns the symbols of the code that starts at an address, by name.
func (p *Program) SymbolsAt(address uint64) []objfile.Symbol {
	if chunks := p.Text.chunksIn(address, address+1); len(chunks) > 0 && chunks[0].start == address {
		return chunks[0].symbols
	}
	return nil
}

// Frame is a level of the inline stack at an address.
type Frame struct {
	*dwarf.Declaration
	// At is the instruction's place in the innermost frame, and the call's in the others.
	At dwarf.Location
}

// AppendFrames appends the inline stack at an address of the range, outermost first.
func (part *FunctionRange) AppendFrames(frames []Frame, address uint64) []Frame {
	first, span := len(frames), part.SpanAt(address)
	for i, at := span.Scope, span.Location; i >= 0; {
		scope := &part.Source.Scopes[i]
		frames = append(frames, Frame{scope.Declaration, at})
		i, at = scope.Caller, scope.Call
	}
	slices.Reverse(frames[first:])
	return frames
}

// CanonicalName cuts a final .llvm.N or .part.N, which compilers add after they have read the profile.
func CanonicalName(name string) string {
	for _, suffix := range []string{".llvm.", ".part."} {
		if rest := trimDigits(name); len(rest) < len(name) && len(rest) > len(suffix) && strings.HasSuffix(rest, suffix) {
			name = rest[:len(rest)-len(suffix)]
		}
	}
	return name
}

// nameScopes gives a function and its inlined calls the names under which the compiler looks for their profiles.
// clang loads those before it splits a coroutine, whose pieces have suffixes in DWARF from clang 22 at the latest.
func nameScopes(source *dwarf.Function) {
	for _, scope := range source.Scopes {
		if source.ByClang {
			for _, suffix := range [...]string{".resume", ".destroy", ".cleanup", ".noalloc"} {
				if name, found := strings.CutSuffix(scope.Name, suffix); found && name != "" {
					scope.Name = name
					break
				}
			}
		}
		scope.Name = CanonicalName(scope.Name)
	}
}

func trimDigits(name string) string {
	for name != "" && name[len(name)-1]-'0' <= 9 {
		name = name[:len(name)-1]
	}
	return name
}

// Stem cuts all suffixes from a symbol but the one that makes a static function unique.
func Stem(name string) string {
	const unique = ".__uniq."
	bare := Bare(name)
	if number, found := strings.CutPrefix(name[len(bare):], unique); found {
		return name[:len(bare)+len(unique)+len(Bare(number))]
	}
	return bare
}

// Bare cuts all suffixes from a symbol. Rust's older mangling has dots of its own, in pairs.
func Bare(name string) string {
	for i := 0; ; i += 2 {
		dot := strings.IndexByte(name[i:], '.')
		if dot < 0 {
			return name
		}
		if i += dot; !strings.HasPrefix(name[i:], "..") {
			return name[:i]
		}
	}
}
