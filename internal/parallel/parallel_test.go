package parallel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestForReportsTheLowestFailure(t *testing.T) {
	for range 100 {
		done := make([]bool, 50)
		err := For(t.Context(), 8, len(done), func(_, i int) error {
			if done[i] = true; i >= 20 {
				return fmt.Errorf("item %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "item 20" || !done[19] {
			t.Fatalf("got %v", err)
		}
	}
}

func TestForStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	if err := For(ctx, 1, 10, func(_, _ int) error { calls++; cancel(); return nil }); !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	err := For(t.Context(), 2, 2, func(_, i int) error { return []error{nil}[i] })
	if !errors.Is(err, ErrInternal) || !strings.Contains(err.Error(), "TestAPanicBecomesAnError") {
		t.Errorf("got %v", err)
	}
}
