package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// agreement compares two outputs. It says how they agree, or fails. Only the peer's tools read them.
type agreement func(l *lab, ours, peer string) (string, error)

func sameBytes(_ *lab, ours, peer string) (string, error) {
	a, errA := os.ReadFile(ours)
	b, errB := os.ReadFile(peer)
	switch err := errors.Join(errA, errB); {
	case err != nil:
		return "", err
	case len(a) == 0:
		return "", errors.New("ours is empty")
	case !bytes.Equal(a, b):
		return "", fmt.Errorf("the bytes differ; ours has %d and the peer's %d", len(a), len(b))
	}
	return "same bytes", nil
}

// sameSamples is for encodings in which the peer follows the order of a hash table.
func sameSamples(l *lab, ours, peer string) (string, error) {
	return sameText(l, ours, peer, func(text string) []string { return strings.Split(text, "\n") }, "--sample")
}

func sameCounters(l *lab, ours, peer string) (string, error) {
	return sameText(l, ours, peer, sortValues)
}

// sortValues gives the lines of an instrumented profile with the values of each site sorted,
// as the order of the peer's depends on its threads.
func sortValues(text string) []string {
	lines := strings.Split(text, "\n")
	isValue := func(line string) bool { return strings.Contains(line, ":") && line[0] != '#' && line[0] != ':' }
	for start := 0; start < len(lines); start++ {
		end := start
		for end < len(lines) && isValue(lines[end]) {
			end++
		}
		slices.Sort(lines[start:end])
		start = end
	}
	return lines
}

func sameText(l *lab, ours, peer string, split func(string) []string, flags ...string) (string, error) {
	if how, err := sameBytes(l, ours, peer); err == nil {
		return how, nil
	}
	toText := command{profdata, "merge", "--text"}.with(flags...).to("-")
	a, errA := l.output(toText.with(ours))
	b, errB := l.output(toText.with(peer))
	if err := errors.Join(errA, errB); err != nil {
		return "", err
	}
	return "same text", firstDifference(split(a), split(b))
}

func firstDifference(ours, peer []string) error {
	for i := range min(len(ours), len(peer)) {
		if ours[i] != peer[i] {
			return fmt.Errorf("line %d of the text is %q, and the peer's %q", i+1, ours[i], peer[i])
		}
	}
	if len(ours) != len(peer) {
		return fmt.Errorf("the text has %d lines, and the peer's %d", len(ours), len(peer))
	}
	return nil
}

// nearlySameSamples is for jobs in which the peer's heuristics are not copied in every detail.
func nearlySameSamples(l *lab, ours, peer string) (string, error) {
	const least = 99
	if how, err := sameSamples(l, ours, peer); err == nil {
		return how, nil
	}
	share, err := l.similarity(peer, ours)
	if err == nil && share < least {
		err = fmt.Errorf("they are %.3f%% similar, less than %d%%", share, least)
	}
	return fmt.Sprintf("%.2f%% similar", share), err
}

// similarity is that of two sample profiles, in percent.
func (l *lab) similarity(base, test string) (float64, error) {
	text, err := l.output(command{profdata, "overlap", "--sample", base, test})
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`Whole program profile similarity: ([0-9.]+)%`).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s overlap gives no similarity:\n%s", profdata, text)
	}
	return strconv.ParseFloat(match[1], 64)
}
