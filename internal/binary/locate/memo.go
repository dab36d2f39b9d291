package locate

import (
	"context"
	"sync"
)

// memo computes each key once, and remembers a failure like a result.
type memo[K comparable, V any] struct {
	lock    sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	// turn is a lock that a cancelled caller can stop waiting for.
	turn  chan struct{}
	known bool
	value V
	err   error
}

// get forgets what was computed under a cancelled context, as the next caller's may be alive.
func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var none V
	e := m.entry(key)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !e.known {
		value, err := compute()
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		e.value, e.err, e.known = value, err, true
	}
	return e.value, e.err
}

func (m *memo[K, V]) entry(key K) *entry[V] {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &entry[V]{turn: make(chan struct{}, 1)}
	}
	return m.entries[key]
}
