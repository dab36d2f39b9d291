// Package plugintest runs a format's reader and writer on bytes in memory, for tests.
package plugintest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// T is what *testing.T and *rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Run is a plugin with its environment, and what it has reported so far.
type Run struct {
	plugins.Env
	plugin   plugins.Plugin
	lock     sync.Mutex
	messages []plugins.Message
}

// New prepares a plugin with options as they follow the colon of a SPEC.
func New(t T, p plugins.Plugin, options string) *Run {
	t.Helper()
	values, err := harness.ParseOptions(&p, options, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	r := &Run{plugin: p}
	r.Env = plugins.Env{Options: values, Report: func(m plugins.Message) {
		r.lock.Lock()
		defer r.lock.Unlock()
		r.messages = append(r.messages, m)
	}}
	return r
}

// Warnings returns the codes of the warnings, sorted and each once.
func (r *Run) Warnings() []string {
	var codes []string
	for _, m := range r.messages {
		if m.Kind == plugins.WarningMessage {
			codes = append(codes, m.Key)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// Input returns a stream of the data.
func Input(name string, data []byte) plugins.Input {
	return plugins.Input{Name: name, Weight: 1, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// ErrInvalid marks a map that a reader should not have returned.
var ErrInvalid = errors.New("invalid map")

// Read returns the valid and settled merge of the inputs.
func (r *Run) Read(inputs ...plugins.Input) (*symbolmap.Map, error) {
	m, err := r.plugin.Read(context.Background(), &r.Env, inputs)
	if err != nil {
		return nil, err
	}
	if err := m.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	m.Settle()
	return m, nil
}

// Write encodes a map.
func (r *Run) Write(m *symbolmap.Map) ([]byte, error) {
	var out bytes.Buffer
	err := parallel.Guard(func() error { return r.plugin.Write(context.Background(), &r.Env, m, &out) })
	return out.Bytes(), err
}

// Decode reads data that must be detected and read without an error.
func (r *Run) Decode(t T, data []byte) *symbolmap.Map {
	t.Helper()
	if !r.plugin.Detect(data[:min(len(data), plugins.HeadSize)]) {
		t.Fatalf("%s does not detect %.200q", r.plugin.Name, data)
	}
	m, err := r.Read(Input("input", data))
	if err != nil {
		t.Fatalf("reading %s: %v", r.plugin.Name, err)
	}
	return m
}

// Encode writes a map that must be written without an error.
func (r *Run) Encode(t T, m *symbolmap.Map) []byte {
	t.Helper()
	data, err := r.Write(m)
	if err != nil {
		t.Fatalf("writing %s: %v", r.plugin.Name, err)
	}
	return data
}

// Survive is the body of a fuzz target: any data must give an ordinary error, or a valid map that the writer survives too.
func Survive(t T, p plugins.Plugin, data []byte) {
	t.Helper()
	p.Detect(data)
	r := New(t, p, "")
	m, err := r.Read(Input("input", data))
	if err == nil && p.Write != nil {
		_, err = r.Write(m)
	}
	if errors.Is(err, parallel.ErrInternal) || errors.Is(err, ErrInvalid) {
		t.Fatalf("%v\non %q", err, data)
	}
}

// SurviveDamage calls [Survive] with the data cut at every length, and with each byte changed.
func SurviveDamage(t T, p plugins.Plugin, data []byte) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range data {
		Survive(t, p, data[:i])
		for _, mask := range []byte{0xff, 1 << random.IntN(8)} {
			changed := bytes.Clone(data)
			changed[i] ^= mask
			Survive(t, p, changed)
		}
	}
}
