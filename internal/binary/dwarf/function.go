package dwarf

// Function is a function that has code of its own.
type Function struct {
	Unit *Unit
	Producer
	// Scopes is the function itself, then every copy inlined in it, each after its caller.
	Scopes []Scope
	// Ranges is its code. The first holds the entry as a rule.
	Ranges []FunctionRange
}

// Name returns the linkage name, or the plain one if there is none.
func (f *Function) Name() string { return f.Scopes[0].Name }

// Declaration is what all copies of a function share.
type Declaration struct {
	Name string
	// Line is where the function starts, or zero if the compiler did not say.
	Line uint32
}

// Scope is a function or an inlined copy of one.
type Scope struct {
	*Declaration
	// Caller is the index of the scope that this one is inlined in, or -1.
	Caller int32
	// Call is where in the caller.
	Call Location
}

// Location is a place in the source. File is an index into [Unit.Files].
type Location struct{ File, Line, Discriminator uint32 }

// FunctionRange is a contiguous piece of a function.
type FunctionRange struct {
	Range
	// Spans cover it whole, in order.
	Spans []Span
	// Columns has a set for each span, if the reader was asked for them: bit n for a column of n modulo 64.
	Columns []uint64
}

// Span is code with one location in one scope. It lasts until the next span.
type Span struct {
	// Offset counts from the start of the range.
	Offset uint32
	Scope  int32
	Location
}
