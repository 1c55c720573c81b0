package roster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// A rig is a roster that watches one gateway.
type rig struct {
	*testing.T
	watcher, gateway *Roster
	cut              atomic.Bool
	mu               sync.Mutex
	heard            []string
}

func (r *rig) Changed(topic, user string, in bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard = append(r.heard, fmt.Sprintf("%s %s %t", topic, user, in))
}

// news is what the watcher hears within five seconds.
func (r *rig) news() []string {
	time.Sleep(5 * time.Second)
	synctest.Wait() // for the reading that is due now
	r.mu.Lock()
	defer r.mu.Unlock()
	heard := r.heard
	r.heard = nil
	return heard
}

func (r *rig) hears(want ...string) {
	r.Helper()
	if got := r.news(); !slices.Equal(got, want) {
		r.Errorf("heard %q, want %q", got, want)
	}
}

func run(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, gateway: New(Config{})}
		r.watcher = New(Config{
			Gateways: func() []fleet.NodeID { return []fleet.NodeID{1} }, Failed: func(fleet.NodeID, error) {}, Every: time.Second,
			Call: func(_ context.Context, _ fleet.NodeID, body []byte) ([]byte, error) {
				if r.cut.Load() {
					return nil, errors.New("cut")
				}
				return r.gateway.Answer(body)
			},
		})
		go r.watcher.Run(t.Context())
		test(r)
	})
}

func TestAReaderWhoFallsOffTheJournalAsksAgain(t *testing.T) {
	run(t, func(r *rig) {
		r.gateway.Add("inn", "ann")
		r.gateway.Add("inn", "bob")
		r.watcher.Watch("inn", r, time.Second)
		r.hears("inn ann true", "inn bob true")

		r.cut.Store(true)
		r.gateway.Remove("inn", "ann", true)
		r.gateway.Add("inn", "cat")
		for range journalKept {
			r.gateway.Add("road", "dan")
			r.gateway.Remove("road", "dan", true)
		}
		r.hears()
		if _, whole := r.watcher.List(r.Context(), []string{"road"}, 1); whole {
			r.Error("a list without its gateway passed for whole")
		}
		r.cut.Store(false)
		r.hears("inn cat true", "inn ann false")
	})
}

func TestWhatDoesNotFitOneAnswerComesInTheNext(t *testing.T) {
	run(t, func(r *rig) {
		long := strings.Repeat("x", answerBytes/2)
		for _, topic := range []string{"a", "b", "c"} {
			r.gateway.Add(topic, long)
		}
		r.cut.Store(true)
		for _, topic := range []string{"a", "b", "c"} {
			r.watcher.Watch(topic, r, time.Second)
		}
		r.cut.Store(false)
		if got := r.news(); len(got) != 3 {
			r.Errorf("%d of 3 topics were listed", len(got))
		}
	})
}
