package host

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
)

// punctuality gathers how late ticks begin, while it records.
type punctuality struct {
	mu        sync.Mutex
	recording bool
	lateness  []time.Duration
}

func (p *punctuality) record(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recording = on; on {
		p.lateness = make([]time.Duration, 0, 1<<14)
	}
}

// A schedule is the times at which one room's ticks are due.
type schedule struct {
	ticks  *punctuality
	period time.Duration
	due    time.Time
}

// schedule must be called as the room opens.
func (p *punctuality) schedule(rate int) schedule {
	period := time.Second / time.Duration(rate)
	return schedule{p, period, time.Now().Add(period)}
}

// tick answers for every time that has come due, so a tick that was left out
// counts as late too.
func (s *schedule) tick() {
	p, now := s.ticks, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; !s.due.After(now); s.due = s.due.Add(s.period) {
		if p.recording {
			p.lateness = append(p.lateness, now.Sub(s.due))
		}
	}
}

var faultSeries = regexp.MustCompile(`^evenstep_(world_refused|battle_refused|battle_desyncs|battle_matches_ended|` +
	`messages_refused|rate_limited|panics|sessions_ended|connections_closed|` +
	`trunks_broken|trunks_failed|trunk_calls_refused|cluster_seats_lost|cluster_holdings_lost)_total`)

const loggedOut = `"evenstep.logged_out"`

func figures(p *punctuality, admin http.Handler) game.Figures {
	page := httptest.NewRecorder()
	admin.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	p.mu.Lock()
	defer p.mu.Unlock()
	f := game.Figures{Lateness: p.lateness}
	sums := []struct {
		series, label string
		sum           *int
	}{
		{"world_moves_total", `"accepted"`, &f.Moves},
		{"sessions_ended_total", loggedOut, &f.Logouts},
		{"rooms{", "", &f.Rooms},
		{"seats{", "", &f.Seats},
		{"trunk_bytes_total", `"in"`, &f.Down.Bytes},
		{"trunk_batches_total", `"in"`, &f.Down.Batches},
		{"trunk_bytes_total", `"out"`, &f.Up.Bytes},
		{"trunk_batches_total", `"out"`, &f.Up.Batches},
	}
	for line := range strings.SplitSeq(page.Body.String(), "\n") {
		value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64) // a comment has none
		if value > 0 && faultSeries.MatchString(line) && !strings.Contains(line, loggedOut) {
			f.Faults = append(f.Faults, line)
		}
		for _, s := range sums {
			if strings.HasPrefix(line, "evenstep_"+s.series) && strings.Contains(line, s.label) {
				*s.sum += int(value)
			}
		}
	}
	return f
}
