package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// report is Markdown tables, in the order of their first rows.
type report []table

type table struct {
	title string
	rows  [][]cell
}

type cell struct{ column, text string }

func (r *report) add(title string, row ...cell) {
	i := slices.IndexFunc(*r, func(t table) bool { return t.title == title })
	if i < 0 {
		i, *r = len(*r), append(*r, table{title: title})
	}
	(*r)[i].rows = append((*r)[i].rows, row)
}

func (r report) String() string {
	var text strings.Builder
	line := func(row []cell, content func(cell) string) {
		for _, c := range row {
			text.WriteString("| " + content(c) + " ")
		}
		text.WriteString("|\n")
	}
	for _, t := range r {
		text.WriteString("\n## " + t.title + "\n\n")
		line(t.rows[0], func(c cell) string { return c.column })
		line(t.rows[0], func(cell) string { return "---" })
		for _, row := range t.rows {
			line(row, func(c cell) string { return c.text })
		}
	}
	return text.String()
}

func describeMachine() string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		processor = string(match[1])
	}
	return fmt.Sprintf("%s, %d cores, %s, %s. Figures are medians; the cache is warm.\n", processor, runtime.NumCPU(), runtime.GOOS, runtime.Version())
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": **missed**"
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", s*1000)
	}
	return fmt.Sprintf("%.2f s", s)
}

func times(ratio float64) string {
	if ratio < 2 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

func mebibytes(m float64) string { return fmt.Sprintf("%.0f MiB", m) }

func megabytes(size int64) string {
	if size < 10e6 {
		return fmt.Sprintf("%.1f MB", float64(size)/1e6)
	}
	return fmt.Sprintf("%d MB", (size+5e5)/1e6)
}
