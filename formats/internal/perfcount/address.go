package perfcount

// address is an offset in a DSO, packed into a word: the number of a region, and the offset within it.
// Zero is outside every mapping.
type address uint64

const (
	regionShift = 40
	regionMask  = 1<<regionShift - 1
	// The last region is never used, which leaves a value for noAddress.
	maxRegions         = 1<<(64-regionShift) - 1
	noAddress  address = 1<<64 - 1
)

func (p address) region() int { return int(p >> regionShift) }

// region is an aligned terabyte of a DSO. No real file has two.
type region struct {
	dso  *dso
	base uint64
}

// window is a run of virtual addresses that one addition packs.
type window struct {
	first, extent uint64
	bias          uint64
	keep          uint64 // all ones, or zero where nothing is mapped
}

func (w *window) holds(virtual uint64) bool   { return virtual-w.first <= w.extent }
func (w *window) pack(virtual uint64) address { return address((virtual + w.bias) & w.keep) }

// resolver packs virtual addresses. Unlike those, packed ones are the same in all
// processes, so the tables do not grow with their number.
type resolver struct {
	regions []region // by number, from 1
	numbers map[region]int
	space   Space
	// windows are those of space that were last looked up. The zero window is right for the address 0.
	windows [8]window
	oldest  int
	current window
}

func (r *resolver) enter(space Space) {
	if space != r.space {
		r.space, r.windows, r.current = space, [len(r.windows)]window{}, window{}
	}
}

func (r *resolver) resolve(virtual uint64) address {
	if !r.current.holds(virtual) {
		r.move(virtual)
	}
	return r.current.pack(virtual)
}

func (r *resolver) move(virtual uint64) {
	for i := range r.windows {
		if r.windows[i].holds(virtual) {
			r.current = r.windows[i]
			return
		}
	}
	r.current = r.lookUp(virtual)
	r.windows[r.oldest] = r.current
	r.oldest = (r.oldest + 1) % len(r.windows)
}

func (r *resolver) lookUp(virtual uint64) window {
	if virtual == 0 {
		return window{} // readers give it for an address that is missing
	}
	found, same := r.space.find(virtual)
	if found == nil || len(r.regions)+1 == maxRegions {
		return window{first: same.first, extent: same.last - same.first}
	}
	offset := virtual + found.bias
	within := offset & regionMask
	before, after := min(virtual-max(same.first, 1), within), min(same.last-virtual, regionMask-within)
	number := r.number(region{found.dso, offset - within})
	return window{first: virtual - before, extent: before + after, bias: uint64(number)<<regionShift + within - virtual, keep: 1<<64 - 1}
}

func (r *resolver) number(of region) int {
	if r.numbers[of] == 0 {
		if r.numbers == nil {
			r.numbers = map[region]int{}
		}
		r.regions = append(r.regions, of)
		r.numbers[of] = len(r.regions)
	}
	return r.numbers[of]
}
