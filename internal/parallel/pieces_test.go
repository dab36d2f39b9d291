package parallel

import (
	"bytes"
	"context"
	"errors"
	"testing"
)

func TestWriteKeepsTheOrderAndStopsAtAFailure(t *testing.T) {
	const n, size = 250, 3
	failure := errors.New("failure")
	for _, failing := range []int{0, 99, n} {
		for threads := 1; threads < 20; threads++ {
			var out bytes.Buffer
			err := Write(t.Context(), threads, n, size, &out, func(buffer []byte, start, end int) ([]byte, error) {
				if start >= failing {
					return nil, failure
				}
				for i := start; i < end; i++ {
					buffer = append(buffer, byte(i))
				}
				return buffer, nil
			})
			if errors.Is(err, failure) != (failing < n) || out.Len() != failing {
				t.Fatalf("failing at %d: %d bytes and the error %v", failing, out.Len(), err)
			}
			for i, b := range out.Bytes() {
				if int(b) != i {
					t.Fatalf("byte %d is %d", i, b)
				}
			}
		}
	}
}

func TestWriteEndsWhenItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := Write(ctx, 4, 1000, 1, &bytes.Buffer{}, func(buffer []byte, start, _ int) ([]byte, error) {
		if start == 10 {
			cancel()
		}
		return buffer, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestDoPassesOnAPanic(t *testing.T) {
	if err := Guard(func() error { Do(func() {}, func() { panic("bug") }); return nil }); !errors.Is(err, ErrInternal) {
		t.Errorf("error = %v", err)
	}
}
