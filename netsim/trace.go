package netsim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slotBytes may cross at each line of a trace.
const slotBytes = 1500

// maxTraceBytes holds about an hour at 25 Mbit/s.
const maxTraceBytes = 64 << 20

// A Trace is the recorded capacity of one direction of a real link. It never
// changes, so links may share one. Get one from [ReadTrace] or [LoadTrace].
type Trace struct {
	slots []time.Duration // in order; the last is above 0 and is the period
}

// LoadTrace reads the named file with [ReadTrace].
func LoadTrace(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("netsim: trace: %w", err)
	}
	defer file.Close()
	t, err := readTrace(file)
	if err != nil {
		return nil, fmt.Errorf("netsim: trace %s: %w", path, err)
	}
	return t, nil
}

// ReadTrace reads a trace in Mahimahi's format: each line is a millisecond at
// which 1,500 bytes may cross, and the trace repeats from its last line's time.
// Blank lines, surrounding spaces, a UTF-8 byte order mark and any style of
// line ending are accepted. The text may be up to 64 MiB.
func ReadTrace(r io.Reader) (*Trace, error) {
	t, err := readTrace(r)
	if err != nil {
		return nil, fmt.Errorf("netsim: trace: %w", err)
	}
	return t, nil
}

func readTrace(r io.Reader) (*Trace, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxTraceBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxTraceBytes {
		return nil, errors.New("it is over 64 MiB; use a shorter recording, which will repeat")
	}
	return parseTrace(text)
}

func parseTrace(text []byte) (*Trace, error) {
	if bytes.HasPrefix(text, []byte{0xFF, 0xFE}) || bytes.HasPrefix(text, []byte{0xFE, 0xFF}) {
		return nil, errors.New("line 1: the text is UTF-16; save it as UTF-8")
	}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(text), "\uFEFF"))

	var slots []time.Duration
	var last time.Duration
	number := 0
	for line := range strings.Lines(lines) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		ms, err := strconv.ParseUint(line, 10, 32)
		if errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("line %d: %.40s ms is over 49 days; count from the start of the recording", number, line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %.40q is not a time; write one whole number of milliseconds on each line", number, line)
		}
		at := time.Duration(ms) * time.Millisecond
		if at < last {
			return nil, fmt.Errorf("line %d: %d comes after %d; times must not go back", number, ms, last.Milliseconds())
		}
		slots, last = append(slots, at), at
	}
	if len(slots) == 0 {
		return nil, errors.New("it is empty; write one whole number of milliseconds on each line")
	}
	if last == 0 {
		return nil, fmt.Errorf("line %d: it ends at 0 ms; the last time is when it repeats, so it must be above 0", number)
	}
	return &Trace{slots: slots}, nil
}

func (t *Trace) period() time.Duration { return t.slots[len(t.slots)-1] }

func (t *Trace) slotTime(slot int64) time.Duration {
	n := int64(len(t.slots))
	return time.Duration(slot/n)*t.period() + t.slots[slot%n]
}

func (t *Trace) firstSlotFrom(elapsed time.Duration) int64 {
	// A whole number of periods belongs to the repeat that it ends.
	repeats := int64(max(elapsed-1, 0) / t.period())
	i, _ := slices.BinarySearch(t.slots, elapsed-time.Duration(repeats)*t.period())
	return repeats*int64(len(t.slots)) + int64(i)
}
