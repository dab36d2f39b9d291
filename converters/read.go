package converters

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// portion is what is known of an input that was read.
type portion struct {
	source
	parts symbolmap.Parts
	// messages are those of the reader, which count only if the input stays. The first input of a call has them all.
	messages []plugins.Message
	share    weight.Share
	// faded counts the functions that a fraction brought to zero.
	faded int
}

type (
	member = mix.Member[*portion]
	group  = mix.Group[*portion]
	pool   = mix.Pool[*portion]
)

// readSources gives each reader its inputs, all at once where it can, and sorts the results into groups that mix.
func (r *run) readSources(ctx context.Context, sources []source, skipDamaged bool, into *pool) error {
	var calls [][]source
	together := map[*choice]int{}
	for _, s := range sources {
		// An input that is weighed by itself is also read by itself, so memory does not grow with their number.
		weighedHere := r.EqualWeight || !s.factor.Whole()
		alone := weighedHere || s.once && r.mayReadAgain(s.reader)
		at, found := together[s.reader]
		if alone || !found {
			at, calls = len(calls), append(calls, nil)
		}
		if !alone {
			together[s.reader] = at
		}
		if !weighedHere {
			s.input.Weight = s.factor.Times(1)
		}
		calls[at] = append(calls[at], s)
	}
	for i, batch := range calls {
		for len(batch) > 0 {
			call := readCall{sources: batch, absent: map[string]bool{}, stage: "read " + batch[0].reader.Name, log: &r.log}
			if len(batch) == 1 && len(calls) > len(together)+1 {
				call.done, call.total = uint64(i), uint64(len(calls))
			}
			if err := r.callReader(ctx, &call, skipDamaged, into); err != nil {
				return err
			}
			batch = slices.DeleteFunc(slices.Clone(batch), func(s source) bool { return !call.absent[s.input.Name] })
		}
	}
	return nil
}

// mayReadAgain reports whether inputs that do not mix are worth a second call: otherwise the run fails anyway.
func (r *run) mayReadAgain(reader *choice) bool { return r.SkipDamaged || reader.eventOption() != "" }

// eventOption returns the option that chooses a reader's event, unless the user has set it.
func (c *choice) eventOption() string {
	if name := c.option(plugins.ChoosesEvent); !c.values.Has(name) {
		return name
	}
	return ""
}

// readCall is one call of a reader.
type readCall struct {
	sources []source
	stage   string
	log     *log
	// done and total stand for the reader's own progress, if it is one of many short calls.
	done, total uint64

	lock sync.Mutex
	held []plugins.Message
	// absent has the inputs that are not in the result: true if they were set aside, false if they are damaged.
	absent map[string]bool
}

func (c *readCall) report(m plugins.Message) {
	c.lock.Lock()
	defer c.lock.Unlock()
	switch m.Kind {
	case plugins.ProgressMessage:
		if c.total > 0 {
			m.Count, m.Total = c.done, c.total
		}
	case plugins.DamagedMessage:
		c.absent[m.Key] = false
	default:
		c.held = append(c.held, m)
		return
	}
	c.log.record(c.stage, m)
}

func (c *readCall) setAside(input plugins.Input) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.absent[input.Name] = true
}

func (r *run) callReader(ctx context.Context, c *readCall, skipDamaged bool, into *pool) error {
	reader := c.sources[0].reader
	env := r.env(reader.values, c.stage)
	env.Report, env.SkipDamaged = c.report, skipDamaged
	if len(c.sources) > 1 && r.mayReadAgain(reader) {
		env.SetAside = c.setAside
	}
	inputs := make([]plugins.Input, len(c.sources))
	for i, s := range c.sources {
		inputs[i] = s.input
	}
	m, err := reader.Read(ctx, env, inputs)
	if err != nil {
		return err
	}
	if m == nil {
		m = &symbolmap.Map{}
	}
	var members []member
	parts := m.Parts()
	for _, s := range c.sources {
		if _, absent := c.absent[s.input.Name]; !absent {
			members = append(members, member{Name: s.input.Name, Index: s.index, Data: &portion{source: s, parts: parts}})
		}
	}
	if members == nil {
		if !slices.ContainsFunc(inputs, func(input plugins.Input) bool { return !c.absent[input.Name] }) {
			return fmt.Errorf("%s finds that none of its inputs mix, and keeps none; report it to the plugin's author", reader.Name)
		}
		return nil
	}
	first := members[0].Data
	first.messages = c.held
	if r.EqualWeight {
		first.share = weight.Equalize(m, first.factor)
	} else if !first.factor.Whole() {
		first.faded = weight.Fade(m, first.factor.Times)
	}
	into.Add(m, members...)
	return nil
}
