package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// maxCauses bounds what one code can add to a summary. Further causes count with the last.
const maxCauses = 20

// Warnings keeps each cause of each code, in a way that does not depend on the timing of threads.
// The zero value is ready, and may be used from many goroutines.
type Warnings struct {
	lock   sync.Mutex
	causes map[[2]string]plugins.Message
}

// Add takes a warning, and ignores any other message.
func (w *Warnings) Add(m plugins.Message) {
	if m.Kind != plugins.WarningMessage {
		return
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.causes == nil {
		w.causes = map[[2]string]plugins.Message{}
	}
	key := [2]string{m.Key, cmp.Or(m.Cause, m.Text)}
	if old, found := w.causes[key]; found {
		count := symbolmap.Add(old.Count, m.Count)
		if old.Text < m.Text {
			m = old
		}
		m.Count = count
	}
	w.causes[key] = m
}

// List returns the causes by code and text.
func (w *Warnings) List() (list []plugins.Message) {
	w.lock.Lock()
	defer w.lock.Unlock()
	listed := map[string]int{}
	for _, m := range slices.SortedFunc(maps.Values(w.causes), func(a, b plugins.Message) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Text, b.Text))
	}) {
		if last := len(list) - 1; listed[m.Key] == maxCauses || listed[m.Key] > 0 && list[last].Text == m.Text {
			list[last].Count = symbolmap.Add(list[last].Count, m.Count)
			continue
		}
		list = append(list, m)
		listed[m.Key]++
	}
	return list
}

// Has reports whether there is a warning with that code.
func (w *Warnings) Has(code string) bool {
	return slices.ContainsFunc(w.List(), func(m plugins.Message) bool { return m.Key == code })
}

// Strict returns the error of --strict, unless every warning has an allowed code.
func (w *Warnings) Strict(allowed []string) error {
	var codes []string
	for _, m := range w.List() {
		if !slices.Contains(allowed, m.Key) {
			codes = append(codes, m.Key)
		}
	}
	if codes == nil {
		return nil
	}
	return fmt.Errorf("there are warnings, and --strict makes them an error; mend their causes, or accept them with --allow %s",
		strings.Join(slices.Compact(codes), " --allow "))
}
