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
	if how, err := sameBytes(l, ours, peer); err == nil {
		return how, nil
	}
	a, b, err := l.textsOf(ours, peer, "--sample")
	if err != nil {
		return "", err
	}
	return "same text", firstDifference(a, b)
}

// sameCounters allows for two habits of the peer. The order of a site's values depends on its threads. And it cuts
// a site to 255 values after every input, which loses counts; ours must then hold at least as much.
func sameCounters(l *lab, ours, peer string) (string, error) {
	const fullSite = 255
	if how, err := sameBytes(l, ours, peer); err == nil {
		return how, nil
	}
	a, b, err := l.textsOf(ours, peer)
	if err != nil {
		return "", err
	}
	heavier := 0
	for start := 0; start < min(len(a), len(b)); start++ {
		mine, theirs := leadingValues(a[start:]), leadingValues(b[start:])
		slices.Sort(mine)
		slices.Sort(theirs)
		if len(mine) == fullSite && len(theirs) == fullSite && !slices.Equal(mine, theirs) && sumOfValues(mine) >= sumOfValues(theirs) {
			copy(mine, theirs)
			heavier++
		}
		start += len(mine)
	}
	if heavier > 0 {
		return fmt.Sprintf("same text but for %d sites that the peer cut", heavier), firstDifference(a, b)
	}
	return "same text", firstDifference(a, b)
}

// leadingValues returns the VALUE:COUNT lines at the start of an instrumented profile's text.
func leadingValues(lines []string) []string {
	n := 0
	for n < len(lines) && strings.Contains(lines[n], ":") && lines[n][0] != '#' && lines[n][0] != ':' {
		n++
	}
	return lines[:n]
}

func sumOfValues(lines []string) (sum uint64) {
	for _, line := range lines {
		count, _ := strconv.ParseUint(line[strings.LastIndex(line, ":")+1:], 10, 64)
		sum += count
	}
	return sum
}

// textsOf returns the lines that the peer prints for each of two profiles.
func (l *lab) textsOf(ours, peer string, flags ...string) (a, b []string, err error) {
	toText := command{profdata, "merge", "--text"}.with(flags...).to("-")
	textA, errA := l.output(toText.with(ours))
	textB, errB := l.output(toText.with(peer))
	return strings.Split(textA, "\n"), strings.Split(textB, "\n"), errors.Join(errA, errB)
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
