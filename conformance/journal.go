package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// patience bounds every wait. It only keeps a failure from hanging.
const patience = time.Minute

// A failure ends a scenario, as a panic that [stage.perform] recovers.
type failure struct {
	text     string
	mismatch bool // something was seen, and it was wrong
}

func abort(format string, args ...any) { panic(&failure{text: fmt.Sprintf(format, args...)}) }

func check(ok bool, format string, args ...any) {
	if !ok {
		panic(&failure{text: fmt.Sprintf(format, args...), mismatch: true})
	}
}

func must(err error) {
	if err != nil {
		abort("%v", err)
	}
}

func await(what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			abort("waited in vain for %s", what)
		}
	}
}

// An entry is the fields of a line, after its kind.
type entry []string

// fields writes an error as three: its code, its key and its arguments.
func fields(values ...any) (e entry) {
	for _, value := range values {
		err, ok := value.(*wire.Error)
		if !ok {
			e = append(e, fmt.Sprint(value))
			continue
		}
		var args []string
		for _, name := range slices.Sorted(maps.Keys(err.Args)) {
			args = append(args, name+"="+err.Args[name])
		}
		e = append(e, fmt.Sprint(uint32(err.Code)), err.Key, strings.Join(args, ","))
	}
	return e
}

func (e entry) text(i int) string {
	check(i < len(e), "%v has no field %d", e, i)
	return e[i]
}

func (e entry) number(i int) float64 {
	n, err := strconv.ParseFloat(e.text(i), 64)
	check(err == nil, "field %d of %v is no number", i, e)
	return n
}

func (e entry) String() string { return fmt.Sprintf("%.70q", []string(e)) }

// A journal holds what one party has seen, in order for each kind.
type journal struct {
	owner      string
	transcript *transcript

	mu      sync.Mutex
	waiting map[string][]entry
	kinds   []string // of all entries, in order
	ended   string   // why nothing more will come
}

func newJournal(owner string, t *transcript) *journal {
	return &journal{owner: owner, transcript: t, waiting: map[string][]entry{}}
}

func (j *journal) record(kind string, values ...any) { j.add(kind, fields(values...)) }

func (j *journal) add(kind string, e entry) {
	j.transcript.add(j.owner+" saw", kind, e)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting[kind] = append(j.waiting[kind], e)
	j.kinds = append(j.kinds, kind)
}

// lastSeen returns the place of a kind's newest entry among all, or -1.
func (j *journal) lastSeen(kind string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, each := range slices.Backward(j.kinds) {
		if each == kind {
			return i
		}
	}
	return -1
}

func (j *journal) end(why string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended == "" {
		j.ended = why
	}
}

// take returns the oldest entry of a kind, if one waits.
func (j *journal) take(kind string) (e entry, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.waiting[kind]) > 0 {
		e, j.waiting[kind] = j.waiting[kind][0], j.waiting[kind][1:]
		return e, true
	}
	if j.ended != "" {
		abort("%s %s", j.owner, j.ended)
	}
	return nil, false
}

func (j *journal) next(kind string) (e entry) {
	await(j.owner+" to see "+kind, func() (ok bool) {
		e, ok = j.take(kind)
		return ok
	})
	return e
}

func (j *journal) expect(kind string, values ...any) {
	got, want := j.next(kind), fields(values...)
	check(slices.Equal(got, want), "%s saw %s %v, not %v", j.owner, kind, got, want)
}

// none means something only after an entry that would have followed them.
func (j *journal) none(kinds ...string) {
	for _, kind := range kinds {
		e, ok := j.take(kind)
		check(!ok, "%s saw a stray %s %v", j.owner, kind, e)
	}
}

// A transcript is what a failure shows of its scenario.
type transcript struct {
	mu    sync.Mutex
	lines []string
}

func (t *transcript) add(who, kind string, e entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines, fmt.Sprintf("\t%s %s %s %v", time.Now().Format("04:05.000"), who, kind, e))
}

// Write takes a driver's standard error and the server's log.
func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines, fmt.Sprintf("\t%.2000s", strings.TrimSpace(string(p))))
	return len(p), nil
}

func (t *transcript) tail() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.lines[max(0, len(t.lines)-20):], "\n")
}
